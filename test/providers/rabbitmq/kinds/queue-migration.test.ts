import { describe, expect, it } from 'vitest';
import { NoAnswer, TIMED_OUT } from '../../../../src/io/http/transport.ts';
import { rabbitmq } from '../../../../src/providers/rabbitmq/index.ts';
import { isMigrationPart, partsOf } from '../../../../src/providers/rabbitmq/kinds/queue-migration/parts.ts';
import { importing, plan } from '../../../commands/support.ts';
import { edited, named } from '../manifests.ts';
import { namespace } from '../setup.ts';
import { HOLDING, ROUTE, setUpQueue } from './migrating.ts';

const READY = /^Ready$/;
const PROVING_OLD = /Making sure that queue "orders" stays/;
const PROVING_HOLDING = /Making sure that queue "orders.hawser-migration" stays/;
const QUIET = { isPublishing: false };

const policy = (definition, pattern = '.*', to = 'queues') => ({ pattern, definition, 'apply-to': to });
const shovel = (ends) => ({ value: { 'src-uri': 'amqp://', 'dest-uri': 'amqp://', ...ends } });

describe('an edit under updateStrategy: Migrate', () => {
  it.each([
    ['classic to quorum', {}, { type: 'quorum' }],
    ['quorum to classic', { type: 'quorum' }, { type: 'classic' }],
    ['an argument', {}, { arguments: { 'x-max-length-bytes': 9007199254740993n } }],
    ['an argument, with the type left open', { type: '' }, { arguments: { 'x-max-priority': 5 } }],
  ])('keeps every message and binding: %s', async (_, before, after) => {
    const site = await setUpQueue(before);
    site.broker.shovelRate = 5;
    await site.migrate(after);
    expect(site.state(site.queue)).toMatch(/^Migrating: Moving .* in queue "orders.hawser-migration"$/);
    await site.untilState(READY);
    site.expectWhole(after);
    expect(site.publisher.refused()).toBe(0);
    expect(site.reasons(site.queue).filter((reason) => reason.startsWith('Migration'))).toEqual([
      'MigrationStarted',
      'MigrationFinished',
    ]);
    expect(site.statusOf(site.queue)).not.toHaveProperty('holdingQueue');
    expect(site.reasons(ROUTE)).not.toContain('DriftCorrected');
    site.writes();
    await site.bed.advance();
    expect([site.writes(), site.state(ROUTE)]).toEqual([[], 'Ready']);
  });

  it('tells how many messages it has moved', async () => {
    const site = await setUpQueue();
    await site.migrate();
    await site.untilState(READY, QUIET);
    const finished = site.bed.cluster.events(site.queue).find(({ reason }) => reason === 'MigrationFinished');
    expect(finished.message).toContain('20 messages');
  });

  it.each(['report', 'block'])('is carried out under the drift policy %s', async (value) => {
    const site = await setUpQueue({}, { metadata: { annotations: { 'hawser.dev/drift-policy': value } } });
    await site.migrate();
    await site.untilState(READY);
    site.expectWhole({ type: 'quorum' });
  });

  it('works without statistics, and on RabbitMQ 3.13', async () => {
    const site = await setUpQueue({ type: 'quorum' });
    Object.assign(site.broker, { hasCollector: false, version: '3.13.7' });
    await site.migrate({ type: 'classic' });
    await site.untilState(READY);
    site.expectWhole({ type: 'classic' });
    expect(site.broker.writes.map(({ body }) => body).join()).not.toMatch(/predeclared|delivery-limit/);
  });

  it('moves the bindings only once the backlog is small, which keeps the order', async () => {
    const site = await setUpQueue({}, { count: 1500 });
    site.broker.shovelRate = 100;
    await site.migrate();
    await site.bed.advance(2000);
    expect(site.read('queues/%2F/orders/bindings').map(({ source }) => source)).toContain('amq.direct');
    await site.untilState(READY);
    site.expectWhole({ type: 'quorum' });
  });

  it('keeps a policy for all queues from the holding queue, and passes on the dead-letter exchange', async () => {
    const site = await setUpQueue({ arguments: { 'x-dead-letter-exchange': 'amq.fanout' } });
    site.broker.api('PUT', 'policies/%2F/all', policy({ 'max-length': 1, expires: 1000 }, 'hawser'));
    await site.migrate();
    expect(site.read(`queues/%2F/${HOLDING}`).arguments['x-dead-letter-exchange']).toBe('amq.fanout');
    await site.untilState(READY);
    expect(site.publisher.missingFrom('orders')).toEqual([]);
  });

  it('is undone by a revert that takes the opt-in away too', async () => {
    const site = await setUpQueue();
    await site.migrate();
    await site.untilState(READY);
    await site.bed.apply(site.queue);
    await site.untilState(READY);
    site.expectWhole({ type: 'classic' });
    expect(site.bed.cluster.get(site.queue).metadata.annotations ?? {}).toEqual({});
  });

  it('is listed by plan, with the number of messages and what would hold it', async () => {
    const { bed, broker, queue } = await setUpQueue();
    broker.attach('/', 'orders', { consumers: 1 });
    await bed.advance(6000);
    const [entry] = (await plan(bed, [edited(queue, { type: 'quorum', updateStrategy: 'Migrate' })])).objects;
    expect(entry.steps).toContain('move 20 messages and 2 bindings from queue "orders" to it');
    expect(entry).toMatchObject({ reason: 'MigrationHeld', message: expect.stringContaining('consumers') });
  });

  it('gives its parts names that fit, whatever the name of the queue', () => {
    const names = ['a', 'ü'.repeat(127), `${'ü'.repeat(126)}x`].flatMap((name) =>
      Object.values(partsOf(name)),
    );
    expect(new Set(names).size).toBe(12);
    expect(names.filter((name) => Buffer.byteLength(name) > 255 || !isMigrationPart(name))).toEqual([]);
  });
});

describe('a migration does not begin', () => {
  const byName = { 'dead-letter-exchange': '', 'dead-letter-routing-key': 'orders' };
  const byHand = (at, body) => [
    (broker) => broker.api('PUT', at, body),
    (broker) => broker.api('DELETE', at),
  ];
  const consumers = (count) => (broker) => broker.attach('/', 'orders', { consumers: count });
  const alarm = (hasAlarm) => (broker) => Object.assign(broker.nodes.get(2), { hasAlarm });

  it.each([
    ['it has consumers', consumers(1), consumers(0)],
    [
      'shovel "in" delivers',
      ...byHand('parameters/shovel/%2F/in', shovel({ 'src-queue': 'bystander', 'dest-queue': 'orders' })),
    ],
    ['policy "dead" dead-letters', ...byHand('policies/%2F/dead', policy(byName, '^none$'))],
    [
      'queue "retry" dead-letters',
      ...byHand('queues/%2F/retry', {
        arguments: { 'x-dead-letter-exchange': '', 'x-dead-letter-routing-key': 'orders' },
      }),
    ],
    [
      'max-length of 5, and there are 20 messages',
      ...byHand('policies/%2F/cap', policy({ 'max-length': 5 }, '^orders$', 'quorum_queues')),
    ],
    [
      'max-length-bytes of 9, and there are 20 messages of 30 bytes',
      ...byHand('policies/%2F/cap', policy({ 'max-length-bytes': 9 }, '^orders$', 'quorum_queues')),
    ],
    [
      'message-ttl of 60000',
      ...byHand('operator-policies/%2F/cap', policy({ 'message-ttl': 60_000 }, '^o', 'quorum_queues')),
    ],
    ['alarm', alarm(true), alarm(false)],
    [
      'a node of the broker is not running',
      (broker) => broker.nodes.kill(3),
      (broker) => broker.nodes.heal(),
    ],
  ])('while: %s', async (cause, hinder, relent) => {
    const site = await setUpQueue();
    hinder(site.broker);
    await site.bed.advance(6000);
    await site.migrate();
    await site.bed.advance();
    expect(site.state(site.queue)).toMatch(new RegExp(`^MigrationHeld: .*${cause}`));
    expect(site.writes()).toEqual([]);
    relent(site.broker);
    await site.untilState(READY);
    site.expectWhole({ type: 'quorum' });
  });

  it('from a quorum queue whose messages could not survive an interrupted shovel', async () => {
    const site = await setUpQueue({ type: 'quorum', arguments: { 'x-delivery-limit': 1 } });
    await site.migrate({ arguments: {} });
    expect([site.state(site.queue), site.writes()]).toEqual([
      expect.stringMatching(/^MigrationHeld: .*delivery limit of 1/),
      [],
    ]);
  });

  const bind = (source, body) => (site) => {
    site.broker.api('PUT', 'exchanges/%2F/lottery', { type: 'x-local-random' });
    site.broker.api('POST', `bindings/%2F/e/${source}/q/orders`, body);
  };
  it.each([
    ['stream', {}, { type: 'stream' }],
    ['stream', { type: 'stream' }, { type: 'quorum' }],
    ['auto-delete', { autoDelete: true }, { arguments: { a: 1 } }],
    ["invalid arg 'x-max-priority'", { arguments: { 'x-max-priority': 5 } }, { type: 'quorum' }],
    ['enable its plugin', {}, undefined, (site) => (site.broker.hasLinkPlugins = false)],
    [
      'may not bind to exchange "amq.headers"',
      {},
      undefined,
      ({ broker }) =>
        broker.api('PUT', 'permissions/%2F/guest', { configure: '.*', write: '.*', read: '^orders|direct' }),
    ],
    ['x-local-random', {}, undefined, bind('lottery', {})],
    ['cannot write', {}, undefined, bind('amq.match', { arguments: { present: 'undefined' } })],
    [
      'Queue default/twin names it with other',
      {},
      undefined,
      (site) => site.bed.apply(named('Queue', 'twin', { name: 'orders', type: 'classic' })),
    ],
  ])('and stalls: %s', async (cause, before, after, prepare = (_site) => {}) => {
    const site = await setUpQueue(before);
    await prepare(site);
    await site.migrate(after);
    await site.bed.advance(300_000);
    expect(site.state(site.queue)).toMatch(new RegExp(`^CannotMigrate: .*${cause}`));
    const writes = site.writes();
    expect(writes.filter((write) => !write.endsWith('.trial'))).toEqual([]);
    expect(writes.length).toBeLessThan(20);
    expect(site.read('queues/%2F').map(({ name }) => name)).toEqual(['orders', 'bystander']);
    expect(site.reasons(site.queue)).not.toContain('MigrationStarted');
  });

  it.each([
    ['with the opt-in', { updateStrategy: 'Migrate' }, {}],
    ['after another edit, without it', {}, { deleteIfEmpty: true }],
    ['as the opt-in is taken away', { updateStrategy: 'Migrate' }, { updateStrategy: undefined }],
  ])('for drift, %s', async (_, spec, edit) => {
    const { bed, broker, queue, state, writes } = await setUpQueue(spec);
    broker.api('DELETE', 'queues/%2F/orders');
    broker.api('PUT', 'queues/%2F/orders', { durable: true, arguments: { 'x-queue-type': 'quorum' } });
    await bed.advance();
    await bed.apply(edited(queue, edit));
    await bed.advance();
    expect(state(queue)).toMatch(/^Conflict: /);
    expect(writes().filter((write) => write.includes('queues'))).toEqual([]);
  });
});

it('a migration that the broker refused is tried again at once on request', async () => {
  const site = await setUpQueue();
  site.broker.hasLinkPlugins = false;
  await site.migrate();
  await site.untilState(/^CannotMigrate: .*tries again every two minutes/);
  site.broker.hasLinkPlugins = true;
  site.annotate('reconcile-requested-at', 'now');
  await site.bed.advance(10_000);
  expect(site.reasons(site.queue)).toContain('MigrationStarted');
});

describe('in mid-migration', () => {
  async function setUpAt(pattern, spec, change) {
    const site = await setUpQueue(spec);
    await site.migrate(change);
    await site.untilState(pattern);
    return site;
  }

  it('a publisher that names the queue holds it until it stops', async () => {
    const site = await setUpAt(PROVING_OLD, { type: 'quorum' }, { type: 'classic' });
    for (let second = 0; second < 200; second += 2) {
      site.publish('orders');
      await site.bed.advance(2000);
    }
    expect(site.state(site.queue)).toMatch(/^MigrationHeld: .*by name/);
    await site.untilState(READY);
    site.expectWhole({ type: 'classic' });
    expect(site.broker.messages('/', 'orders').filter(({ payload }) => payload === 'hello')).toHaveLength(
      100,
    );
  });

  it('a consumer that comes back holds it', async () => {
    const site = await setUpAt(PROVING_OLD);
    site.broker.attach('/', 'orders', { consumers: 1 });
    await site.bed.advance();
    expect(site.state(site.queue)).toMatch(/^MigrationHeld: .*has consumers/);
    site.broker.attach('/', 'orders', { consumers: 0 });
    await site.untilState(READY);
    site.expectWhole({ type: 'quorum' });
  });

  it('a consumer that keeps a message from the shovel is named as the cause', async () => {
    const site = await setUpQueue();
    site.broker.shovelRate = 2;
    await site.migrate();
    await site.untilState(/Moving the/);
    site.broker.attach('/', 'orders', { consumers: 1, unacknowledged: 1 });
    for (const time of [20_000, 180_000]) {
      await site.bed.advance(time);
      expect(site.state(site.queue)).toMatch(/^MigrationHeld: .*has consumers/);
    }
    site.broker.attach('/', 'orders', { consumers: 0, unacknowledged: 0 });
    await site.untilState(READY);
    site.expectWhole({ type: 'quorum' });
  });

  it('a binding that is made by hand is kept', async () => {
    const site = await setUpAt(PROVING_OLD);
    site.broker.api('POST', 'bindings/%2F/e/amq.topic/q/orders', { routing_key: 'late' });
    await site.untilState(READY);
    expect(site.read('bindings/%2F/e/amq.topic/q/orders')).toHaveLength(1);
  });

  it('a Binding waits, and one that is deleted is not brought back', async () => {
    const site = await setUpAt(PROVING_OLD);
    await site.bed.sync(ROUTE);
    expect(site.state(ROUTE)).toBe(
      'WaitingForDependency: Waiting for the migration of queue "orders" to end',
    );
    await site.bed.delete(ROUTE);
    expect(site.state(ROUTE)).not.toBe('Gone');
    await site.until(() => site.state(ROUTE) === 'Gone');
    expect(site.read('bindings/%2F/e/amq.direct/q/orders')).toEqual([]);
  });

  it('a revert brings the messages back to the old queue', async () => {
    const site = await setUpAt(PROVING_OLD);
    await site.bed.apply(site.queue);
    await site.untilState(READY);
    site.expectWhole({ type: 'classic' });
    expect(site.writes().filter((write) => /^DELETE queues\/%2F\/orders(\?|$)/.test(write))).toEqual([]);
  });

  it.each([
    ['where the queue is declared anew', PROVING_OLD, 1],
    ['afterwards', PROVING_HOLDING, 2],
  ])('an edit takes effect %s', async (_, moment, declarations) => {
    const site = await setUpAt(moment);
    const next = { type: 'quorum', arguments: { 'x-max-length': 5000 } };
    await site.migrate(next);
    await site.untilState(READY);
    site.expectWhole(next);
    expect(site.writes().filter((write) => write === 'PUT queues/%2F/orders')).toHaveLength(declarations);
  });

  it('an edit that the broker refuses stalls only once the messages are back', async () => {
    const site = await setUpAt(PROVING_OLD);
    await site.migrate({ type: 'quorum', arguments: { 'x-max-priority': 5 } });
    await site.untilState(/^CannotMigrate/);
    site.expectWhole({ type: 'quorum' });
  });

  it('a limit that the messages have outgrown holds it, until an edit raises that', async () => {
    const site = await setUpAt(
      /^MigrationHeld: .*max-length of 25/,
      {},
      { arguments: { 'x-max-length': 25 } },
    );
    await site.migrate({ arguments: { 'x-max-length': 2500 } });
    await site.untilState(READY);
    site.expectWhole({ arguments: { 'x-max-length': 2500 } });
  });

  it('an overflow setting that a quorum queue does not heed drops nothing', async () => {
    const site = await setUpQueue();
    const cap = (length) => policy({ 'max-length': length, overflow: 'reject-publish-dlx' }, '^orders$');
    site.broker.api('PUT', 'policies/%2F/cap', cap(25));
    await site.migrate();
    await site.untilState(/^Ready$|^MigrationHeld/);
    expect(site.publisher.missingFrom('orders', HOLDING)).toEqual([]);
    expect(site.state(site.queue)).toMatch(/max-length of 25/);
    site.broker.api('PUT', 'policies/%2F/cap', cap(2500));
    await site.untilState(READY);
    expect(site.publisher.missingFrom('orders')).toEqual([]);
  });

  it('a time to live that an empty queue was given does not hold what was published since', async () => {
    const site = await setUpQueue({}, { count: 0 });
    await site.migrate({ arguments: { 'x-message-ttl': 600_000 } });
    await site.untilState(READY);
    site.expectWhole({ arguments: { 'x-message-ttl': 600_000 } });
  });

  it('an operator policy that limits the holding queue holds it before a message moves', async () => {
    const site = await setUpQueue();
    site.broker.api('PUT', 'operator-policies/%2F/cap', policy({ 'max-length': 5 }, 'hawser'));
    await site.migrate();
    expect(site.state(site.queue)).toMatch(/^MigrationHeld: .*operator policy .* max-length of 5/);
    expect(site.publisher.missingFrom('orders')).toEqual([]);
  });

  it("an operator policy's cap on all quorum queues does not hold messages that fit under it", async () => {
    const site = await setUpQueue();
    const cap = policy({ 'max-length-bytes': 2 ** 30 }, '.*', 'quorum_queues');
    site.broker.api('PUT', 'operator-policies/%2F/cap', cap);
    site.broker.shovelRate = 5;
    await site.migrate();
    await site.untilState(READY);
    site.expectWhole({ type: 'quorum' });
    expect(site.reasons(site.queue)).not.toContain('NotTheManagementApi');
  });

  it('a cap that the new queue would not have holds it, although the messages fit', async () => {
    const site = await setUpQueue();
    site.broker.api('PUT', 'operator-policies/%2F/cap', policy({ 'max-length': 1000 }, 'hawser'));
    await site.migrate();
    await site.bed.advance();
    expect(site.state(site.queue)).toMatch(/^MigrationHeld: .*operator policy .* max-length of 1000/);
  });

  it('waits for the size of the messages where the broker has not measured it', async () => {
    const site = await setUpQueue();
    site.broker.hasCollector = false;
    await site.migrate({ arguments: { 'x-max-length-bytes': 2 ** 30 } });
    expect(site.state(site.queue)).toMatch(/^MigrationHeld: .*max-length-bytes of 1073741824/);
  });

  it('a shovel whose destination is unbound loses nothing, even while Hawser is away', async () => {
    const site = await setUpQueue();
    site.broker.shovelRate = 2;
    await site.migrate();
    site.broker.api('DELETE', `bindings/%2F/e/${HOLDING}.out/q/${HOLDING}/~`);
    site.bed.clock.advance(60_000);
    await site.untilState(READY);
    site.expectWhole({ type: 'quorum' });
  });

  it('a shovel that keeps dying is given up before it has used up the deliveries of a quorum queue', async () => {
    const site = await setUpQueue({ type: 'quorum' });
    site.broker.shovelsFail = true;
    await site.migrate({ type: 'classic' });
    await site.untilState(/^MigrationHeld: .*shovel keeps failing/, QUIET);
    site.broker.shovelsFail = false;
    site.annotate('reconcile-requested-at', 'now');
    await site.untilState(READY);
    site.expectWhole({ type: 'classic' });
  });

  it('a holding queue that someone deletes is reported', async () => {
    const site = await setUpAt(PROVING_OLD);
    site.broker.api('DELETE', `queues/%2F/${HOLDING}`);
    await site.untilState(READY);
    expect(site.reasons(site.queue)).toContain('HoldingQueueLost');
  });

  it('a deletion of the old queue that arrives late does not hit the new one', async () => {
    const site = await setUpAt(PROVING_OLD, { type: 'quorum' }, { type: 'classic' });
    let late;
    site.bed.intercept = (request, deliver) => {
      if (late || request.method !== 'DELETE' || !request.path.endsWith('/orders')) return deliver();
      late = deliver;
      throw new NoAnswer(TIMED_OUT, { timedOut: true });
    };
    await site.until(() => late);
    await site.bed.advance(25_000);
    await late();
    await site.untilState(READY);
    site.expectWhole({ type: 'classic' });
  });

  it('a pause stops it, and the status says where the messages are', async () => {
    const site = await setUpAt(PROVING_OLD);
    site.annotate('paused', 'true');
    site.writes();
    await site.bed.advance();
    expect([site.writes(), site.statusOf(site.queue).holdingQueue]).toEqual([[], HOLDING]);
    site.annotate('paused', null);
    await site.untilState(READY);
    site.expectWhole({ type: 'quorum' });
  });

  it.each([
    ['guarded', PROVING_OLD],
    ['guarded', PROVING_HOLDING],
    ['retain', PROVING_OLD],
  ])('a deletion under %s first brings the messages back', async (value, moment) => {
    const site = await setUpAt(moment);
    site.annotate('deletion-policy', value);
    await site.bed.delete(site.queue);
    await site.untilState(/^Gone|^DeletionHeld/);
    site.expectWhole({});
    expect(site.reasons(site.queue)).toContain('MigrationFinished');
  });

  it.each([
    [
      'under retain',
      (site) => [site.annotate('deletion-policy', 'retain'), site.bed.cluster.delete(site.queue)],
    ],
    [
      'in a namespace that ends',
      ({ bed }) => [bed.cluster.apply(namespace('default')), bed.cluster.delete(namespace('default'))],
    ],
  ])('a deletion %s tries for two minutes, and then names the holding queue', async (_, remove) => {
    const site = await setUpAt(PROVING_OLD);
    const warnings = [];
    site.bed.intercept = (request, deliver) => {
      if (request.body?.includes('MigrationAbandoned')) warnings.push(request.body);
      return deliver();
    };
    site.broker.isDown = true;
    remove(site);
    await site.bed.advance(110_000);
    expect(site.state(site.queue)).not.toBe('Gone');
    await site.bed.advance(50_000);
    expect([site.state(site.queue), warnings]).toEqual(['Gone', [expect.stringContaining(HOLDING)]]);
    expect(site.publisher.missingFrom(HOLDING)).toEqual([]);
  });

  it('an object that is applied again takes up what its predecessor left', async () => {
    const site = await setUpAt(PROVING_OLD, { arguments: { 'x-message-ttl': 3_600_000 } });
    site.annotate('deletion-policy', 'retain');
    site.annotate('paused', 'true');
    await site.bed.delete(site.queue);
    expect(site.state(site.queue)).toBe('Gone');
    await site.migrate({});
    await site.untilState(READY);
    site.expectWhole({ type: 'classic' });
  });

  it('a vhost that is deleted ends it', async () => {
    const site = await setUpAt(PROVING_OLD);
    site.broker.api('DELETE', 'vhosts/%2F');
    await site.bed.delete(site.queue);
    await site.untilState(/^Gone$/, QUIET);
    expect(site.read('vhosts')).toEqual([]);
  });

  it.each([/^Migrating: Moving/, PROVING_OLD])('an import has none of its parts: %s', async (moment) => {
    const site = await setUpQueue();
    site.broker.shovelRate = 5;
    await site.migrate();
    await site.untilState(moment);
    const { manifests, notes } = await importing(site.bed, {
      flags: { 'connection-secret': 'rabbitmq' },
      values: [site.read('definitions')],
      includeSecrets: true,
    });
    expect(JSON.stringify(manifests)).not.toContain('hawser-migration');
    expect(notes[0]).toMatch(/^Left out the queue "orders.hawser-migration" .* import again/);
    expect(notes.join()).not.toMatch(/migration\.(out|back)|policy/);
  });

  it('hand-back refuses', async () => {
    const { bed, queue } = await setUpAt(PROVING_OLD);
    await expect(
      bed.run(rabbitmq.predecessor.handBack(bed.cluster.get(queue), bed.settings)),
    ).rejects.toThrow('is being migrated');
  });
});

describe.each([
  ['with statistics', true],
  ['without', false],
])('on RabbitMQ 3.13, which tells of policies only among its statistics, %s', (_, hasCollector) => {
  async function setUpOld(spec) {
    const site = await setUpQueue(spec);
    Object.assign(site.broker, { version: '3.13.7', hasCollector });
    return site;
  }

  it('a limit that a policy sets in mid-migration drops nothing', async () => {
    const site = await setUpOld();
    await site.migrate();
    await site.untilState(PROVING_OLD);
    site.broker.api('PUT', 'policies/%2F/cap', policy({ 'max-length': 5 }, '^orders$', 'quorum_queues'));
    await site.untilState(/^Ready$|^MigrationHeld: .*max-length of 5/);
    expect(site.publisher.missingFrom('orders', HOLDING)).toEqual([]);
  });

  it('an operator policy for the holding queue drops nothing', async () => {
    const site = await setUpOld();
    site.broker.api('PUT', 'operator-policies/%2F/cap', policy({ 'max-length': 5 }, 'hawser'));
    await site.migrate();
    await site.untilState(/^Ready$|^MigrationHeld: .*operator policy/);
    expect(site.publisher.missingFrom('orders')).toEqual([]);
  });

  it("the holding queue gets the dead-letter exchange of the queue's policy", async () => {
    const site = await setUpOld();
    site.broker.api('PUT', 'policies/%2F/dead', policy({ 'dead-letter-exchange': 'amq.fanout' }));
    await site.migrate();
    await site.untilState(PROVING_OLD);
    expect(site.read(`queues/%2F/${HOLDING}`).arguments['x-dead-letter-exchange']).toBe('amq.fanout');
  });

  it('a policy whose pattern only the broker can judge is never taken for none', async () => {
    const site = await setUpOld();
    site.broker.api('PUT', 'policies/%2F/cap', policy({ 'max-length': 5 }, '^(?!amq)', 'quorum_queues'));
    await site.migrate();
    await site.untilState(/^Ready$|^MigrationHeld/);
    expect(site.publisher.missingFrom('orders', HOLDING)).toEqual([]);
  });

  it('doctor names the classic queues that a mirroring policy applies to', async () => {
    const { bed, broker } = await setUpOld({ type: 'quorum' });
    broker.api('PUT', 'policies/%2F/ha', policy({ 'ha-mode': 'all' }));
    expect(await bed.run(rabbitmq.predecessor.examine(bed.settings))).toEqual([
      expect.objectContaining({
        code: 'MirroredQueue',
        message: expect.stringMatching(/: queue "bystander" in vhost "\/" at broker:15672$/),
        remedy: expect.stringContaining('docs/guides/move-a-queue.md'),
      }),
    ]);
  });
});
