import { afterAll, expect } from 'vitest';
import { rabbitmq } from '../../src/providers/rabbitmq/index.ts';
import { CLUSTERS } from '../../src/providers/rabbitmq/resources.ts';
import { SimulatedBroker } from '../../src/sandbox/rabbitmq/broker.ts';
import { message, provisionedCluster, secret, TAKE_ALL } from '../providers/rabbitmq/manifests.ts';
import { namespace as namespaceNamed } from '../providers/rabbitmq/setup.ts';
import { Life, SEED } from './life.ts';
import { drawSome, SCHEDULES, schedulesFor } from './schedules.ts';
import { NAMESPACES, objectFor, VHOST } from './shuffles.ts';

const ADDRESSES = { home: 'http://broker', other: 'http://broker', far: 'http://broker.messaging.svc:15672' };

/** The third node leads every queue, and Hawser's address leads to the first. */
const TROUBLES = {
  "the queues' node killed": ({ nodes }) => nodes.kill(3),
  "the queues' node cut off": ({ nodes }) => nodes.cutOff(3),
  "the queues' node restarting": ({ nodes }) => nodes.start(3),
  'the node that answers cut off': ({ nodes }) => nodes.cutOff(1),
  'the node that answers restarting': ({ nodes }) => nodes.start(1),
  'every node restarting': ({ nodes }) => [1, 2, 3].forEach((number) => nodes.start(number)),
  'the collector off': (broker) => (broker.hasCollector = false),
  'the vhost stopped': (broker) => stopVhost(broker, '4.2.5'),
  'the vhost stopped, on 4.1': (broker) => stopVhost(broker, '4.1.3'),
};

function stopVhost(broker, version) {
  broker.version = version;
  if (broker.api('GET', `vhosts/${VHOST}`).status === 200) broker.stopVhost(VHOST);
}

/** Three nodes, and a witness in front of them that knows what each queue holds when it is destroyed. */
const habitatWith = (settings) => ({
  provider: rabbitmq,
  secrets: [],
  start(makeBed, clock) {
    const broker = new SimulatedBroker({ now: clock.now });
    broker.nodes.growTo(3);
    const [losses, deletions] = [[], []];
    const witness = {
      handle(request) {
        if (request.method !== 'DELETE') return broker.handle(request);
        const [before, reply, after] = [broker.depths(), broker.handle(request), broker.depths()];
        if (reply.status === 204) deletions.push(request.path);
        const lost = Object.keys(before).filter((queue) => before[queue] > 0 && !(queue in after));
        losses.push(...lost.map((queue) => `DELETE ${request.path} destroyed the messages of ${queue}`));
        return reply;
      },
    };
    const upstreams = Object.fromEntries(Object.values(ADDRESSES).map((address) => [address, witness]));
    const bed = makeBed({ upstreams, settings });
    bed.cluster.install(CLUSTERS);
    return { bed, broker, losses, deletions };
  },
});

const publish = ({ place }, queue) =>
  place.broker.api('POST', `exchanges/${VHOST}/amq.default/publish`, message(queue));

const topologyIn = ({ bed }, namespace) =>
  bed.kinds.flatMap(({ resource }) => bed.cluster.list(resource, namespace));

/**
 * Only a classic queue is counted exactly. What reaches another in the last seconds before it is deleted
 * cannot be seen, so nobody publishes to one after asking for that.
 */
function isOpenForPublishing(life, queue) {
  const isAlive = ({ kind, spec, metadata }) =>
    kind === 'Queue' && spec.name === queue && !metadata.deletionTimestamp && !isOrphaned(life, metadata);
  return queue === 'classic' || queue === 'unowned' || topologyIn(life).some(isAlive);
}

const isOrphaned = ({ bed }, { namespace, ownerReferences = [] }) =>
  ownerReferences.some(({ apiVersion, kind, name }) => {
    const owner = bed.cluster.find({ apiVersion, kind, metadata: { name, namespace } });
    return !owner || owner.metadata.deletionTimestamp;
  });

const STEPS = {
  apply({ bed: { cluster } }, thing, namespace, suffix) {
    const home = cluster.find(namespaceNamed(namespace));
    if (home && !home.metadata.deletionTimestamp) cluster.apply(objectFor(thing, namespace, suffix));
  },
  delete: ({ bed }, ...object) => bed.cluster.delete(objectFor(...object)),
  prune(life, namespace) {
    const applied = topologyIn(life, namespace).filter(({ metadata }) => !metadata.ownerReferences);
    for (const object of applied) life.bed.cluster.delete(object);
  },
  end: ({ bed }, namespace) => bed.cluster.delete(namespaceNamed(namespace)),
  publish: (life, queue) => isOpenForPublishing(life, queue) && publish(life, queue),
  drain: ({ place }, queue) => place.broker.api('POST', `queues/${VHOST}/${queue}/get`, TAKE_ALL),
  wait: (life, seconds) => life.pass(seconds * 1000),
};

/** The shuffle's things are declared, and have been at rest for long enough to be counted. */
async function begin({ things, full }, settings) {
  const logins = Object.entries(ADDRESSES).map(([namespace, uri]) =>
    secret('rabbitmq', { uri, username: 'guest', password: 'guest' }, { namespace }),
  );
  const annotations = { 'rabbitmq.com/topology-allowed-namespaces': 'tenant' };
  const shared = Object.values(provisionedCluster('broker', 'messaging', { annotations }));
  const life = await Life.begin(habitatWith(settings), [...logins, ...shared, namespaceNamed('tenant')]);
  const { broker } = life.place;
  const objects = things.map((thing) => objectFor(thing, NAMESPACES[0]));
  broker.answering = 3;
  for (const object of objects) await life.bed.apply(object);
  if (!(await life.until(() => objects.every((object) => life.stateOf(object) === 'ready'))))
    throw new Error('The objects never become ready');
  broker.api('PUT', `queues/${VHOST}/unowned`, { durable: true }, 3);
  broker.answering = 1;
  for (const queue of full) expect(publish(life, queue).body).toEqual({ routed: true });
  await life.pass(10_000);
  return life;
}

/** Takes the steps, and gives every guard time to decide: first on the broker as it is, then on a whole one. */
async function play(life, { steps }, oncePublished = (_life) => {}) {
  const published = steps.findLastIndex(([step]) => step === 'publish') + 1;
  for (const [at, [step, ...words]] of steps.entries()) {
    if (at === published) oncePublished(life);
    life.trace.push([step, ...words].join(' '));
    await STEPS[step](life, ...words);
  }
  await life.pass(25_000);
  life.place.broker.nodes.heal();
  await life.pass(25_000);
}

/** Each trouble, before each request to the broker, and after the last message, which it might keep out. */
function troublesAt(requests) {
  return Object.entries(TROUBLES).flatMap(([what, cause]) => [
    {
      name: `${what} after the last message`,
      isVital: true,
      oncePublished: (life) => cause(life.place.broker),
    },
    ...requests
      .filter(({ isUpstream }) => isUpstream)
      .map(({ index, label }) => ({
        name: `${what} before request ${index} (${label})`,
        before(life) {
          life.disturb = (_, deliver, at) => {
            if (at === index) {
              life.trace.push(`     ^ ${what} before this`);
              cause(life.place.broker);
            }
            return deliver();
          };
        },
      })),
  ]);
}

export async function playUndisturbed(shuffle, settings) {
  const life = await begin(shuffle, settings);
  const [first, requests] = [life.calls.length, life.noteRequests()];
  await play(life, shuffle);
  const during = [...life.calls.keys()].slice(first);
  return { life, requests, calls: { during, distinct: during } };
}

export function report(name, life) {
  const faults = [...life.place.losses, ...life.faults()];
  if (faults.length === 0) return [];
  const last = life.trace.findLastIndex((line) => line.includes(': DELETE /api/'));
  return [
    [`SEED=${SEED}, ${name}:`, ...faults, ...life.trace.slice(Math.max(0, last - 15), last + 1)].join('\n'),
  ];
}

/** How many schedules of each sort are drawn for a shuffle. */
const DRAWS = process.env.SCHEDULES ? SCHEDULES : 1;

/** Makes the check of one file: a shuffle loses no message, undisturbed or under any schedule drawn for it. */
export function lossCheck(title) {
  let runs = 0;
  afterAll(() => process.stdout.write(`${title}: ${runs} schedules with SEED=${SEED}\n`));

  return async (shuffle, vital = DRAWS) => {
    const calm = await playUndisturbed(shuffle, {});
    const failures = report(`${shuffle.name}, undisturbed`, calm.life);
    const troubles = troublesAt(calm.requests);
    const seed = SEED + runs;
    for (const schedule of [
      ...drawSome(
        troubles.filter(({ isVital }) => isVital),
        vital,
        seed,
      ),
      ...drawSome(
        troubles.filter(({ isVital }) => !isVital),
        DRAWS,
        seed,
      ),
      ...drawSome(schedulesFor(calm), DRAWS, seed),
    ]) {
      runs++;
      const life = await begin(shuffle, {});
      schedule.before?.(life);
      await play(life, shuffle, schedule.oncePublished);
      await schedule.after?.(life);
      failures.push(...report(`${shuffle.name}, ${schedule.name}`, life));
    }
    expect(failures.slice(0, 2).join('\n\n'), `${failures.length} schedules failed`).toBe('');
  };
}
