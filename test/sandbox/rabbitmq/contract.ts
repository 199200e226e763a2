import { createHash } from 'node:crypto';
import { beforeEach, describe, expect, it } from 'vitest';

const NOT_FOUND = { status: 404, body: { error: 'Object Not Found', reason: 'Not Found' } };
const refused = (status, reason) => ({ status, body: { reason: expect.stringMatching(reason) } });
const typed = (type, more = {}) => ({ durable: true, arguments: { 'x-queue-type': type, ...more } });
const ALL = { configure: '.*', write: '.*', read: '.*' };

/**
 * What Hawser relies on a broker to do. `broker()` gives `api`, `apiAs`, `amqpUri`, and an `eventually`
 * under which time passes.
 */
export function brokerContract(broker) {
  let count = 0;
  let v, user;
  const api = async (...call) => broker().api(...call);
  const status = async (...call) => (await api(...call)).status;
  const read = async (path) => (await api('GET', path)).body;
  const eventually = (check) => broker().eventually(check);
  const publish = (queue) =>
    api('POST', `exchanges/${v}/amq.default/publish`, {
      routing_key: queue,
      payload: 'hello',
      payload_encoding: 'string',
      properties: {},
    });

  beforeEach(async () => {
    [v, user] = [`contract-${++count}`, `user-${count}`];
    await api('PUT', `vhosts/${v}`, {});
  });

  describe('errors', () => {
    it.each([
      ['queues/none/q', {}],
      ['exchanges/none/e', {}],
      ['policies/none/p', { pattern: 'a', definition: { expires: 1 } }],
      ['operator-policies/none/p', { pattern: 'a', definition: { expires: 1 } }],
      ['parameters/federation-upstream/none/f', { value: { uri: 'amqp://' } }],
    ])('tells a declare of %s, but not a read or delete, that the vhost is missing', async (path, body) => {
      expect(await api('PUT', path, body)).toMatchObject(refused(404, /^vhost_not_found$/));
      expect(await api('GET', path)).toEqual(NOT_FOUND);
      expect(await api('DELETE', path)).toEqual(NOT_FOUND);
    });

    it('answers an unknown path as it does a missing object', async () => {
      expect(await api('GET', 'no-such-thing')).toEqual(NOT_FOUND);
    });

    it.each(['%2F', 'a%5Cb'])('answers an unknown path that holds %s with a bare 400', async (segment) => {
      expect(await api('GET', `no-such-thing/${segment}`)).toEqual({ status: 400 });
    });

    it.each([
      ['PUT', 'vhost-limits/%2F/max-queues', 204],
      ['DELETE', 'vhost-limits/%2F/max-queues', 204],
      ['PUT', 'user-limits/guest/max-channels', 204],
      ['DELETE', 'user-limits/guest/max-channels', 204],
      ['GET', 'no-such-thing', 404],
    ])('refuses %s %s to a client that accepts only JSON', async (method, path, otherwise) => {
      const body = method === 'PUT' ? { value: -1 } : undefined;
      expect(await status(method, path, body, { accept: 'application/json' })).toBe(406);
      expect(await status(method, path, body, { accept: 'application/json, */*;q=0.1' })).toBe(otherwise);
    });

    it('spells a wrong password and too few rights differently', async () => {
      await api('PUT', `users/${user}`, { tags: 'management', password: 'right' });
      const as = (password, path) => broker().apiAs(user, password)('GET', path);
      expect(await as('wrong', 'whoami')).toMatchObject({ status: 401, body: { error: 'not_authorized' } });
      expect((await as('right', `users/${user}`)).body).toEqual({
        error: 'not_authorised',
        reason: 'Not administrator user',
      });
      expect(await as('right', `queues/${v}/q`)).toMatchObject(refused(401, /access virtual host/));
      await api('PUT', `permissions/${v}/${user}`, ALL);
      expect(await as('right', `shovels/${v}`)).toMatchObject(refused(401, /Not monitor user/));
    });

    it('lets an administrator without permissions read queues and write policies, but not queues', async () => {
      await api('PUT', `queues/${v}/q`, {});
      await api('DELETE', `permissions/${v}/guest`);
      await api('PUT', `vhosts/${v}`, {});
      expect(await status('GET', `queues/${v}/q`)).toBe(200);
      expect(await status('PUT', `policies/${v}/p`, { pattern: 'a', definition: { expires: 9 } })).toBe(201);
      expect(await api('PUT', `queues/${v}/other`, {})).toMatchObject(refused(401, /Access refused/));
    });

    it('reserves amq. names', async () => {
      expect(await status('PUT', `queues/${v}/amq.q`, {})).toBe(401);
      expect(await status('PUT', `exchanges/${v}/amq.e`, {})).toBe(401);
      expect(await status('DELETE', `exchanges/${v}/amq.topic`)).toBe(401);
      expect(await status('PUT', `exchanges/${v}/amq.topic`, { type: 'topic', durable: true })).toBe(204);
    });
  });

  describe('vhosts', () => {
    it('replaces metadata on a declare, but keeps tracing and protection', async () => {
      const metadata = { description: 'd', tags: 'a,b', default_queue_type: 'quorum', tracing: true };
      expect(await status('PUT', `vhosts/${v}`, metadata)).toBe(204);
      expect(await read(`vhosts/${v}`)).toMatchObject({ ...metadata, tags: ['a', 'b'] });
      await api('POST', `vhosts/${v}/deletion/protection`);
      await api('PUT', `vhosts/${v}`, {});
      expect(await read(`vhosts/${v}`)).toMatchObject({
        description: '',
        tags: [],
        default_queue_type: 'classic',
        tracing: true,
        protected_from_deletion: true,
      });
      expect(await status('DELETE', `vhosts/${v}`)).toBe(412);
      await api('DELETE', `vhosts/${v}/deletion/protection`);
      expect(await status('DELETE', `vhosts/${v}`)).toBe(204);
    });

    it('stores and enforces limits', async () => {
      await api('PUT', `queues/${v}/q`, {});
      expect(await read(`vhost-limits/${v}`)).toEqual([]);
      expect(await status('PUT', `vhost-limits/${v}/max-queues`, { value: 1 })).toBe(204);
      await api('PUT', `vhost-limits/${v}/max-connections`, { value: -1 });
      expect(await read(`vhost-limits/${v}`)).toEqual([
        { vhost: v, value: { 'max-queues': 1, 'max-connections': -1 } },
      ]);
      expect(await api('PUT', `queues/${v}/second`, {})).toMatchObject(refused(400, /queue limit/));
      expect(await status('PUT', `queues/${v}/q`, {})).toBe(204);
      expect(await status('DELETE', `vhost-limits/${v}/max-queues`)).toBe(204);
      expect(await status('DELETE', `vhost-limits/${v}/max-queues`)).toBe(204);
    });
  });

  describe('queues and exchanges', () => {
    it('returns arguments exactly, with the type added, and ignores a top-level type', async () => {
      const table = { big: 9007199254740993n, nested: { list: [1, 'a'] } };
      expect(await status('PUT', `queues/${v}/q`, { type: 'quorum', arguments: table })).toBe(201);
      expect(await read(`queues/${v}/q?columns=type,durable,auto_delete,arguments`)).toEqual({
        type: 'classic',
        durable: false,
        auto_delete: false,
        arguments: { ...table, 'x-queue-type': 'classic' },
      });
    });

    it('refuses a re-declare that differs in what it knows, and ignores what it does not', async () => {
      await api('PUT', `queues/${v}/q`, { durable: true });
      expect(await api('PUT', `queues/${v}/q`, {})).toMatchObject(refused(400, /inequivalent arg 'durable'/));
      expect(await api('PUT', `queues/${v}/q`, typed('classic', { 'x-message-ttl': 5 }))).toMatchObject(
        refused(400, /inequivalent arg 'x-message-ttl'/),
      );
      expect(await status('PUT', `queues/${v}/q`, typed('classic', { colour: 'red' }))).toBe(204);
      expect((await read(`queues/${v}/q`)).arguments).toEqual({ 'x-queue-type': 'classic' });
      await api('PUT', `exchanges/${v}/e`, { type: 'topic' });
      expect(await api('PUT', `exchanges/${v}/e`, {})).toMatchObject(refused(400, /inequivalent arg 'type'/));
      expect(await status('PUT', `exchanges/${v}/e`, { type: 'topic', arguments: { a: 1 } })).toBe(204);
      expect(await read(`exchanges/${v}/e?columns=durable,arguments`)).toEqual({
        durable: false,
        arguments: {},
      });
    });

    it("gives the vhost's default type only to a durable queue", async () => {
      await api('PUT', `vhosts/${v}`, { default_queue_type: 'quorum' });
      await api('PUT', `queues/${v}/durable`, { durable: true });
      await api('PUT', `queues/${v}/transient`, {});
      expect((await read(`queues/${v}/durable`)).type).toBe('quorum');
      expect((await read(`queues/${v}/transient`)).type).toBe('classic');
    });

    it.each([
      ['a transient quorum queue', { ...typed('quorum'), durable: false }],
      ['an auto-delete quorum queue', { ...typed('quorum'), auto_delete: true }],
      ['a wrongly cased type', typed('Quorum')],
      ['priorities on a quorum queue', typed('quorum', { 'x-max-priority': 3 })],
      ['a null argument', { arguments: { a: null } }],
      ['text for an integer', { arguments: { 'x-message-ttl': '5' } }],
    ])('refuses %s', async (_name, body) => {
      expect(await status('PUT', `queues/${v}/q`, body)).toBe(400);
    });

    it('expires a queue however often it is read', async () => {
      expect(await status('PUT', `queues/${v}/q`, { arguments: { 'x-expires': 500 } })).toBe(201);
      await eventually(async () => expect(await status('GET', `queues/${v}/q?disable_stats=true`)).toBe(404));
    });

    it('round-trips odd names, strips newlines, and resolves dot segments', async () => {
      const odd = 'a/b %2F#?+é';
      await api('PUT', `queues/${v}/${encodeURIComponent(odd)}`, {});
      expect((await read(`queues/${v}/${encodeURIComponent(odd)}`)).name).toBe(odd);
      expect(await status('PUT', `queues/${v}/${'x'.repeat(256)}`, {})).toBe(400);
      expect(await status('PUT', `queues/${v}/a%0Ab`, {})).toBe(201);
      expect(await status('GET', `queues/${v}/a%0Ab`)).toBe(404);
      expect(await status('PUT', `queues/${v}/%2E`, {})).toBe(405);
      expect(await read(`queues/${v}/%2E`)).toBeInstanceOf(Array);
    });
  });

  describe('guarded deletion', () => {
    it('honours if-empty on a classic queue, refuses it on a quorum queue and ignores it on a stream', async () => {
      for (const type of ['classic', 'quorum', 'stream'])
        await api('PUT', `queues/${v}/${type}`, typed(type));
      await publish('classic');
      await publish('stream');
      const remove = (name) => api('DELETE', `queues/${v}/${name}?if-empty=true`);
      expect(await remove('classic')).toMatchObject(refused(400, /not empty/));
      expect(await remove('quorum')).toMatchObject(refused(400, /not supported/));
      expect((await remove('stream')).status).toBe(204);
    });

    it('shows a message at once by totals or a peek, and in the statistics only later', async () => {
      for (const type of ['classic', 'quorum', 'stream']) {
        await api('PUT', `queues/${v}/${type}`, typed(type));
        await publish(type);
      }
      const totals = (name) => read(`queues/${v}/${name}?disable_stats=true&enable_queue_totals=true`);
      const peek = (name) =>
        api('POST', `queues/${v}/${name}/get`, { count: 1, ackmode: 'ack_requeue_true', encoding: 'auto' });
      expect((await totals('classic')).messages).toBe(1);
      expect(await totals('classic')).not.toHaveProperty('consumers');
      expect(await totals('stream')).not.toHaveProperty('messages');
      expect((await peek('quorum')).body).toMatchObject([{ payload: 'hello' }]);
      expect((await peek('stream')).status).toBe(400);
      for (const type of ['classic', 'quorum', 'stream']) {
        await eventually(async () =>
          expect(await read(`queues/${v}/${type}`)).toMatchObject({ messages: 1, consumers: 0 }),
        );
      }
    });
  });

  describe('bindings', () => {
    const pair = () => `bindings/${v}/e/e/q/q`;
    beforeEach(async () => {
      await api('PUT', `exchanges/${v}/e`, { auto_delete: true });
      await api('PUT', `queues/${v}/q`, {});
    });

    it('names the missing end on a declare, and lists nothing for it', async () => {
      expect(await api('POST', `bindings/${v}/e/x/q/q`, {})).toMatchObject(refused(404, /no exchange 'x'/));
      expect(await api('POST', `bindings/${v}/e/e/q/x`, {})).toMatchObject(refused(404, /no queue 'x'/));
      expect(await read(`bindings/${v}/e/x/q/q`)).toEqual([]);
      expect(await read('bindings/none/e/x/q/q')).toEqual([]);
    });

    it('tells bindings apart by the types of their arguments, not by their order', async () => {
      for (const table of [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
        { a: '1', b: 2 },
      ]) {
        expect(await status('POST', pair(), { arguments: table })).toBe(201);
      }
      expect(await read(pair())).toHaveLength(2);
    });

    it.each([
      ['', '~'],
      ['a.#', 'a.%23'],
      ['a b+*~é', 'a+b%2B%2A%7E%C3%A9'],
    ])('deletes the routing key "%s" by the key %s, and an auto-delete source with it', async (key, name) => {
      await api('POST', pair(), { routing_key: key });
      expect(await read(pair())).toMatchObject([{ routing_key: key, properties_key: name }]);
      expect(await status('DELETE', `${pair()}/${encodeURIComponent(name)}`)).toBe(204);
      expect(await status('GET', `exchanges/${v}/e`)).toBe(404);
    });

    it('cannot delete the routing key "."', async () => {
      await api('POST', pair(), { routing_key: '.' });
      expect(await status('DELETE', `${pair()}/%2E`)).toBe(405);
    });

    it("cannot list a vhost's bindings once one has both arguments and a ~ in its key", async () => {
      expect(await status('POST', pair(), { routing_key: 'a~b', arguments: { a: 1 } })).toBe(500);
      expect(await status('GET', `bindings/${v}`)).toBe(500);
      await api('DELETE', `vhosts/${v}`);
    });

    it('lists the bindings from an exchange', async () => {
      await api('POST', pair(), { routing_key: 'k' });
      expect(await read(`exchanges/${v}/e/bindings/source`)).toMatchObject([
        { source: 'e', destination: 'q', destination_type: 'queue', routing_key: 'k' },
      ]);
      expect(await read(`exchanges/${v}/amq.topic/bindings/source`)).toEqual([]);
    });

    it('drops bindings with their queue', async () => {
      await api('POST', pair(), {});
      await api('DELETE', `queues/${v}/q`);
      await api('PUT', `queues/${v}/q`, {});
      expect(await read(pair())).toEqual([]);
    });
  });

  describe('users and permissions', () => {
    const logsIn = async (password) => (await broker().apiAs(user, password)('GET', 'whoami')).status === 200;

    it('stores a salted hash that can be checked, and a supplied one verbatim', async () => {
      const hash = (algorithm, salt, password) =>
        Buffer.concat([salt, createHash(algorithm).update(salt).update(password).digest()]).toString(
          'base64',
        );
      await api('PUT', `users/${user}`, { tags: 'management', password: 'pässword' });
      const stored = await read(`users/${user}`);
      const salt = Buffer.from(stored.password_hash, 'base64').subarray(0, 4);
      expect(stored).toMatchObject({ tags: ['management'], password_hash: hash('sha256', salt, 'pässword') });

      const supplied = { tags: ['management'], password_hash: hash('sha512', salt, 'second') };
      await api('PUT', `users/${user}`, supplied);
      expect(await logsIn('second')).toBe(false);
      await api('PUT', `users/${user}`, { ...supplied, hashing_algorithm: 'rabbit_password_hashing_sha512' });
      expect(await read(`users/${user}`)).toMatchObject(supplied);
      expect(await logsIn('second')).toBe(true);
    });

    it('needs tags, and wipes the password on a declare without one', async () => {
      expect(await status('PUT', `users/${user}`, { password: 'p' })).toBe(400);
      await api('PUT', `users/${user}`, { tags: 'management', password: 'p' });
      await api('PUT', `users/${user}`, { tags: 'management' });
      expect((await read(`users/${user}`)).password_hash).toBe('');
      expect(await logsIn('')).toBe(false);
    });

    it('keeps limits and permissions over a password change, and drops them with the user', async () => {
      const limit = () => api('PUT', `user-limits/${user}/max-channels`, { value: 3 });
      const grant = (patterns) => api('PUT', `permissions/${v}/${user}`, patterns);
      expect((await limit()).body.reason).toEqual(['no_such_user', user]);
      expect(await grant(ALL)).toMatchObject(refused(400, /vhost_or_user_not_found/));
      await api('PUT', `users/${user}`, { tags: '', password: 'one' });
      expect((await grant({ read: '' })).status).toBe(400);
      expect((await grant({ ...ALL, read: '(' })).status).toBe(400);
      await limit();
      await grant(ALL);
      await api('PUT', `users/${user}`, { tags: '', password: 'two' });
      expect((await read(`users/${user}`)).limits).toEqual({ 'max-channels': 3 });
      expect(await read(`users/${user}/permissions`)).toEqual([{ user, vhost: v, ...ALL }]);
      await api('DELETE', `users/${user}`);
      expect(await api('GET', `permissions/${v}/${user}`)).toEqual(NOT_FOUND);
    });

    it('drops topic permissions with their exchange', async () => {
      await api('PUT', `exchanges/${v}/e`, { type: 'topic' });
      await api('PUT', `topic-permissions/${v}/guest`, { exchange: 'e', write: 'w', read: 'r' });
      await api('DELETE', `exchanges/${v}/e`);
      expect(await api('GET', `topic-permissions/${v}/guest`)).toEqual(NOT_FOUND);
    });

    it('keeps topic permissions by exchange, and a dot deletes them all', async () => {
      const path = `topic-permissions/${v}/guest`;
      for (const exchange of ['a', 'b', 'c']) await api('PUT', path, { exchange, write: 'w', read: 'r' });
      expect(await status('DELETE', `${path}/a`)).toBe(204);
      expect(await status('DELETE', `${path}/a`)).toBe(204);
      expect((await read(path)).map(({ exchange }) => exchange).sort()).toEqual(['b', 'c']);
      await api('DELETE', `${path}/%2E`);
      expect(await api('GET', path)).toEqual(NOT_FOUND);
    });
  });

  describe('policies and parameters', () => {
    it('mirrors a policy, and refuses a definition that it does not understand', async () => {
      const put = (definition, shelf = 'policies') =>
        status('PUT', `${shelf}/${v}/p`, { pattern: '^a', definition });
      expect(await put({ expires: 5 })).toBe(201);
      expect(await put({ 'max-length': 1 })).toBe(204);
      expect(await read(`policies/${v}/p`)).toEqual({
        vhost: v,
        name: 'p',
        pattern: '^a',
        'apply-to': 'all',
        definition: { 'max-length': 1 },
        priority: 0,
      });
      for (const bad of [{}, { 'max-length': '1' }, { 'ha-mode': 'all' }]) expect(await put(bad)).toBe(400);
      expect(await put({ 'dead-letter-exchange': 'x' }, 'operator-policies')).toBe(400);
    });

    const shovel = (name, more) =>
      api('PUT', `parameters/shovel/${v}/${name}`, {
        value: { 'src-uri': [broker().amqpUri(v)], 'dest-uri': broker().amqpUri(v), ...more },
      });

    it('checks a shovel, quoting a malformed URI with its password', async () => {
      expect((await shovel('s', {})).status).toBe(400);
      expect((await shovel('s', { 'src-queue': 'a', 'src-delete-after': '5' })).status).toBe(400);
      expect(await shovel('s', { 'src-queue': 'a', 'src-uri': 'amq://u:hunter2@127.0.0.1' })).toMatchObject(
        refused(400, /hunter2/),
      );
      expect(await api('PUT', `parameters/nonsense/${v}/x`, { value: {} })).toMatchObject(
        refused(400, /component nonsense not found/),
      );
    });

    it('accepts a shovel with a wrong password and reports it terminated; a healthy one makes its queues', async () => {
      await shovel('good', { 'src-queue': 'a', 'dest-queue': 'b' });
      await shovel('bad', { 'src-queue': 'c', 'src-uri': broker().amqpUri(v, 'guest:wrong') });
      expect((await read(`parameters/shovel/${v}/good`)).value['src-uri']).toEqual([broker().amqpUri(v)]);
      await eventually(async () => {
        const states = (await read(`shovels/${v}`)).map(({ name, state }) => [name, state]);
        expect(Object.fromEntries(states)).toEqual({ good: 'running', bad: 'terminated' });
      });
      expect(await read(`queues/${v}/a`)).toMatchObject({ durable: true, type: 'classic' });
      for (const name of ['good', 'bad']) await api('DELETE', `parameters/shovel/${v}/${name}`);
    });

    it('removes a one-shot shovel once it has moved the messages', async () => {
      await api('PUT', `queues/${v}/a`, { durable: true });
      await publish('a');
      await shovel('once', { 'src-queue': 'a', 'dest-queue': 'b', 'src-delete-after': 'queue-length' });
      await eventually(async () =>
        expect(await api('GET', `parameters/shovel/${v}/once`)).toEqual(NOT_FOUND),
      );
      expect((await read(`queues/${v}/b?disable_stats=true&enable_queue_totals=true`)).messages).toBe(1);
    });

    it('has a federation link only where a policy asks for one', async () => {
      const upstream = (name, uri) =>
        api('PUT', `parameters/federation-upstream/${v}/${name}`, { value: { uri } });
      await upstream('good', [broker().amqpUri('/')]);
      await upstream('bad', [broker().amqpUri('/', 'guest:wrong')]);
      expect(await read(`federation-links/${v}`)).toEqual([]);
      const definition = { 'federation-upstream-set': 'all' };
      await api('PUT', `policies/${v}/p`, { pattern: '^amq.topic$', definition });
      await eventually(async () => {
        const links = (await read(`federation-links/${v}`)).map((link) => [link.upstream, link.status]);
        expect(Object.fromEntries(links)).toEqual({ good: 'running', bad: 'error' });
      });
      await api('DELETE', `policies/${v}/p`);
    });

    it('exports limits and operator policies as parameters, and nothing that is built in', async () => {
      const value = { pattern: 'a', definition: { expires: 5 }, priority: 1, 'apply-to': 'queues' };
      await api('PUT', `vhosts/${v}`, { tags: 'a', default_queue_type: 'quorum' });
      await api('PUT', `operator-policies/${v}/p`, value);
      await api('PUT', `vhost-limits/${v}/max-queues`, { value: 7 });
      await api('PUT', `queues/${v}/q`, { durable: true });
      const exported = await read('definitions');
      const here = (section) => exported[section].filter(({ vhost, name }) => (vhost ?? name) === v);
      expect(new Set(here('parameters'))).toEqual(
        new Set([
          { vhost: v, component: 'operator_policy', name: 'p', value },
          { vhost: v, component: 'vhost-limits', name: 'limits', value: { 'max-queues': 7 } },
        ]),
      );
      expect(here('vhosts')).toMatchObject([{ metadata: { tags: ['a'], default_queue_type: 'quorum' } }]);
      expect(here('queues')).toMatchObject([{ durable: true, arguments: { 'x-queue-type': 'quorum' } }]);
      expect([...here('exchanges'), ...here('bindings')]).toEqual([]);
    });

    it('returns a global parameter as written', async () => {
      const parameter = { name: v, value: { password: 'in clear', endpoints: ['a:5672'] } };
      expect(await status('PUT', `global-parameters/${v}`, parameter)).toBe(201);
      expect(await read(`global-parameters/${v}`)).toEqual(parameter);
      expect(await status('DELETE', `global-parameters/${v}`)).toBe(204);
    });
  });
}
