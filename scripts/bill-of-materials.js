import { readFileSync } from 'node:fs';

/** The packages that a bundle has code from, in CycloneDX. A scanner cannot tell them from the bundle itself. */
export function billOfMaterials({ outputs }) {
  const folders = Object.values(outputs)
    .flatMap(({ inputs }) => Object.entries(inputs))
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
    .flatMap(([path]) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
  const byUrl = new Map(
    [...new Set(folders)]
      .sort()
      .map(componentIn)
      .map((one) => [one.purl, one]),
  );
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.5',
    version: 1,
    metadata: { component: { ...componentIn('.'), type: 'application' } },
    components: [...byUrl.values()],
  };
}

function componentIn(folder) {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const purl = `pkg:npm/${name.replace('@', '%40')}@${version}`;
  return {
    type: 'library',
    'bom-ref': purl,
    name,
    version,
    purl,
    licenses: license && [{ expression: license }],
  };
}
