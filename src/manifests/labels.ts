import { unlessEmpty } from '../data/lists.ts';
import type { KubeObject } from '../sdk/kube/objects.ts';

/** On everything that Hawser ships. It is also how `doctor` tells our CRDs from a replaced operator's. */
export const LABELS = { 'app.kubernetes.io/part-of': 'hawser' };

export function isOurs(object: KubeObject | undefined): boolean {
  return Object.entries(LABELS).every(([key, value]) => object?.metadata.labels?.[key] === value);
}

/** On a shard's controllers, for Metacontroller's `--target-label-selector`. */
export const SHARD_LABEL = 'hawser.dev/shard';

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

const KEY = String.raw`[A-Za-z0-9][\w./-]*`;
const TERM = new RegExp(
  String.raw`^(?:!\s*(?<absent>${KEY})|(?<key>${KEY})(?:\s*(?<sign>==?|!=)\s*(?<value>[\w.-]*)|\s+(?<set>in|notin)\s*\((?<values>[\w.,\s-]+)\))?)$`,
);

/** kubectl's syntax: `a=b,c!=d,e in (f,g),h,!i`. Undefined when it is not that. */
export function parseSelector(text: string): LabelSelector | undefined {
  const matchLabels: Record<string, string> = {};
  const matchExpressions: NonNullable<LabelSelector['matchExpressions']> = [];
  for (const term of text.split(/,(?![^(]*\))/)) {
    const parts = TERM.exec(term.trim())?.groups;
    if (!parts) return undefined;
    const { absent, key = '', sign, value = '', set, values } = parts;
    if (absent) matchExpressions.push({ key: absent, operator: 'DoesNotExist' });
    else if (!sign && !set) matchExpressions.push({ key, operator: 'Exists' });
    else if (sign && sign !== '!=' && !Object.hasOwn(matchLabels, key)) matchLabels[key] = value;
    else {
      const operator = sign === '!=' || set === 'notin' ? 'NotIn' : 'In';
      matchExpressions.push({
        key,
        operator,
        values: values?.split(',').map((one) => one.trim()) ?? [value],
      });
    }
  }
  return { matchLabels: unlessEmpty(matchLabels), matchExpressions: unlessEmpty(matchExpressions) };
}

/** The reverse of `parseSelector`. */
export function selectorText({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  return [
    ...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`),
    ...matchExpressions.map(({ key, operator, values = [] }) => {
      if (operator === 'Exists') return key;
      return operator === 'DoesNotExist'
        ? `!${key}`
        : `${key} ${operator.toLowerCase()} (${values.join(',')})`;
    }),
  ].join(',');
}
