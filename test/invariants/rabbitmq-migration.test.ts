import { afterAll, describe, expect, it } from 'vitest';
import { rabbitmq } from '../../src/providers/rabbitmq/index.ts';
import { SimulatedBroker } from '../../src/sandbox/rabbitmq/broker.ts';
import {
  bindByHand,
  HOLDING,
  publisherTo,
  ROUTE,
  topologyOf,
} from '../providers/rabbitmq/kinds/migrating.ts';
import { named } from '../providers/rabbitmq/manifests.ts';
import { ADDRESS, CONNECTION } from '../providers/rabbitmq/setup.ts';
import { Life, SEED } from './life.ts';
import { drawSome, replay, SCHEDULES, schedulesFor, TIMEOUT } from './schedules.ts';

const OUTAGE = 40_000;

const EDITS = [
  ['classic to quorum', { type: 'classic' }, { type: 'quorum' }],
  ['quorum to classic', { type: 'quorum' }, { type: 'classic' }],
  ['an argument', { type: 'quorum' }, { arguments: { 'x-max-length': 100_000 } }],
];

/** Hawser's address leads to the first node, which leads every queue too. */
const TROUBLES = {
  'the first node killed': ({ broker }) => broker.nodes.kill(1),
  'the first node cut off': ({ broker }) => broker.nodes.cutOff(1),
  'another node killed': ({ broker }) => broker.nodes.kill(2),
  'two nodes killed': ({ broker }) => [2, 3].forEach((number) => broker.nodes.kill(number)),
  'every node restarting': ({ broker }) => [1, 2, 3].forEach((number) => broker.nodes.start(number)),
  'the Queue deleted': ({ bed, queue }) => bed.cluster.delete(queue),
  'the edit reverted': ({ bed, queue }) => bed.cluster.apply(queue),
};

/** A message is published before each write to the broker, and afterwards a witness looks for all of them. */
const habitat = {
  provider: rabbitmq,
  secrets: [],
  start(makeBed, clock) {
    const broker = new SimulatedBroker({ now: clock.now });
    broker.nodes.growTo(3);
    broker.shovelRate = 10;
    const place = { broker, publisher: publisherTo(broker), losses: new Set(), isWatched: false };
    const witness = {
      handle(request) {
        if (request.method === 'GET' || !place.isWatched) return broker.handle(request);
        place.publisher.publish(2);
        const reply = broker.handle(request);
        place.publisher.publish(2);
        if (place.publisher.missingFrom('orders', HOLDING).length > 0)
          place.losses.add(`messages were missing after ${request.method} ${request.path}`);
        return reply;
      },
    };
    return Object.assign(place, { bed: makeBed({ upstreams: { [ADDRESS]: witness } }) });
  },
};

async function begin(before) {
  const queue = named('Queue', 'orders', before);
  const life = await Life.begin(habitat, [CONNECTION, queue, ROUTE]);
  await life.until(() => life.stateOf(ROUTE) === 'ready');
  bindByHand(life.place.broker);
  life.place.publisher.publish(20);
  await life.pass(6000);
  Object.assign(life.place, { queue, topology: topologyOf(life.place.broker), isWatched: true });
  return life;
}

async function play(life, after) {
  const { bed, broker, queue } = life.place;
  // A Queue that is being deleted comes to rest with its messages, or leaves them.
  const isOver = () => {
    const object = bed.cluster.find(queue);
    if (!object?.metadata.deletionTimestamp) return ['ready', 'gone'].includes(life.stateOf(queue));
    return object.status.conditions.some(({ reason }) => reason === 'DeletionHeld');
  };
  life.edit(queue, { ...after, updateStrategy: 'Migrate' });
  await life.pass(OUTAGE);
  life.disturb = undefined;
  broker.nodes.heal();
  if (!(await life.until(isOver))) life.violations.push('it never ends');
}

function faultsOf(life, { isUnwell }) {
  const { broker, publisher, losses, topology, queue } = life.place;
  const now = topologyOf(broker);
  const spec = life.stateOf(queue) === 'ready' && life.bed.cluster.get(queue).spec;
  const found = broker.api('GET', 'queues/%2F/orders').body;
  return [
    ...losses,
    ...life.faults(),
    ...publisher.missingFrom('orders').map((number) => `message ${number} is not in the queue`),
    ...now.filter((one) => !topology.includes(one)).map((one) => `left behind: ${one}`),
    ...topology.filter((one) => !now.includes(one)).map((one) => `gone: ${one}`),
    ...(broker.messages('/', 'bystander').length > 0 ? ['a message reached another queue'] : []),
    ...(!isUnwell && publisher.refused() > 0 ? ['a publish found no queue'] : []),
    ...(spec &&
    (found.type !== spec.type || found.arguments['x-max-length'] !== spec.arguments?.['x-max-length'])
      ? ['the queue is not as its spec says']
      : []),
  ];
}

function troublesAt(requests) {
  return Object.entries(TROUBLES).flatMap(([what, cause]) =>
    requests.map(({ index, label, isWrite, isUpstream }) => ({
      name: `${what} before request ${index} (${label})`,
      isVital: isWrite && isUpstream,
      isUnwell: what.includes('node'),
      before(life) {
        life.disturb = (_, deliver, at) => {
          if (at === index) cause(life.place);
          return deliver();
        };
      },
    })),
  );
}

describe('a migration loses no confirmed message, and leaves nothing behind', { timeout: TIMEOUT }, () => {
  let runs = 0;
  afterAll(() => process.stdout.write(`rabbitmq migration: ${runs} schedules with SEED=${SEED}\n`));

  it.each(EDITS)('%s', async (name, before, after) => {
    const calm = await begin(before);
    const [first, requests] = [calm.calls.length, calm.noteRequests()];
    await play(calm, after);
    expect(faultsOf(calm, {})).toEqual([]);
    const during = [...calm.calls.keys()].slice(first);
    for (const index of during) await replay(calm, calm.calls[index]);
    expect(faultsOf(calm, {})).toEqual([]);

    const faults = schedulesFor({ requests, calls: { during, distinct: [] } });
    const all = [...faults, ...troublesAt(requests)];
    const isKill = (schedule) =>
      name === EDITS[1][0] && /^a kill after .*\((PUT|POST|DELETE) \/api\/(?!v1)/.test(schedule.name);
    const failures = [];
    for (const schedule of new Set([
      ...all.filter(isKill),
      ...drawSome(
        all.filter(({ isVital }) => isVital),
        3 * SCHEDULES,
      ),
      ...drawSome(
        all.filter(({ isVital }) => !isVital),
        SCHEDULES,
      ),
    ])) {
      runs++;
      const life = await begin(before);
      schedule.before(life);
      await play(life, after);
      const found = faultsOf(life, schedule);
      if (found.length > 0)
        failures.push([`SEED=${SEED}, ${schedule.name}:`, ...found.slice(0, 5)].join('\n'));
    }
    expect(failures.slice(0, 5).join('\n\n'), `${failures.length} schedules failed`).toBe('');
  });
});
