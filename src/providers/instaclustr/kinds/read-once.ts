import { valueAt } from '../../../data/paths.ts';
import type { FieldMap } from '../../../resource/field-map.ts';
import type { KubeObject } from '../../../sdk/kube/objects.ts';

/** For the Ready message. These cannot be compared, so any edit of the spec may have been meant for one of them. */
export function noteOnEdit({ metadata: { generation = 1 }, spec }: KubeObject, readOnce: string[]): string {
  const stated = readOnce.filter((path) => valueAt(spec, path)).map((path) => `spec.${path}`);
  if (generation === 1 || stated.length === 0) return '';
  return `Read only at creation, so an edit has no effect: ${stated.join(', ')}`;
}

export const neverCompared = (fields: FieldMap[]): string[] =>
  fields.filter(({ compare }) => compare === 'never').map(({ spec }) => spec);
