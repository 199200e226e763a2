import { objectIn, type JsonObject } from '../../../../data/json.ts';
import { isA, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { ifReadable, type Reads } from '../../../../sdk/requests.ts';
import { path, read, type Broker } from '../../api.ts';
import type { Occupancy } from '../../broker/occupancy.ts';
import { onSameBroker } from '../../broker/identity.ts';
import { FEDERATIONS, SHOVELS } from '../../resources.ts';
import type { Named, Referrer } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { federationBuffers } from './federation-buffers.ts';
import { readReports, SHOVEL_REPORTS } from './reports.ts';
import { hasNoHost, urisIn, vhostIn } from './settings.ts';
import { readConsumers } from './shovel-buffers.ts';
import { clientOf, readClients } from './shovel-ends.ts';

// A plan deletes nothing, so the broker still shows the links that an earlier step of it removes.

/** The broker of `object`, told which of its links these objects took along. */
export function* afterDeleting(
  deleted: readonly KubeObject[],
  broker: Broker,
  object: Referrer,
  options: Options,
): Reads<Broker> {
  const [shovels, upstreams]: [Named[], Named[]] = [[], []];
  for (const other of deleted as KubeObject<Named>[]) {
    const links = isA(other, SHOVELS) ? shovels : isA(other, FEDERATIONS) ? upstreams : undefined;
    if (links && (yield* onSameBroker(object, other, options))) links.push(other.spec);
  }
  return { ...broker, deleted: { shovels, upstreams } };
}

/** The queue without the consumers that are known to be those links. Its messages count as before. */
export function* withoutDeletedLinks(broker: Broker, queue: Occupancy): Reads<Occupancy> {
  if (!broker.deleted || !queue.consumers) return queue;
  let { consumers } = queue;
  for (const shovel of broker.deleted.shovels)
    if (yield* ifReadable(consumesFrom(broker, shovel, queue))) consumers--;
  for (const { name, vhost } of broker.deleted.upstreams) {
    const buffers = yield* ifReadable(federationBuffers(broker, vhost, ({ upstream }) => upstream === name));
    const queues = buffers?.flatMap((buffer) => (buffer.unseen ? [] : buffer.queues)) ?? [];
    if (queues.some((one) => one.name === queue.name && one.vhost === queue.vhost)) consumers--;
  }
  return { ...queue, consumers: Math.max(consumers, 0) };
}

function* consumesFrom(
  broker: Broker,
  { name, vhost }: Pick<Named, 'name' | 'vhost'>,
  queue: Occupancy,
): Reads<boolean> {
  const shovel = objectIn((yield* read<JsonObject>(broker, path`parameters/shovel/${vhost}/${name}`))?.value);
  const uris = urisIn(shovel['src-uri']);
  if (!uris.every((uri) => vhostIn(uri) === queue.vhost)) return false;
  if (shovel['src-exchange'] !== undefined)
    return (yield* readConsumers(broker, queue.vhost)).get(queue.name) === clientOf(name);
  if (shovel['src-queue'] !== queue.name) return false;
  const reports = yield* readReports(SHOVEL_REPORTS, broker, vhost);
  if (!reports?.some((one) => one.name === name && one.state === 'running')) return false;
  return (
    uris.every(hasNoHost) || [...(yield* readClients(broker, queue.vhost)).values()].includes(clientOf(name))
  );
}
