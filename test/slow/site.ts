import { readlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect } from 'vitest';
import { inNamespace, startRecorder, using, watching } from '../e2e/rabbitmq/support.ts';
import { message, named, secret, stateOf } from '../providers/rabbitmq/manifests.ts';
import { BROKER_CLUSTER_NEEDS } from '../support/broker-cluster.ts';
import { eventually, Hopeless } from '../support/eventually.ts';
import { programPath } from '../support/needs.ts';
import { STACK_NEEDS, startStack } from '../support/stack.ts';

export const SLOW_NEEDS = [...STACK_NEEDS, ...BROKER_CLUSTER_NEEDS, 'kube-controller-manager'];

/** For `describe.each`: what else each version needs, and the `programs` of `startBroker`. */
export const VERSIONS = [
  ...['3.13.7', '4.1.3'].map((version) => ({
    version,
    needs: [`rabbitmq-server-${version}`],
    programs: () => dirname(readlinkSync(programPath(`rabbitmq-server-${version}`))),
  })),
  { version: '4.2', needs: [], programs: () => '' },
];

export const HELD = /^DeletionHeld: /;
/** Any reason for a deletion not to have ended. */
export const WAITING = /^\w+: /;

/** By then a guard has stopped waiting for the counters to catch up, and has decided. */
const GUARD_DECIDES_AFTER = 12_000;

export const startHawser = () => startStack({ providers: 'rabbitmq', controllerManager: true });

/** Hawser's way to a broker. It leads to `node` at first, and to another after `leadTo`, as a Service may. */
export async function openSite({ cluster, cli }, node, namespace = 'default') {
  const address = { port: node.port };
  const recorder = await startRecorder(address);
  const place = inNamespace(await cluster.createNamespace(namespace));
  const connection = place(secret('rabbitmq', { uri: recorder.url, username: 'guest', password: 'guest' }));
  await cluster.apply(connection);
  const watch = watching(cluster);
  const broker = using(node);
  const state = async (object) => stateOf(await cluster.get(object));

  async function depth(vhost, name) {
    const totals = await broker.read(`queues/${vhost}?disable_stats=true&enable_queue_totals=true`);
    const queue = totals?.find((one) => one.name === name);
    return queue?.type === 'stream'
      ? (await broker.read(`queues/${vhost}/${name}`)).messages
      : queue?.messages;
  }

  /** Resolves once Hawser has asked the broker about this vhost, or something in it, this many more times. */
  function checksOf(vhost, times) {
    const count = () => recorder.requests.filter((line) => line.split(/[/?]/).includes(vhost)).length;
    const goal = count() + times;
    return () => expect(count()).toBeGreaterThanOrEqual(goal);
  }

  return {
    ...watch,
    ...broker,
    cluster,
    cli,
    recorder,
    place,
    connection,
    state,
    leadTo: (other) => (address.port = other.port),
    reasons: async (object) => (await cluster.events(object)).map(({ reason }) => reason),
    untilChecked: (vhost, times = 10) => eventually(checksOf(vhost, times)),
    expectDepth: (vhost, name, count) => eventually(async () => expect(await depth(vhost, name)).toBe(count)),

    /** An object for something in a vhost, or for the vhost if no `name` is given. */
    object: (kind, vhost, name, spec = {}) =>
      place(name ? named(kind, `${vhost}-${name}`, { vhost, name, ...spec }) : named(kind, vhost, spec)),

    /**
     * Declares by hand a queue that `leader` leads, in a vhost that is made if need be, and publishes to it.
     * Gives a Queue object that fits it.
     */
    async fill(leader, vhost, name, { type = 'classic', count = 3, arguments: table = {}, ...spec } = {}) {
      await leader.api('PUT', `vhosts/${vhost}`, {});
      const declaration = { durable: true, arguments: { 'x-queue-type': type, ...table } };
      expect(await leader.api('PUT', `queues/${vhost}/${name}`, declaration)).toMatchObject({ status: 201 });
      for (let sent = 0; sent < count; sent++) {
        const persistent = { ...message(name), properties: { delivery_mode: 2 } };
        const { body } = await leader.api('POST', `exchanges/${vhost}/amq.default/publish`, persistent);
        expect(body).toEqual({ routed: true });
      }
      return this.object('Queue', vhost, name, { type, durable: true, arguments: table, ...spec });
    },

    async establish(...objects) {
      await cluster.apply(objects.flat());
      await watch.expectReady(...objects);
    },

    remove: (...objects) => Promise.all(objects.flat().map((object) => cluster.delete(object))),

    /** The deletion is still waiting after calls that were late enough to have let it through. */
    async expectWaiting(reason, object) {
      async function present() {
        const found = await cluster.get(object);
        if (!found) throw new Hopeless(`${object.kind} ${object.metadata.name} has gone`);
        return found;
      }
      await eventually(async () => {
        const asked = Date.parse((await present()).metadata.deletionTimestamp);
        expect(Date.now() - asked).toBeGreaterThan(GUARD_DECIDES_AFTER);
      });
      const hasBeenChecked = checksOf(object.spec.vhost ?? object.spec.name, 4);
      await eventually(async () => {
        const found = await present();
        hasBeenChecked();
        expect(stateOf(found)).toMatch(reason);
      });
    },
  };
}
