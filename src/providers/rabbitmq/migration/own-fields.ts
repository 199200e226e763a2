import type { AnyObject } from '../../../sdk/kube/objects.ts';

const DROPPED = 'and will declare the link again without it';
const dropped = (...fields: string[]): Record<string, string> =>
  Object.fromEntries(fields.map((field) => [field, DROPPED]));

/** By kind, the fields that the topology operator lacks, and what comes of that. */
const OWN_FIELDS: Record<string, Record<string, string>> = {
  Vhost: {
    description: 'and does not keep the description',
    deletionProtection: 'and leaves the protection as it is on the broker',
  },
  Queue: { updateStrategy: 'and cannot change the type or the arguments' },
  Exchange: { internal: 'and will fail to declare this exchange' },
  Federation: dropped('consumerTag', 'bindNowait', 'channelUseMode', 'emptySettings'),
  Shovel: dropped(
    'srcPredeclared',
    'destPredeclared',
    'srcConsumerName',
    'addTimestampHeader',
    'publishProperties',
    'emptySettings',
  ),
};

/** For `hand-back`: a note on each part of the spec that the operator will not manage. */
export function unknownToOperator({ kind, spec = {} }: AnyObject): string[] {
  const fields = Object.entries(OWN_FIELDS[kind] ?? {})
    .filter(([field]) => spec[field])
    .map(([field, outcome]) => `the operator does not know spec.${field}, ${outcome}`);
  const isLocal = spec.srcProtocol === 'local' || spec.destProtocol === 'local';
  return isLocal ? [...fields, "the operator's CRD does not allow the protocol local"] : fields;
}
