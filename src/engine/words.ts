import { crdName } from './objects.ts';
import type { KubeObject, Resource } from './objects.ts';

/** `a, b, c and 2 more`, since a message has little room. */
export function listSome(names: readonly string[], most = 5): string {
  const more = names.length - most;
  return names.slice(0, most).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/**
 * Names the resource with its group, since other operators have a `kafka` and a `topic` too.
 * @param annotation `key=value`.
 */
export function annotateCommand(resource: Resource, { metadata }: KubeObject, annotation: string): string {
  return `kubectl annotate ${crdName(resource)} ${metadata.name} -n ${metadata.namespace} --overwrite ${annotation}`;
}
