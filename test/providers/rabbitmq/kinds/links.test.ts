import { describe, expect, it } from 'vitest';
import { NoAnswer } from '../../../../src/io/http/transport.ts';
import { MEMORY_ANNOTATION } from '../../../../src/sdk/memory.ts';
import { annotated, conditionOf, edited, manifest, named, secret } from '../manifests.ts';
import { ADDRESS, setUp } from '../setup.ts';

const URI = 'amqp://guest:guest@broker/%2F';
const WRONG = 'amqp://guest:wrong-password@broker/%2F';
const uris = (src = URI) => secret('uris', { uri: src, srcUri: src, destUri: URI });
const uriSecret = { name: 'uris' };

const SHOVEL = 'parameters/shovel/%2F/s';
const shovel = (spec) => named('Shovel', 's', { uriSecret, srcQueue: 'from', destQueue: 'to', ...spec });
const UPSTREAM = 'parameters/federation-upstream/%2F/f';
const federation = (spec) => named('Federation', 'f', { uriSecret, ...spec });
const federate = named('Policy', 'p', { pattern: '^amq.topic$', definition: { 'federation-upstream': 'f' } });

const BARE = { 'src-uri': [URI], 'dest-uri': [URI], 'src-queue': 'from', 'dest-exchange': 'x' };
const toExchange = (spec) => shovel({ destQueue: undefined, destExchange: 'x', ...spec });

const memoryOf = ({ bed }, object) =>
  JSON.parse(bed.cluster.get(object).metadata.annotations[MEMORY_ANNOTATION]);

describe('a Shovel', () => {
  it('sends its settings in kebab case, leaves out unset ones, and trims its URIs', async () => {
    const { converge, read, state } = setUp();
    const spec = { srcConsumerArgs: { 'x-priority': 1 }, srcPrefetchCount: 5, destAddTimestampHeader: true };
    await converge(
      uris(`${URI}, ${URI}\n`),
      shovel({ ...spec, reconnectDelay: 0, destQueueArgs: {}, addForwardHeaders: false }),
    );
    expect(read(SHOVEL).value).toEqual({
      'src-uri': [URI, URI],
      'dest-uri': [URI],
      'src-queue': 'from',
      'dest-queue': 'to',
      'src-consumer-args': { 'x-priority': 1 },
      'src-prefetch-count': 5,
      'dest-add-timestamp-header': true,
    });
    expect(state(shovel())).toBe('Ready');
  });

  it('loses a setting added by hand, and under report keeps URIs changed by hand through an edit', async () => {
    const { bed, broker, read, converge, statusOf } = setUp();
    await converge(uris(), shovel());
    const { value } = read(SHOVEL);
    broker.api('PUT', SHOVEL, { value: { ...value, 'src-predeclared': true } });
    await bed.advance();
    expect(read(SHOVEL).value).toEqual(value);

    await bed.apply(annotated(shovel(), 'drift-policy', 'report'));
    broker.api('PUT', SHOVEL, { value: { ...value, 'src-uri': 'amqp://' } });
    await converge(shovel({ ackMode: 'no-ack' }));
    expect(read(SHOVEL).value).toMatchObject({ 'src-uri': ['amqp://'], 'ack-mode': 'no-ack' });
    expect(statusOf(shovel()).drift).toEqual([{ path: 'spec.uriSecret' }]);
  });

  it('lets the Queue object for one of its ends go first', async () => {
    const { bed, read, state, converge } = setUp();
    await converge(uris(), shovel(), annotated(named('Queue', 'to', { type: 'quorum' }), 'paused', 'true'));
    expect(state(shovel())).toBe('WaitingForDependency: Waiting for queue "to" in vhost "/"');
    await bed.apply(annotated(named('Queue', 'to', { type: 'quorum' }), 'paused', 'false'));
    await bed.advance(5000);
    expect([state(shovel()), read('queues/%2F/to').type]).toEqual(['Ready', 'quorum']);
  });

  it('names the plugin that is missing', async () => {
    const { bed, broker, state } = setUp();
    broker.hasLinkPlugins = false;
    await bed.apply(uris(), shovel());
    expect(state(shovel())).toMatch(/component shovel not found; enable its plugin/);
  });

  it.each(['/', 'shop'])(
    'is Ready once declared in %s of a broker that reports on no links',
    async (vhost) => {
      const { bed, broker, converge } = setUp();
      broker.hasLinkReports = false;
      broker.api('PUT', 'vhosts/shop', {});
      await converge(uris(), shovel({ vhost }), federation({ vhost }));
      for (const link of [shovel(), federation()]) {
        expect(conditionOf(bed.cluster.get(link), 'Ready')).toMatchObject({
          status: 'True',
          message: expect.stringContaining(`the plugin rabbitmq_${link.kind.toLowerCase()}_management`),
        });
      }
    },
  );

  it('is Ready, and names the permission, for an administrator that has none in its vhost', async () => {
    const { bed, broker, converge } = setUp();
    broker.api('PUT', 'users/admin', { tags: 'administrator', password: 'admin-password' });
    const login = secret('rabbitmq', { uri: ADDRESS, username: 'admin', password: 'admin-password' });
    await converge(login, uris(), shovel());
    expect(conditionOf(bed.cluster.get(shovel()), 'Ready')).toMatchObject({
      status: 'True',
      message: expect.stringContaining('no permission in vhost "/"'),
    });
  });

  it('is starting while a login that would be shown it is not', async () => {
    const { bed, state, converge } = setUp();
    bed.intercept = async (request, deliver) =>
      request.path.includes('/api/shovels/') ? { status: 200, headers: {}, body: '[]' } : deliver();
    await converge(uris(), shovel());
    expect(state(shovel())).toMatch(/^LinkStarting/);
  });

  it('says so when its login cannot see the link', async () => {
    const { bed, broker, converge } = setUp();
    broker.api('PUT', 'users/maker', { tags: 'policymaker', password: 'maker-password' });
    broker.api('PUT', 'permissions/%2F/maker', { configure: '', write: '', read: '' });
    await converge(
      secret('rabbitmq', { uri: ADDRESS, username: 'maker', password: 'maker-password' }),
      uris(),
      shovel(),
    );
    expect(conditionOf(bed.cluster.get(shovel()), 'Ready')).toMatchObject({
      status: 'True',
      message: expect.stringContaining('does not show'),
    });
  });
});

describe.each([
  ['Shovel', shovel(), SHOVEL],
  ['Federation', federation(), UPSTREAM],
])('the link of a %s', (_kind, object, at) => {
  it('is not Ready while it fails, and a corrected Secret takes effect at once', async () => {
    const { bed, state, converge } = setUp();
    await converge(uris(WRONG), federate, object);
    expect(state(object)).toMatch(/^LinkFailed: .*(failed to connect to source|ACCESS_REFUSED)/);
    await bed.apply(uris());
    expect(state(object)).toBe('Ready');
  });

  it('never shows the password of a malformed URI', async () => {
    const { bed, state } = setUp();
    await bed.apply(uris('amq://guest:hunter22@broker'), object);
    expect(state(object)).toMatch(/^InvalidSecret/);
    bed.intercept = async (request, deliver) =>
      request.method === 'PUT'
        ? {
            status: 400,
            headers: {},
            body: '{"error":"bad_request","reason":"not a valid URI: {port,\\"hunter\\"}"}',
          }
        : deliver();
    await bed.apply(uris('amqp://guest:hunter/22@broker'));
    expect(state(object)).toBe('Rejected: The broker refused a URI in the Secret as malformed');
    expect(JSON.stringify([bed.logs, bed.cluster.events(object)])).not.toContain('hunter');
  });

  it('is deleted after its Secret', async () => {
    const { bed, read, converge } = setUp();
    await converge(uris(), object);
    await bed.delete(uris(), object);
    expect(read(at)).toBeUndefined();
  });
});

describe('an empty or zero setting on the broker', () => {
  async function addedByHand(object, at, setting) {
    const test = setUp();
    await test.converge(uris(), object);
    const { value } = test.read(at);
    test.broker.api('PUT', at, { value: { ...value, ...setting } });
    test.writes();
    await test.bed.advance();
    return { ...test, value };
  }

  it.each([
    [{ 'dest-exchange-key': '' }, toExchange(), SHOVEL],
    [{ 'dest-exchange': '' }, shovel({ destQueue: undefined }), SHOVEL],
    [{ 'reconnect-delay': 0 }, shovel(), SHOVEL],
    [{ 'src-prefetch-count': 0 }, shovel(), SHOVEL],
    [{ 'dest-add-forward-headers': false }, shovel({ addForwardHeaders: true }), SHOVEL],
    [{ 'message-ttl': 0 }, federation(), UPSTREAM],
    [{ 'reconnect-delay': 0 }, federation(), UPSTREAM],
    [{ exchange: '' }, federation(), UPSTREAM],
  ])('is drift where the broker acts on it: %j', async (setting, object, at) => {
    const { read, reasons, value } = await addedByHand(object, at, setting);
    expect(read(at).value).toEqual(value);
    expect(reasons(object)).toContain('DriftCorrected');
  });

  it.each([
    { 'src-exchange-key': '' },
    { 'dest-exchange-key': '' },
    { 'dest-add-forward-headers': false, 'src-predeclared': false },
    { 'src-queue-args': {}, 'dest-queue-args': [] },
  ])('is none where it does not: %j', async (setting) => {
    const { writes, state } = await addedByHand(shovel(), SHOVEL, setting);
    expect([state(shovel()), ...writes()]).toEqual(['Ready']);
  });

  it('is sent and restored when emptySettings names it, unless the spec gives a value', async () => {
    const { bed, broker, read, converge, writes } = setUp();
    const emptySettings = ['destExchangeKey', 'reconnectDelay', 'srcPredeclared', 'srcPrefetchCount'];
    await converge(uris(), toExchange({ emptySettings, srcPrefetchCount: 5 }));
    broker.api('PUT', SHOVEL, { value: BARE });
    await bed.advance();
    const sent = { 'dest-exchange-key': '', 'reconnect-delay': 0, 'src-predeclared': false };
    expect(read(SHOVEL).value).toEqual({ ...BARE, ...sent, 'src-prefetch-count': 5 });
    writes();
    await bed.advance();
    expect(writes()).toEqual([]);
    await converge(toExchange());
    expect(read(SHOVEL).value).toEqual(BARE);
  });

  it('is not added for a manifest that spells it out, and not removed either', async () => {
    const spelt = toExchange({ destExchangeKey: '', reconnectDelay: 0 });
    const { broker, read, converge, writes, inherit } = setUp();
    broker.api('PUT', SHOVEL, { value: BARE });
    inherit(spelt);
    await converge(uris());
    expect(writes()).toEqual([]);

    broker.api('PUT', SHOVEL, { value: { ...BARE, 'dest-exchange-key': '' } });
    await converge(edited(spelt, { srcPrefetchCount: 10 }));
    expect(read(SHOVEL).value).toEqual({ ...BARE, 'dest-exchange-key': '', 'src-prefetch-count': 10 });
  });

  it('that an earlier release passed over stays, through an edit too, and is mentioned', async () => {
    const test = setUp();
    const { bed, broker, read, converge, writes } = test;
    await converge(uris(), toExchange());
    const value = { ...BARE, 'dest-exchange-key': '', 'reconnect-delay': 0 };
    broker.api('PUT', SHOVEL, { value });
    const annotations = {
      [MEMORY_ANNOTATION]: JSON.stringify({ ...memoryOf(test, shovel()), facts: undefined }),
    };
    writes();
    await converge({ ...toExchange(), metadata: { name: 's', annotations } });
    await bed.advance(120_000);
    expect(writes()).toEqual([]);
    expect(conditionOf(bed.cluster.get(shovel()), 'Ready').message).toContain('"destExchangeKey":""');

    await converge(toExchange({ srcPrefetchCount: 10, reconnectDelay: 3 }));
    expect(read(SHOVEL).value).toEqual({ ...value, 'src-prefetch-count': 10, 'reconnect-delay': 3 });
    await converge(toExchange());
    expect(read(SHOVEL).value).toEqual({ ...BARE, 'dest-exchange-key': '' });
  });
});

describe('a Federation', () => {
  it('leaves an unset reconnect delay to the broker', async () => {
    const { converge, read } = setUp();
    await converge(uris(), federation({ 'prefetch-count': 9, messageTTL: 5, trustUserId: false }));
    expect(read(UPSTREAM).value).toEqual({ uri: [URI], 'prefetch-count': 9, 'message-ttl': 5 });
  });

  it("accepts the topology operator's spelling of unset", async () => {
    const { broker, converge, state, writes } = setUp();
    broker.api('PUT', UPSTREAM, { value: { uri: URI, 'reconnect-delay': 0, 'trust-user-id': false } });
    await converge(uris(), federation());
    expect([state(federation()), ...writes()]).toEqual(['Ready']);
  });
});

describe('a one-shot Shovel', () => {
  const once = shovel({ srcDeleteAfter: 'queue-length' });
  const runs = ({ broker }) =>
    broker.writes.filter(({ method, path }) => method === 'PUT' && path.includes('shovel')).length;

  it.each(['correct', 'report'])('under %s runs once for each version of its settings', async (policy) => {
    const test = setUp();
    const { bed, state, converge } = test;
    await converge(uris(), annotated(once, 'drift-policy', policy));
    await converge(uris(`${URI}?heartbeat=5`), edited(once, { deletionPolicy: 'retain' }));
    test.broker.wipe();
    await bed.advance(120_000);
    expect([runs(test), state(once), ...test.reasons(once)]).toEqual([1, 'Ready']);
    expect(conditionOf(bed.cluster.get(once), 'Ready').message).toMatch(/has finished/);
    await converge(edited(once, { destQueue: 'elsewhere' }));
    await bed.delete(uris());
    expect([runs(test), state(once)]).toEqual([2, 'Ready']);
  });

  it('runs once though calls overlap and repeat', async () => {
    const test = setUp();
    const { cluster, driver } = test.bed;
    cluster.apply(uris());
    cluster.apply(once);
    const call = await driver.prepare(once);
    await Promise.all([driver.send(call), driver.send(call)]);
    await driver.send(call);
    await test.bed.advance();
    expect([runs(test), test.state(once)]).toEqual([1, 'Ready']);
  });

  it('stalls rather than run again when the answer was lost', async () => {
    const test = setUp();
    test.bed.intercept = async (request, deliver) => {
      const reply = await deliver();
      if (request.method === 'PUT') throw new NoAnswer('broke off the connection');
      return reply;
    };
    await test.bed.apply(uris(), once);
    await test.bed.advance(120_000);
    expect(runs(test)).toBe(1);
    expect(test.state(once)).toMatch(/^OutcomeUnknown: .*apply it again/);
  });

  it('that the topology operator ran is not run again, even if the takeover starts in an outage', async () => {
    const test = setUp();
    test.inherit(once);
    test.broker.isDown = true;
    await test.bed.apply(uris());
    test.broker.isDown = false;
    await test.bed.advance();
    expect([runs(test), test.state(once)]).toEqual([0, 'Ready']);
  });

  it('sends a count as a number, and is left to finish when its Secret changes', async () => {
    const test = setUp();
    await test.converge(uris(), shovel({ srcDeleteAfter: '1' }));
    expect(test.read(SHOVEL).value['src-delete-after']).toBe(1);
    await test.converge(uris(`${URI}?heartbeat=5`));
    expect(test.state(once)).toMatch(/^Conflict: .*left to finish/);
    test.publish('from');
    await test.bed.advance();
    expect([runs(test), test.state(once)]).toEqual([1, 'Ready']);
  });

  it('with a count of zero moves nothing, and ends', async () => {
    const test = setUp();
    test.broker.api('PUT', 'queues/%2F/from', { durable: true });
    test.publish('from');
    await test.converge(uris(), shovel({ srcDeleteAfter: '0' }));
    await test.bed.advance();
    expect([runs(test), test.read(SHOVEL), test.read('queues/%2F/from').messages]).toEqual([1, undefined, 1]);
  });

  it.each([
    [
      { srcDeleteAfter: 'queue-length', destExchangeKey: '', reconnectDelay: 0, destQueueArgs: {} },
      '289c59c740a4b28f',
    ],
    [{ srcDeleteAfter: '0' }, 'f793ebf03fe5201e'],
    [{ deleteAfter: '5', srcDeleteAfter: '', ackMode: 'on-publish' }, '8f537a0ac924397c'],
  ])('with %j keeps the digest that released versions stored', async (spec, digest) => {
    const test = setUp();
    await test.converge(uris(), shovel(spec));
    expect(memoryOf(test, once).claims.run.subject).toBe(digest);
  });

  it('that cannot connect takes a corrected Secret', async () => {
    const test = setUp();
    await test.converge(uris(WRONG), once);
    await test.converge(uris());
    await test.bed.advance();
    expect([runs(test), test.state(once), test.read(SHOVEL)]).toEqual([2, 'Ready', undefined]);
  });
});

describe('a SchemaReplication', () => {
  const AT = 'global-parameters/schema_definition_sync_upstream';
  const replication = (spec) =>
    manifest('SchemaReplication', 'r', { upstreamSecret: { name: 'primary' }, ...spec });
  const LOGIN = { username: 'copier', password: 'copy-password' };

  it("prefers its own endpoints to the Secret's, and follows a rotation", async () => {
    const { bed, read } = setUp();
    await bed.apply(secret('primary', { ...LOGIN, endpoints: 'a:5672, b:5672' }), replication());
    expect(read(AT).value).toEqual({ ...LOGIN, endpoints: ['a:5672', 'b:5672'] });
    await bed.apply(replication({ endpoints: 'c:5672' }));
    await bed.apply(secret('primary', { ...LOGIN, password: 'rotated' }));
    expect(read(AT).value).toEqual({ ...LOGIN, password: 'rotated', endpoints: ['c:5672'] });
    await bed.delete(replication());
    expect(read(AT)).toBeUndefined();
  });

  it.each([
    [{}, /spec.endpoints is required/],
    [{ upstreamSecret: undefined }, /spec.upstreamSecret or/],
    [{ secretBackend: { vault: { secretPath: 'a' } } }, /Vault needs both/],
  ])('with %j says what is missing', async (spec, expected) => {
    const { bed, state } = setUp();
    await bed.apply(secret('primary', LOGIN), replication(spec));
    expect(state(replication())).toMatch(expected);
  });
});

it.each([
  ['federation: x -> rabbit@vm:down:x', /none">>}\. .*undo the change.*delete it there/],
  ['orders', /none">>}$/],
])("a Federation that fails on the arguments of the queue '%s' says what helps", async (queue, expected) => {
  const { bed, state, converge } = setUp();
  const error = `{server_initiated_close,406, <<"PRECONDITION_FAILED - inequivalent arg 'x-message-ttl' for queue '${queue}' in vhost 'up': received the value '3600000' of type 'long' but current is none">>}`;
  const body = JSON.stringify([{ upstream: 'f', exchange: 'x', status: 'shutdown', error }]);
  bed.intercept = async (request, deliver) =>
    request.path.includes('/api/federation-links/') ? { status: 200, headers: {}, body } : deliver();
  await converge(uris(), federation({ resourceCleanupMode: 'never', messageTTL: 3_600_000 }));
  expect(state(federation())).toMatch(expected);
});
