import Type, { type Static } from 'typebox';
import { sameJson, stringifyJson, textIn, tryParseJson, type Json } from '../../../data/json.ts';
import { converge, GONE } from '../../../resource/define.ts';
import { compare, keepHeld, secretField, type Field } from '../../../sdk/fields.ts';
import { nameOf, versionOf, type Secret } from '../../../sdk/kube/objects.ts';
import { invalidSecret, requireKey, requireSecret } from '../../../sdk/kube/secrets.ts';
import { immutable, objectOf } from '../../../sdk/schema.ts';
import { objectName } from '../../../sdk/tooling/importer.ts';
import { invalidSpec } from '../../../sdk/verdict.ts';
import { path, put, read } from '../api.ts';
import { erasing } from '../deletion.ts';
import { label } from '../label.ts';
import { brokerKind } from '../parent.ts';
import { GLOBAL_PARAMETERS } from '../resources.ts';
import { localReference, nameOnBroker, rabbitmqClusterReference } from '../schema.ts';
import { PARAMETER as REPLICATION } from './schema-replication.ts';

/** The broker's own records, and the one that a SchemaReplication stands for. */
const TAKEN = ['internal_cluster_id', 'imported_definition_hash_value', REPLICATION];
/** Any other may hold a password, so an import puts its value into a Secret, and the broker's is never shown. */
const PUBLIC = ['cluster_name', 'cluster_tags', 'mqtt_default_vhosts', 'mqtt_port_to_vhost_mapping'];

const Schema = objectOf(
  "A setting of the whole broker, such as the cluster's name or MQTT's vhost for each port.",
  {
    name: nameOnBroker('parameter'),
    value: Type.Optional(
      Type.Unsafe<Json>({
        description: 'Any JSON value. Give either this or `valueSecret`.',
        'x-kubernetes-preserve-unknown-fields': true,
      }),
    ),
    valueSecret: Type.Optional(
      localReference('A Secret in this namespace whose `value` is the value, as JSON.'),
    ),
    rabbitmqClusterReference,
  },
);
export type GlobalParameterSpec = Static<typeof Schema>;

const at = ({ name }: { name: string }): string => path`global-parameters/${name}`;
const describe = ({ name }: { name: string }): string => label('global parameter', name);

/** The broker cannot tell an empty object from an empty list. */
const asStored = (value: Json | undefined): Json | undefined => (sameJson(value, {}) ? [] : value);

export const globalParameter = brokerKind({
  resource: GLOBAL_PARAMETERS,
  spec: Schema,
  specMayHoldSecrets: true,
  rules: [
    immutable('name'),
    {
      celOnField: `!(self in ${JSON.stringify(TAKEN)})`,
      message: "this parameter is the broker's own, or a SchemaReplication's",
      field: 'name',
      holds: ({ name }) => !TAKEN.includes(name),
    },
  ],
  key: ['name'],
  describe,
  secrets: ({ spec }) => [spec.valueSecret?.name],

  *decide({ broker, spec, object }) {
    requireOneValue(spec);
    const secret =
      spec.valueSecret && (yield* requireSecret(object.metadata.namespace, spec.valueSecret.name));
    const desired = asStored(secret ? valueIn(secret) : spec.value);
    const found = yield* read<{ value: Json }>(broker, at(spec));
    const observed = asStored(found?.value);
    return converge({
      what: describe(spec),
      fields: secret
        ? [secretField('spec.valueSecret', versionOf(secret), sameJson(desired, observed))]
        : compare('spec.value', desired, observed).map(PUBLIC.includes(spec.name) ? (one) => one : unshown),
      exists: found !== undefined,
      write: (held) =>
        put(broker, at(spec), { name: spec.name, value: keepHeld('spec.value', desired, observed, held) }),
    });
  },

  *finalize({ broker, spec }) {
    return (yield* read(broker, at(spec))) ? erasing(broker, describe(spec), at(spec)) : GONE;
  },

  *list({ global_parameters: parameters }) {
    return parameters
      .map(({ name, value = null }) => ({ name: textIn(name), value }))
      .filter(({ name }) => !TAKEN.includes(name))
      .map(({ name, value }) => {
        const listed = { name: objectName(name), what: describe({ name }) };
        const isBuiltIn = name === 'cluster_tags' && sameJson(asStored(value), []);
        if (PUBLIC.includes(name)) return { ...listed, spec: { name, value }, isBuiltIn };
        const valueSecret = { name: `${listed.name}-globalparameter` };
        const secrets = { [valueSecret.name]: { value: stringifyJson(value) } };
        return { ...listed, spec: { name, valueSecret }, secrets };
      });
  },
});

/** What the broker has may have come from a Secret, even if the value is now in the spec. */
function unshown(one: Field): Field {
  return one.matches || one.observed === undefined ? one : { ...one, observed: '(secret)' };
}

/** A CRD's rule cannot see a field that has no type. */
export function requireOneValue({ value, valueSecret }: GlobalParameterSpec): void {
  if ((value === undefined) === (valueSecret === undefined))
    throw invalidSpec('exactly one of spec.value and spec.valueSecret must be set');
}

function valueIn(secret: Secret): Json {
  const value = tryParseJson(requireKey(secret, 'value'));
  if (value !== undefined) return value;
  throw invalidSecret(`value in ${nameOf(secret)} must be JSON, in which a text has quotes around it`);
}
