import type { KubeRead } from '../requests.ts';
import { selectableValue } from './client.ts';
import type { KubeObject } from './objects.ts';

/** Whether the API server would list the object. Terms are `key`, `key=value` and `key!=value`. */
export function isSelected(
  object: KubeObject,
  { labelSelector, fieldSelector }: Pick<KubeRead, 'labelSelector' | 'fieldSelector'>,
): boolean {
  return (
    holds(labelSelector, (key) => object.metadata.labels?.[key]) &&
    holds(fieldSelector, (path) => selectableValue(object, path))
  );
}

function holds(selector: string | undefined, read: (key: string) => string | undefined): boolean {
  return (selector?.match(/(?:\\.|[^,\\])+/gs) ?? []).every((term) => {
    const [, key = '', sign, value = ''] = /^([^=!]+)(?:(==?|!=)(.*))?$/s.exec(term) ?? [];
    if (!sign) return read(key) !== undefined;
    return (read(key) === value.replace(/\\(.)/g, '$1')) === (sign !== '!=');
  });
}
