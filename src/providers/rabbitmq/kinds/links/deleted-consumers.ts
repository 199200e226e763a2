import { objectIn, textIn, type JsonObject } from '../../../../data/json.ts';
import { ifReadable, type Reads } from '../../../../sdk/requests.ts';
import { path, read, type Broker, type DeletedLinks, type StoppedLink } from '../../api.ts';
import { readOccupancy, type Occupancy } from '../../broker/occupancy.ts';
import { label } from '../../label.ts';
import { buffersOfLinks } from './federation-buffers.ts';
import { keepsItsQueues, readFederationLinks, sourcesOf } from './federation-links.ts';
import { mayBeConnected, readReports, SHOVEL_REPORTS } from './reports.ts';
import { hasNoHost, urisIn, vhostIn } from './settings.ts';
import { clientOf, readClients } from './shovel-ends.ts';

const LINK_QUEUE = 'federation: ';
const LINK_TAG = 'federation-link-';

interface Consumer {
  tag: string;
  /** What its connection calls itself. Absent where the login may not see that. */
  client?: string;
}

/** A consumer that goes with a deleted link. */
interface Leaver {
  /** The link destroys the queue as it stops. */
  takesQueue?: boolean;
  /** Which link it may be, and why that is not sure. */
  doubt?: string;
}

/** For a plan: the queue as it is once the deleted links have stopped. */
export function* withoutDeletedLinks(broker: Broker, queue: Occupancy): Reads<Occupancy> {
  const { shovels = [], federation = [], unread = [] } = broker.deleted ?? {};
  const links = federation.filter(({ settings, vhost }) => sourcesOf(settings, vhost).includes(queue.vhost));
  if (!queue.consumers || shovels.length + links.length + unread.length === 0) return queue;

  const consumers = yield* readConsumersOf(broker, queue);
  const found: (Leaver | undefined)[] = [];
  for (const shovel of shovels) found.push(yield* ofShovel(broker, shovel, queue, consumers));
  for (const link of links)
    found.push(
      yield* link.of === 'queues'
        ? ofQueueLink(broker, link, queue, consumers)
        : ofExchangeLink(broker, link, queue),
    );
  for (const vhost of unread) {
    const doubt = `a federation link of ${label('vhost', vhost)}, which the login cannot read. That takes the tag policymaker, and a permission there`;
    for (const { tag } of consumers)
      if (queue.name.startsWith(LINK_QUEUE) || tag.startsWith(LINK_TAG)) found.push({ doubt });
  }

  const leavers = found.filter((one) => one !== undefined);
  const sure = leavers.filter(({ doubt }) => !doubt);
  return {
    ...queue,
    messages: sure.some(({ takesQueue }) => takesQueue) ? 0 : queue.messages,
    consumers: Math.max(queue.consumers - leavers.length, 0),
    doubt: sure.length < queue.consumers ? leavers.find(({ doubt }) => doubt)?.doubt : undefined,
  };
}

/** The queue shows its consumers to any login, which the vhost's list of them does not. */
function* readConsumersOf(broker: Broker, { vhost, name }: Occupancy): Reads<Consumer[]> {
  const at = path`queues/${vhost}/${name}?columns=name,consumer_details`;
  const details = (yield* read<{ consumer_details?: JsonObject[] }>(broker, at))?.consumer_details ?? [];
  const clients = yield* readClients(broker, vhost);
  return details.map((one) => ({
    tag: textIn(one.consumer_tag),
    client: clients.get(textIn(objectIn(one.channel_details).connection_name)),
  }));
}

function* ofShovel(
  broker: Broker,
  { name, vhost, srcQueue, srcExchange }: DeletedLinks['shovels'][number],
  queue: Occupancy,
  consumers: Consumer[],
): Reads<Leaver | undefined> {
  const stored = yield* ifReadable(read<JsonObject>(broker, path`parameters/shovel/${vhost}/${name}`));
  const shovel = stored ? objectIn(stored.value) : { 'src-queue': srcQueue, 'src-exchange': srcExchange };
  const uris = stored ? urisIn(objectIn(stored.value)['src-uri']) : undefined;
  const takesQueue = Boolean(shovel['src-exchange']);
  const isSource = takesQueue ? queue.name.startsWith('amq.gen-') : shovel['src-queue'] === queue.name;
  if (!isSource || uris?.every((uri) => vhostIn(uri) !== queue.vhost)) return undefined;
  if (consumers.some(({ client }) => client === clientOf(name))) return { takesQueue };
  if (consumers.every(({ client }) => client !== undefined)) return undefined;

  const reports = (yield* readReports(SHOVEL_REPORTS, broker, vhost))?.filter((one) => one.name === name);
  if (!mayBeConnected(reports)) return undefined;
  const isHere = uris?.every((uri) => hasNoHost(uri) && vhostIn(uri) === queue.vhost);
  if (!takesQueue && isHere && reports?.some(({ state }) => state === 'running')) return {};
  return {
    doubt: `the ${label('shovel', name, vhost)}, whose connection the login cannot see. That takes the tag monitoring`,
  };
}

function* ofExchangeLink(broker: Broker, link: StoppedLink, queue: Occupancy): Reads<Leaver | undefined> {
  const { vhost, name, upstream, settings } = link;
  if (!queue.name.startsWith(`${LINK_QUEUE}${textIn(settings.exchange ?? name)} -> `)) return undefined;
  const all = yield* readFederationLinks(broker, vhost);
  const own = all.filter((one) => one.exchange === name && one.upstream === upstream);
  const [buffer] = yield* buffersOfLinks(broker, vhost, all, own);
  if (!buffer?.queues.some((one) => one.name === queue.name && one.vhost === queue.vhost)) return undefined;
  const { unseen } = buffer;
  if (unseen) return { doubt: `the ${unseen.link}, whose queue is ${unseen.where}` };
  return { takesQueue: !keepsItsQueues(settings) };
}

/** It consumes only while the federated queue has consumers of its own. */
function* ofQueueLink(
  broker: Broker,
  { vhost, name, upstream, settings }: StoppedLink,
  queue: Occupancy,
  consumers: Consumer[],
): Reads<Leaver | undefined> {
  if ((settings.queue ?? name) !== queue.name) return undefined;
  if (!consumers.some(({ tag }) => tag === (settings['consumer-tag'] ?? LINK_TAG + upstream)))
    return undefined;
  return (yield* readOccupancy(broker, vhost, name))?.consumers ? {} : undefined;
}
