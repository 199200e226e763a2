import { objectIn, type JsonObject } from '../../data/json.ts';
import { text } from './api.ts';
import { connect, declareUnlessRefused, seat, shovelFailure } from './links.ts';
import type { Nodes } from './nodes.ts';
import { isUsable } from './queue-views.ts';
import { enqueue, putBack, route } from './routing.ts';
import { recordCounters, type Consumer, type Message, type Queue, type State, type Vhost } from './state.ts';

/** A message that is refused is offered again at once, many times a second. */
const RETRIES = 1000;
const DEFAULT_RECONNECT_DELAY = 5;

interface World {
  state: State;
  nodes: Nodes;
  now: number;
  /** Messages a second, for each shovel. */
  rate: number;
  fails: boolean;
}

interface End {
  vhost: Vhost;
  name: string;
  queue: Queue | undefined;
}

/** When each last moved a message, by its parameter, which a declare replaces. */
const started = new WeakMap<JsonObject, number>();

/** When each that has died did so. */
const died = new WeakMap<JsonObject, number>();

/** Only shovels that have a queue as their source move anything here. */
export function runShovels(world: World): void {
  const { state, now } = world;
  const sources: [Queue, Consumer][] = [];
  for (const [vhost, { shovels }] of state.vhosts) {
    for (const [name, shovel] of shovels) {
      if (shovelFailure(state, shovel)) continue;
      // It declares its queues as it starts, and starts again when its source queue is deleted.
      if (!started.has(shovel) || !endOf(world, shovel, 'src')?.queue) start(world, shovel);
      const [source, destination] = [endOf(world, shovel, 'src'), endOf(world, shovel, 'dest')];
      if (!source?.queue || !destination) continue;
      if (isDead(world, shovel, { ...source, queue: source.queue })) continue;
      if (move(world, shovel, { ...source, queue: source.queue }, destination)) shovels.delete(name);
      else
        sources.push([source.queue, { connection: `source of ${vhost}/${name}`, client: `Shovel ${name}` }]);
    }
  }
  seat(state, 'shovels', sources, now);
}

function endOf(
  { state }: World,
  shovel: JsonObject,
  end: 'src' | 'dest',
): (End & { vhostName: string }) | undefined {
  const connection = connect(state, shovel[`${end}-uri`]);
  const name = text(shovel[`${end}-queue`]);
  return connection && { ...connection, name, queue: connection.vhost.queues.get(name) };
}

function start(world: World, shovel: JsonObject): void {
  for (const side of ['src', 'dest'] as const) {
    const end = endOf(world, shovel, side);
    if (!end?.name) continue;
    const wanted = { durable: true, autoDelete: false, arguments: objectIn(shovel[`${side}-queue-args`]) };
    if (shovel[`${side}-predeclared`] !== true)
      declareUnlessRefused(end.vhost, { vhostName: end.vhostName, name: end.name, now: world.now }, wanted);
    if (!end.vhost.queues.has(end.name)) return void started.delete(shovel);
  }
  started.set(shovel, world.now);
}

/** It starts again after its reconnect delay, unless that is zero, and each death costs a delivery. */
function isDead(
  { now, fails }: World,
  shovel: JsonObject,
  { vhost, name, queue }: End & { queue: Queue },
): boolean {
  const delay = Number(shovel['reconnect-delay'] ?? DEFAULT_RECONNECT_DELAY) * 1000 || Infinity;
  const diedAt = died.get(shovel);
  if (diedAt !== undefined && now < diedAt + delay) return true;
  if (!fails || queue.ready.length === 0) return false;
  died.set(shovel, now);
  putBack(vhost, name, queue, queue.ready);
  recordCounters(queue, now);
  return true;
}

/** Returns whether the shovel is done, and deletes itself. */
function move(world: World, shovel: JsonObject, source: End & { queue: Queue }, destination: End): boolean {
  const { nodes, now, rate } = world;
  const { queue } = source;
  const node = nodes.all.find(({ isRunning, isCutOff }) => isRunning && !isCutOff);
  const since = started.get(shovel);
  if (!node || since === undefined || nodes.all.some(({ hasAlarm }) => hasAlarm)) return false;
  if (!isUsable({ nodes, node }, source.vhost, queue)) return false;
  const after = shovel['src-delete-after'] ?? shovel['delete-after'];
  if (typeof after === 'number' && queue.ready.length < after) return false;

  const allowed = rate === Infinity ? rate : Math.floor(((now - since) * rate) / 1000);
  const batch = queue.ready.slice(0, typeof after === 'number' ? after : allowed);
  if (allowed > 0) started.set(shovel, now);
  const [confirmed, refused] = [new Set<Message>(), [] as Message[]];
  for (const message of batch) {
    const sent = addressed(shovel, message);
    const names = route(destination.vhost, sent);
    const down = names
      .flatMap((name) => destination.vhost.queues.get(name) ?? [])
      .filter((one) => !isUsable({ nodes, node }, destination.vhost, one));
    // A quorum queue without a majority does not answer at all.
    if (!destination.vhost.exchanges.has(sent.exchange) || down.some(({ type }) => type !== 'classic')) break;
    // What is routed nowhere is confirmed too.
    const isTaken = down.length === 0 && names.every((name) => enqueue(destination.vhost, name, sent, now));
    if (isTaken) confirmed.add(message);
    else refused.push(message);
  }
  queue.ready = queue.ready.filter((message) => !confirmed.has(message));
  putBack(source.vhost, source.name, queue, refused, RETRIES);
  if (batch.length > 0) recordCounters(queue, now);
  return after !== undefined && after !== 'never' && confirmed.size === batch.length;
}

function addressed(shovel: JsonObject, message: Message): Message {
  if (shovel['dest-queue']) return { ...message, exchange: '', routingKey: text(shovel['dest-queue']) };
  const exchange = text(shovel['dest-exchange'], message.exchange);
  return { ...message, exchange, routingKey: text(shovel['dest-exchange-key'], message.routingKey) };
}
