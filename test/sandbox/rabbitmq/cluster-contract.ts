import { describe, expect, it } from 'vitest';
import { message } from '../../providers/rabbitmq/manifests.ts';

// What brokers answer when something is amiss. Each contract is a story, told in the order of its cases.
// `cluster()` gives `nodes`, each with `name`, `api` and `apiAs`, and an `eventually` under which time passes.

const PLAIN = '?disable_stats=true';
const TOTALS = `${PLAIN}&enable_queue_totals=true`;
const PEEK = { count: 1, ackmode: 'ack_requeue_true', encoding: 'auto' };
const refused = (status, reason) => ({ status, body: { reason: expect.stringMatching(reason) } });

/** The vhost `contract`, through the node of that number. */
function through(cluster, number) {
  const api = async (...call) => cluster().nodes[number - 1].api(...call);
  const read = async (path) => (await api('GET', path)).body;
  return {
    api,
    read,
    queue: (name, query = '') => read(`queues/contract/${name}${query}`),
    /** One member of each queue in the list, by name. */
    list: async (query, member) =>
      Object.fromEntries((await read(`queues/contract${query}`)).map((queue) => [queue.name, queue[member]])),
    remove: (name, query) => api('DELETE', `queues/contract/${name}${query}`),
    vhostState: async () => (await read(`vhosts/contract${PLAIN}`)).cluster_state,
    running: async () => (await read('nodes?columns=name,running')).map(({ running }) => running),
    /** Declares a queue that this node leads, and publishes to it. */
    async fill(name, type, more = {}, count = 2) {
      await api('PUT', 'vhosts/contract', {});
      const declaration = { durable: true, arguments: { 'x-queue-type': type, ...more } };
      expect(await api('PUT', `queues/contract/${name}`, declaration)).toMatchObject({ status: 201 });
      for (let sent = 0; sent < count; sent++) {
        const persistent = { ...message(name), properties: { delivery_mode: 2 } };
        await api('POST', 'exchanges/contract/amq.default/publish', persistent);
      }
    },
  };
}

/** For three nodes. `cluster()` also has `kill(number)`, `cutOff(number)` and `heal()`. */
export function failingNodeContract(cluster) {
  const [first, third] = [through(cluster, 1), through(cluster, 3)];
  const eventually = (check) => cluster().eventually(check);
  const running = (...numbers) =>
    Object.fromEntries(numbers.map((number) => [cluster().nodes[number - 1].name, 'running']));
  const COUNTS = { classic: 2, lone: 2, pair: 2, trio: 2, streams: undefined };

  it("counts a quorum queue's messages in the list, but for one queue only on its leader", async () => {
    await third.fill('classic', 'classic');
    await third.fill('lone', 'quorum', { 'x-quorum-initial-group-size': 1 });
    await third.fill('pair', 'quorum', { 'x-quorum-initial-group-size': 2 });
    await third.fill('trio', 'quorum');
    await third.fill('streams', 'stream', { 'x-initial-cluster-size': 2 });
    await eventually(async () => expect(await first.list(TOTALS, 'messages')).toStrictEqual(COUNTS));
    expect(await first.queue('trio', TOTALS)).toMatchObject({ state: 'running', messages: 0 });
    expect(await third.queue('trio', TOTALS)).toMatchObject({ state: 'running', messages: 2 });
    expect(await first.vhostState()).toEqual(running(1, 2, 3));
  });

  describe('with a node killed', () => {
    it('lists every queue without totals, and with them only those that have a leader', async () => {
      await cluster().kill(3);
      const states = {
        classic: 'down',
        lone: 'down',
        pair: 'minority',
        trio: 'running',
        streams: 'minority',
      };
      await eventually(async () => {
        expect(await first.list(PLAIN, 'state')).toEqual(states);
        expect(await first.list('', 'state')).toEqual(states);
        expect(await first.list('', 'messages')).toEqual({ trio: 2 });
        expect(await first.list(TOTALS, 'messages')).toStrictEqual({ trio: 2 });
      });
    });

    it('calls its classic queue running, and fails on the totals', async () => {
      expect(await first.queue('classic', PLAIN)).toMatchObject({ state: 'running' });
      expect(await first.api('GET', `queues/contract/classic${TOTALS}`)).toEqual({ status: 500 });
      expect(await first.remove('classic', '?if-empty=true')).toMatchObject(refused(400, /not empty/));
    });

    it('gives a full quorum queue without a majority a total of zero', async () => {
      expect(await first.queue('pair', PLAIN)).toMatchObject({ state: 'minority', online: { length: 1 } });
      expect(await first.queue('pair', TOTALS)).toMatchObject({ state: 'down', messages: 0 });
      expect(await first.queue('lone', TOTALS)).toMatchObject({ state: 'down', messages: 0, online: [] });
      expect(await first.queue('streams', TOTALS)).toMatchObject({ state: 'running' });
    });

    it("leaves the node out of a vhost's state", async () => {
      expect(await first.vhostState()).toEqual(running(1, 2));
      expect(await first.running()).toEqual([true, true, false]);
    });

    it('has every message once the node is back', async () => {
      await cluster().heal();
      await eventually(async () => expect(await first.list(TOTALS, 'messages')).toStrictEqual(COUNTS));
    });
  });

  describe('with a node cut off', () => {
    it('has that node answer from its old copy', async () => {
      await cluster().cutOff(3);
      await first.fill('newer', 'classic');
      const missing = { status: 404, body: { error: 'Object Not Found' } };
      expect(await third.api('GET', 'queues/contract/newer')).toMatchObject(missing);
      expect(await third.remove('newer', '')).toMatchObject(missing);
      expect(await third.api('GET', 'whoami')).toMatchObject({ status: 200 });
      expect(await third.list(PLAIN, 'state')).toMatchObject({ classic: 'running', trio: 'minority' });
      expect(await third.running()).toEqual([false, false, true]);
      expect(await third.vhostState()).toEqual(running(3));
    });

    it('lets no write through that node take effect', async () => {
      expect(await third.api('PUT', 'exchanges/contract/late', {})).toMatchObject(refused(400, /time/));
      await cluster().heal();
      await eventually(async () => expect(await third.queue('newer', TOTALS)).toMatchObject({ messages: 2 }));
      expect(await third.api('GET', 'exchanges/contract/late')).toMatchObject({ status: 404 });
    });
  });
}

/** For two nodes without the metrics collector. `cluster()` also has `consume(vhost, queue)`. */
export function noCollectorContract(cluster) {
  const [leader, follower] = [through(cluster, 1), through(cluster, 2)];

  it('says so, and lists no consumers', async () => {
    expect(await follower.read('overview?columns=disable_stats')).toEqual({ disable_stats: true });
    expect(await follower.api('GET', 'consumers/%2F')).toMatchObject(refused(400, /disabled/));
  });

  it('counts messages only in the totals, unacknowledged ones too', async () => {
    for (const type of ['classic', 'quorum', 'stream']) await leader.fill(type, type);
    for (const name of ['classic', 'quorum']) await cluster().consume('contract', name);
    await cluster().eventually(async () =>
      expect(await follower.list(TOTALS, 'messages_unacknowledged')).toEqual({ classic: 2, quorum: 2 }),
    );
    expect(await follower.list(TOTALS, 'messages')).toEqual({ classic: 2, quorum: 2 });
    expect(await follower.list('', 'messages')).toEqual({});
    expect(await follower.list('', 'consumers')).toEqual({});
    expect(await follower.queue('quorum', TOTALS)).toMatchObject({ state: 'running', messages: 0 });
    expect(await follower.remove('classic', '?if-empty=true&if-unused=true')).toMatchObject(
      refused(400, /in use/),
    );
  });

  it('drops a message that is looked at more often than its delivery limit allows', async () => {
    await leader.fill('limited', 'quorum', { 'x-delivery-limit': 2 }, 1);
    const peek = async () => (await follower.api('POST', 'queues/contract/limited/get', PEEK)).body.length;
    expect([await peek(), await peek(), await peek(), await peek()]).toEqual([1, 1, 1, 0]);
  });
}

/** For one node of that version. `cluster()` also has `stopVhost(name)`, which gives the way back. */
export function versionContract(version, cluster) {
  const node = through(cluster, 1);
  const isOld = !version.startsWith('4.2');

  it.each([
    ['management', [401, 401, 200, 200]],
    ['policymaker', [200, 401, 200, 200]],
    ['monitoring', [401, 200, 200, 200]],
  ])(
    "shows a login tagged %s some of the cluster's id, nodes, overview and vhosts",
    async (tag, statuses) => {
      await node.api('PUT', `users/${tag}`, { tags: tag, password: 'p' });
      const api = cluster().nodes[0].apiAs(tag, 'p');
      const paths = ['global-parameters/internal_cluster_id', 'nodes', 'overview', 'vhosts'];
      expect(await Promise.all(paths.map(async (path) => (await api('GET', path)).status))).toEqual(statuses);
      await node.api('DELETE', `users/${tag}`);
    },
  );

  it(`quotes Erlang terms ${isOld ? 'with' : 'without'} HTML escapes`, async () => {
    const { body } = await node.api('PUT', 'policies/%2F/p', { pattern: 'a', definition: { odd: 1 } });
    expect(body.reason).toContain(isOld ? '&lt;&lt;"odd"&gt;&gt;' : '<<"odd">>');
  });

  it(`${isOld ? 'denies the queues' : 'ignores if-empty'} in a vhost that failed to start`, async () => {
    for (const type of ['classic', 'quorum', 'stream']) await node.fill(type, type);
    const start = await cluster().stopVhost('contract');
    const answers = async () => ({
      vhost: Object.values(await node.vhostState()),
      plain: await node.list(PLAIN, 'state'),
      totals: await node.list(TOTALS, 'state'),
      counts: await node.list(TOTALS, 'messages'),
      exchange: (await node.api('GET', 'exchanges/contract/amq.direct')).status,
    });
    const expected = isOld
      ? {
          plain: { stream: 'running' },
          totals: { classic: 'down', quorum: 'running', stream: 'running' },
          counts: {},
          exchange: 404,
        }
      : {
          plain: { classic: 'stopped', quorum: 'running', stream: 'running' },
          totals: { classic: 'stopped', quorum: 'down', stream: 'running' },
          counts: { quorum: 0 },
          exchange: 200,
        };
    await cluster().eventually(async () =>
      expect(await answers()).toEqual({ vhost: ['stopped'], ...expected }),
    );
    expect(await node.api('PUT', 'queues/contract/new', { durable: true })).toMatchObject(
      refused(400, /vhost_supervisor_not_running/),
    );
    expect(await node.remove('classic', '?if-empty=true')).toMatchObject({ status: isOld ? 404 : 204 });
    await start();
    await cluster().eventually(async () =>
      expect(await node.list(TOTALS, 'messages')).toEqual({ quorum: 2, ...(isOld && { classic: 2 }) }),
    );
    await node.api('DELETE', 'vhosts/contract');
  });
}
