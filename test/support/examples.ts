import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { mergePatch } from '../../src/sandbox/kubernetes/merge-patch.ts';
import { readManifests } from './kube-api.ts';
import { ROOT } from './needs.ts';

const EXAMPLES = join(ROOT, 'examples');

/** The manifests in these files of `examples/`, such as `rabbitmq/queue`. */
export const readExamples = (...names) =>
  readManifests(...names.map((name) => join(EXAMPLES, `${name}.yaml`)));

/** Those of a whole folder, at any depth. */
export const allExamples = (folder = '.') =>
  readManifests(
    ...readdirSync(join(EXAMPLES, folder), { recursive: true, encoding: 'utf8' })
      .filter((file) => file.endsWith('.yaml'))
      .map((file) => join(EXAMPLES, folder, file)),
  );

export const inDefault = (manifest) => mergePatch({ metadata: { namespace: 'default' } }, manifest);
