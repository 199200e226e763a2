import type { Prerequisite } from '../../../sdk/kind.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { confirmApi, path, read, type Broker } from '../api.ts';
import { label } from '../label.ts';
import { readOwnTags } from './nodes.ts';

/** Something on the broker that another thing cannot be declared without. */
export type Need =
  | { type: 'vhost' | 'user'; name: string; vhost?: undefined }
  | { type: 'queue' | 'exchange'; name: string; vhost: string };

/** A large apply asks about one vhost for every object. If it has gone meanwhile, the broker refuses the create. */
const VHOST_REUSE = { maxAge: 1000, provesExistence: true };

const NAME_ALONE = 'disable_stats=true&columns=name';

export const inVhost = (name: string): Need => ({ type: 'vhost', name });

export function keyOf(broker: Broker, { type, name, vhost }: Need): string {
  return `${broker.url} ${label(type, name, vhost)}`;
}

/** @param needs a vhost comes before what is in it, which is not asked for while the vhost is missing. */
export function* unmet(broker: Broker, needs: Need[]): Reads<Prerequisite[]> {
  const missing: Need[] = [];
  for (const need of needs) {
    const reuse = need.type === 'vhost' ? VHOST_REUSE : undefined;
    const lacksVhost = missing.some(({ type, name }) => type === 'vhost' && name === need.vhost);
    if (lacksVhost || !(yield* read(broker, `${evidence(need)}?${NAME_ALONE}`, reuse))) missing.push(need);
  }
  if (missing.length > 0) yield* confirmApi(broker);
  return missing.map((need) => ({ key: keyOf(broker, need), name: label(need.type, need.name, need.vhost) }));
}

/** Asks for the vhost itself where the login may, since some brokers fail on anything in a missing one. */
export function* isGone(broker: Broker, need: Need): Reads<boolean> {
  const isDirect = need.type === 'vhost' && (yield* readOwnTags(broker)).includes('administrator');
  return !(yield* read(broker, `${isDirect ? path`vhosts/${need.name}` : evidence(need)}?${NAME_ALONE}`));
}

function evidence(need: Need): string {
  if (need.vhost !== undefined) return path`${`${need.type}s`}/${need.vhost}/${need.name}`;
  // Reading a vhost takes an administrator; reading an exchange that every vhost has does not.
  return need.type === 'vhost' ? path`exchanges/${need.name}/amq.direct` : path`users/${need.name}`;
}
