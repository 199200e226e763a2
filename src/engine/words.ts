import type { KubeObject } from './objects.ts';

/** `a, b, c and 2 more`, since a message has little room. */
export function listSome(names: readonly string[], most = 5): string {
  const more = names.length - most;
  return names.slice(0, most).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** @param annotation `key=value`. */
export function annotateCommand({ kind, metadata }: KubeObject, annotation: string): string {
  return `kubectl annotate ${kind.toLowerCase()} ${metadata.name} -n ${metadata.namespace} --overwrite ${annotation}`;
}
