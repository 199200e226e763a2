import { stringify } from 'yaml';

/** kubectl reads YAML 1.1, where an unquoted `no` or `010` is not text, so both versions are written for. */
export function toYaml(document: unknown): string {
  return stringify(document, { compat: 'yaml-1.1', aliasDuplicateObjects: false, lineWidth: 0 });
}

export function toYamlStream(documents: readonly unknown[]): string {
  return documents.map((document) => `---\n${toYaml(document)}`).join('');
}
