import { objectIn, textIn, type JsonObject } from '../../../../data/json.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { path, readList, unlessRefused, type Broker } from '../../api.ts';
import { label } from '../../label.ts';
import type { Named } from '../../schema.ts';
import { hasNoHost, urisIn, vhostIn } from './settings.ts';

interface Connection {
  name: string;
  user: string;
  /** The name that its client gives itself. */
  client: string;
}

interface Consumer {
  queue: { name: string };
  channel_details?: { connection_name?: string };
}

/** One list serves all that is deleted together. */
const REUSE = { maxAge: 1000 };

/** What a shovel calls itself on both its connections. */
export const clientOf = (shovel: string): string => `Shovel ${shovel}`;

/** That takes statistics, and the tag monitoring. */
export function* listConnections(broker: Broker, vhost: string): Reads<Connection[]> {
  const at = path`vhosts/${vhost}/connections?columns=name,user,client_properties`;
  return ((yield* unlessRefused(readList<JsonObject>(broker, at, REUSE))) ?? []).map((one) => ({
    name: textIn(one.name),
    user: textIn(one.user),
    client: textIn(objectIn(one.client_properties).connection_name),
  }));
}

/** By connection, the name that its client gives itself. */
export function* readClients(broker: Broker, vhost: string): Reads<Map<string, string>> {
  return new Map((yield* listConnections(broker, vhost)).map(({ name, client }) => [name, client]));
}

export function listConsumers(broker: Broker, vhost: string): Reads<Consumer[] | undefined> {
  return unlessRefused(
    readList<Consumer>(broker, path`consumers/${vhost}?columns=queue,channel_details`, REUSE),
  );
}

function* connectsHere(broker: Broker, shovel: string, uris: string[], vhost: string): Reads<boolean> {
  return (
    uris.some(hasNoHost) ||
    (yield* listConnections(broker, vhost)).some(({ client }) => client === clientOf(shovel))
  );
}

/** A host does not tell which broker it is, but a connection from the shovel that consumes nothing does. */
export function* deliversHere(broker: Broker, shovel: string, uris: string[], vhost: string): Reads<boolean> {
  if (uris.some(hasNoHost)) return true;
  const own = (yield* listConnections(broker, vhost)).filter(({ client }) => client === clientOf(shovel));
  const consumers = own.length > 0 ? yield* listConsumers(broker, vhost) : undefined;
  const consuming = new Set(consumers?.map(({ channel_details: channel }) => channel?.connection_name));
  return own.some(({ name }) => !consuming.has(name));
}

/** Names, for a message, those of the broker's shovels that have this queue at one end. */
export function* shovelsAt(
  broker: Broker,
  queue: Pick<Named, 'name' | 'vhost'>,
  end: 'src' | 'dest',
  shovels: JsonObject[],
): Reads<string[]> {
  const found: string[] = [];
  for (const shovel of shovels) {
    const [name, value] = [textIn(shovel.name), objectIn(shovel.value)];
    const isByKey = end === 'dest' && value['dest-exchange'] === '';
    if (value[isByKey ? 'dest-exchange-key' : `${end}-queue`] !== queue.name) continue;
    const uris = urisIn(value[`${end}-uri`]).filter((uri) => vhostIn(uri) === queue.vhost);
    if (uris.length === 0) continue;
    // A host may be this broker's or another's. Another vhost may be another tenant's, so it gets no such doubt.
    if (shovel.vhost === queue.vhost) found.push(`the ${label('shovel', name)}`);
    else if (yield* (end === 'dest' ? deliversHere : connectsHere)(broker, name, uris, queue.vhost))
      found.push('a shovel in another vhost');
  }
  return found;
}
