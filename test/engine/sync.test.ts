import { describe, expect, it } from 'vitest';
import { jsonReply } from '../../src/sandbox/simulator.ts';
import { anOrder, aWidget, PASSWORD, setUp, STORE } from './widgets.ts';

const one = aWidget();

describe('a new object', () => {
  it('is created with no event and no request of our own, and then costs nothing at rest', async () => {
    const { bed, store, status } = setUp();
    await bed.apply(aWidget({ settings: { size: 1 } }));
    expect(status(one)).toMatchObject({
      observedGeneration: 1,
      conditions: [
        { type: 'Ready', status: 'True', observedGeneration: 1 },
        { type: 'Drifted', status: 'False', reason: 'NoDriftDetected' },
      ],
    });

    const said = () => bed.logs.filter(({ level }) => level !== 'debug');
    const [version, logs] = [bed.cluster.version, said()];
    await bed.advance(600_000);
    expect(store.reads).toBeGreaterThan(10);
    expect(store.writes).toEqual(['PUT /widgets/w']);
    expect(bed.api.requests).toEqual([]);
    expect([bed.cluster.version, said()]).toEqual([version, logs]);
  });

  it('keeps a 64-bit integer exact, and sees a difference in its last digit', async () => {
    const { bed, store, status } = setUp();
    await bed.apply(aWidget({ settings: { size: 9007199254740993n } }, { 'drift-policy': 'report' }));
    expect(store.widgets.get('w').settings.size).toBe(9007199254740993n);
    store.widgets.get('w').settings.size = 9007199254740992n;
    await bed.advance();
    expect(status(one).drift).toEqual([
      { path: 'spec.settings.size', desired: '9007199254740993', observed: '9007199254740992' },
    ]);
  });

  it.each([
    [{ name: 5 }, 'spec.name must be string'],
    [{ name: undefined }, 'spec.name is required'],
    [{ shape: 'oval' }, 'spec.shape must be one of round, square'],
    [{ notes: ['a', 1] }, 'spec.notes[1] must be string'],
    [{ colour: 'red' }, 'spec.colour is not a known field'],
    [{ name: 'root' }, 'spec.name: root is reserved'],
  ])('stalls on %o and names the field', async (spec, message) => {
    const { bed, store, condition } = setUp();
    await bed.apply(aWidget(spec));
    expect(condition(one, 'Stalled')).toMatchObject({ reason: 'InvalidSpec', message });
    expect(store.reads).toBe(0);
  });
});

describe('annotations', () => {
  it.each([
    [{ 'deletion-policy': 'retian' }, 'the choices are guarded, delete, retain'],
    [{ 'deletion-polcy': 'retain' }, 'the choices are drift-policy, deletion-policy'],
    [{ 'drift-policy': 'signal' }, 'the choices are correct, report, block'],
    [{ paused: 'yes' }, 'the choices are true, false'],
    [{ interval: '5' }, 'such as 90s or 5m'],
    [{ interval: '1ms' }, '1s or more'],
  ])('%o stalls the object', async (annotations, choices) => {
    const { bed, store, condition } = setUp();
    await bed.apply(aWidget({}, annotations));
    expect(condition(one, 'Stalled').message).toContain(choices);
    expect(store.writes).toEqual([]);
  });

  it('paused stops every upstream call, and an edit made meanwhile is not called ready', async () => {
    const { bed, store, condition, annotate } = setUp();
    await bed.apply(one);
    annotate(one, { paused: 'true' });
    const reads = store.reads;
    await bed.advance(300_000);
    expect([condition(one, 'Paused').status, condition(one, 'Ready').status]).toEqual(['True', 'True']);
    await bed.apply(aWidget({ settings: { size: 2 } }));
    expect(condition(one, 'Ready')).toMatchObject({ status: 'False', reason: 'Paused' });
    expect(store.reads).toBe(reads);

    annotate(one, { paused: null });
    await bed.settle();
    expect(condition(one, 'Paused')).toBeUndefined();
    expect(store.widgets.get('w').settings).toEqual({ size: 2 });
  });

  it.each([
    ['10s', 60, 67],
    ['5m', 2, 2],
  ])('an interval of %s sets the pace, whatever the period of the net', async (interval, least, most) => {
    const { bed, store } = setUp();
    await bed.apply(aWidget({}, { interval }));
    store.reads = 0;
    await bed.advance(600_000);
    expect(store.reads).toBeGreaterThanOrEqual(least);
    expect(store.reads).toBeLessThanOrEqual(most);
  });

  it('reconcile-requested-at checks at once and is echoed', async () => {
    const { bed, store, status, annotate } = setUp();
    await bed.apply(aWidget({}, { interval: '1h' }));
    store.widgets.clear();
    annotate(one, { 'reconcile-requested-at': 'now' });
    await bed.settle();
    expect(store.widgets.has('w')).toBe(true);
    expect(status(one).lastHandledReconcileAt).toBe('now');
  });
});

describe('an upstream that fails', () => {
  it.each([
    ['a 500', () => jsonReply(500, { error: 'oops' })],
    ["a proxy's 404 page", () => ({ status: 404, body: '<html>Not found</html>' })],
    ['a page in place of a success', () => ({ status: 200, body: '<html>Sign in</html>' })],
  ])('with %s is never read as absent, and is said once', async (_, reply) => {
    const { bed, store, condition } = setUp();
    await bed.apply(one);
    store.override = reply;
    await bed.advance(600_000);
    expect(condition(one, 'Ready').status).toBe('False');
    expect(condition(one, 'Reconciling').status).toBe('True');
    expect(bed.cluster.events(one)).toMatchObject([{ type: 'Warning' }]);
    expect(store.writes).toHaveLength(1);

    store.override = () => undefined;
    await bed.advance(30_000);
    expect([condition(one, 'Ready').status, condition(one, 'Reconciling')]).toEqual(['True', undefined]);
  });

  it('cannot make us repeat a secret, however it spells it', async () => {
    const { bed, store, condition } = setUp();
    const spellings = [PASSWORD, encodeURIComponent(PASSWORD), btoa(PASSWORD), btoa(`admin:${PASSWORD}`)];
    store.override = () => jsonReply(400, { error: `${spellings.join(' ')} amqp://u:other@host \x1b[2J` });
    await bed.apply(one);
    expect(condition(one, 'Ready').message).toBe(
      'The store answered 400: [redacted] [redacted] [redacted] [redacted] amqp://u:[redacted]@host  [2J',
    );
    expect(JSON.stringify([bed.logs, bed.cluster.events(one)])).not.toContain('hunter2');
  });

  it('reads the same from every replica, so that taking turns writes nothing', async () => {
    const { bed } = setUp();
    await bed.apply(one);
    delete bed.upstreams[STORE];
    await bed.advance();
    const version = bed.cluster.version;
    for (let turn = 0; turn < 3; turn++) {
      bed.driver.post = bed.replica();
      await bed.advance();
    }
    expect(bed.cluster.version).toBe(version);
  });

  it('is warned of once even when status writes are dropped', async () => {
    const { bed, store } = setUp();
    store.override = () => jsonReply(500, { error: 'oops' });
    bed.cluster.apply(one);
    for (let call = 0; call < 3; call++) await bed.driver.send(await bed.driver.prepare(one));
    expect(bed.cluster.events(one)).toHaveLength(1);
  });
});

describe('two objects that name one resource', () => {
  it('lets the oldest write, and the other say so', async () => {
    const { bed, store, condition } = setUp();
    const younger = aWidget({ settings: { size: 2 } }, {}, { name: 'a-younger', namespace: 'other' });
    await bed.apply(aWidget({ settings: { size: 1 } }));
    bed.clock.advance(1000);
    await bed.apply(younger);
    await bed.advance(300_000);
    expect(store.writes).toHaveLength(1);
    expect(condition(younger, 'Stalled').message).toContain(
      'Widget default/one names the same external resource',
    );

    await bed.delete(one);
    await bed.advance();
    expect(store.writes).toEqual(['PUT /widgets/w', 'PUT /widgets/w']);
    expect(store.widgets.get('w').settings).toEqual({ size: 2 });
  });
});

describe('a stale snapshot', () => {
  it('does not undo a newer edit', async () => {
    const { bed, store } = setUp();
    await bed.apply(aWidget({ settings: { size: 1 } }));
    const stale = await bed.driver.prepare(one);
    await bed.apply(aWidget({ settings: { size: 2 } }));
    expect(await bed.driver.send(stale)).toMatchObject({ status: null, resyncAfterSeconds: 1 });
    expect(store.widgets.get('w').settings).toEqual({ size: 2 });
  });

  it.each([
    ['from before the first status', false],
    ['of the settled object', true],
  ])('%s does not bring a deleted resource back', async (_, settled) => {
    const { bed, store } = setUp();
    bed.cluster.apply(one);
    if (settled) await bed.settle();
    const stale = await bed.driver.prepare(one);
    await bed.settle();
    await bed.delete(one);
    bed.clock.advance(600_000);
    await bed.driver.send(stale);
    expect(store.widgets.size).toBe(0);
  });
});

describe('children', () => {
  const order = anOrder({ receipts: ['a', 'b'] });
  const names = (bed) =>
    bed.cluster
      .list()
      .filter(({ metadata }) => metadata.ownerReferences)
      .map(({ kind, metadata }) => `${kind} ${metadata.name}`);

  it('stay as they are, unwritten, through an outage and an invalid spec', async () => {
    const { bed } = setUp();
    await bed.apply(order);
    const children = () => bed.cluster.list().filter(({ metadata }) => metadata.ownerReferences);
    const before = children();
    expect(before).toHaveLength(4);
    delete bed.upstreams[STORE];
    await bed.advance();
    await bed.apply(anOrder({ receipts: 'none' }));
    expect(children()).toEqual(before);
  });

  it('go when they are left out, unless they are fixed', async () => {
    const { bed } = setUp();
    await bed.apply(order);
    await bed.apply(anOrder({ receipts: ['a'] }));
    expect(names(bed)).toEqual(['ConfigMap a', 'Secret a', 'Secret b']);
  });
});
