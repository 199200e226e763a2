import type { KubeRead } from '../requests.ts';
import { selectableValue } from './client.ts';
import type { KubeObject } from './objects.ts';

/**
 * Whether the API server would list the object.
 * Terms are `a`, `a=b` and `a!=b`, and for labels `!a`, `a in (b,c)` and `a notin (b,c)`.
 */
export function isSelected(
  object: KubeObject,
  { labelSelector, fieldSelector }: Pick<KubeRead, 'labelSelector' | 'fieldSelector'>,
): boolean {
  return (
    hasLabels(labelSelector, object.metadata.labels) &&
    holds(fieldSelector, (path) => selectableValue(object, path))
  );
}

function hasLabels(selector = '', labels: Record<string, string> = {}): boolean {
  return selector.split(/,(?![^(]*\))/).every((term) => {
    if (term.startsWith('!')) return labels[term.slice(1)] === undefined;
    const [, key = '', set, values = ''] = /^(\S+) (in|notin) \((.*)\)$/.exec(term) ?? [];
    if (!set) return holds(term, (name) => labels[name]);
    return values.split(',').some((value) => value.trim() === labels[key]) === (set === 'in');
  });
}

function holds(selector: string | undefined, read: (key: string) => string | undefined): boolean {
  return (selector?.match(/(?:\\.|[^,\\])+/gs) ?? []).every((term) => {
    const [, key = '', sign, value = ''] = /^([^=!]+)(?:(==?|!=)(.*))?$/s.exec(term) ?? [];
    if (!sign) return read(key) !== undefined;
    return (read(key) === value.replace(/\\(.)/g, '$1')) === (sign !== '!=');
  });
}
