import type { Json } from '../../../../data/json.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { objectName } from '../../../../sdk/tooling/importer.ts';
import type { Found } from '../../../../sdk/tooling/inventory.ts';
import type { Broker } from '../../api.ts';
import { readLive, readOverrides } from '../../live.ts';
import { CLUSTER_ID, type PropertySchema } from '../../schema.ts';
import { MASK, readable } from '../../values.ts';
import type { ConfigSpec } from './spec.ts';

/** A cluster, and how a manifest reaches it. */
export interface Source {
  brokers: Broker[];
  connection: Pick<ConfigSpec, 'adminUrls' | 'credentialsSecretRef' | 'tls'>;
}

const IS_MASKED =
  'it is set, and Redpanda does not say to what. To manage it, add it to spec.secretProperties';

/** Each property that differs from its default, as an object of its own. */
export function* listProperties({ brokers, connection }: Source): Reads<Found[]> {
  const { broker, schema } = yield* readLive(brokers);
  return [...(yield* readOverrides(broker))].map(([name, value]) => {
    const property = schema.get(name);
    return {
      what: `property ${name}`,
      name: objectName(name),
      spec: { ...connection, properties: { [name]: forManifest(name, value, property) } },
      isBuiltIn: name === CLUSTER_ID,
      unfit: (property?.secret ?? value === MASK) ? IS_MASKED : undefined,
    };
  });
}

/** On the way into a cluster a bare null is dropped, and a large number may be rounded. */
function forManifest(name: string, live: Json, property: PropertySchema | undefined): Json {
  const value = readable(name, live, property);
  if (value === null && property?.nullable) return 'null';
  const isLarge = typeof value === 'bigint' || (typeof value === 'number' && Math.abs(value) > 2 ** 53);
  return isLarge ? String(value) : value;
}
