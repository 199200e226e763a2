import { describe, expect, it } from 'vitest';
import { annotated, edited, manifest, named } from '../manifests.ts';
import { setUp } from '../setup.ts';

const AT = 'queues/%2F/q';
const queue = (spec) => named('Queue', 'q', spec);

describe('a Queue', () => {
  it('is declared with its type as an argument, and exact integers', async () => {
    const { bed, read, state } = setUp();
    const table = { 'x-queue-type': 'classic', 'x-max-length-bytes': 9007199254740993n };
    await bed.apply(queue({ type: 'quorum', arguments: table }));
    await bed.advance();
    expect(read(AT).arguments).toEqual({ ...table, 'x-queue-type': 'quorum' });
    expect(state(queue())).toBe('Ready');
  });

  it.each([true, false])('without durable accepts a queue that has durable: %s', async (durable) => {
    const { bed, broker, state, writes, read } = setUp();
    broker.api('PUT', AT, { durable });
    await bed.apply(queue());
    expect([state(queue()), ...writes()]).toEqual(['Ready']);
    broker.api('DELETE', AT);
    await bed.advance();
    expect(read(AT).durable).toBe(true);
  });

  it("without a type outlasts a change of the vhost's default", async () => {
    const { bed, broker, state } = setUp();
    await bed.apply(queue({ durable: true }));
    broker.api('PUT', 'vhosts/%2F', { default_queue_type: 'quorum' });
    await bed.advance();
    expect(state(queue())).toBe('Ready');
  });

  it.each([
    [{ type: 'quorum' }, 'spec.type'],
    [{ durable: false }, 'spec.durable'],
    [{ autoDelete: true }, 'spec.autoDelete'],
    [{ arguments: { 'x-message-ttl': 5 } }, 'spec.arguments.x-message-ttl'],
    [{ arguments: { colour: 'red' } }, 'spec.arguments.colour'],
  ])('that differs in %j says why, and the queue survives even its deletion', async (spec, path) => {
    const { bed, broker, state, writes, reasons } = setUp();
    broker.api('PUT', AT, { durable: true });
    await bed.apply(queue(spec));
    expect(state(queue())).toMatch(new RegExp(`^Conflict: Cannot change ${path}: .*Use a Policy`));
    await bed.delete(queue());
    expect([state(queue()), ...writes()]).toEqual(['Gone']);
    expect(reasons(queue())).toContain('LeftOnBroker');
  });

  it.each([
    [1, 200],
    [0, 404],
  ])('whose queue was replaced by one with %i messages leaves a %i behind', async (count, status) => {
    const { bed, broker, publish } = setUp();
    await bed.apply(queue({ durable: true }));
    broker.api('DELETE', AT);
    broker.api('PUT', AT, { durable: false });
    if (count) publish('q');
    await bed.delete(queue());
    expect(broker.api('GET', AT).status).toBe(status);
  });

  it('round-trips an awkward name', async () => {
    const { bed, read } = setUp();
    const name = 'a/b %2F#?+é';
    await bed.apply(queue({ name }));
    expect(read('queues?columns=name')).toEqual([{ name }]);
    await bed.delete(queue());
    expect(read('queues')).toEqual([]);
  });

  it.each([
    [{ name: '' }, /^InvalidSpec: spec.name must not be empty/],
    [{ name: '.' }, /^InvalidSpec: spec.name must not be "."/],
    [{ vhost: '..' }, /^InvalidSpec: spec.vhost must not be "."/],
    [{ name: 'a\nb' }, /^InvalidSpec: spec.name must not hold a line break/],
    [{ type: 'quorum', durable: false }, /^InvalidSpec: spec.durable/],
    [{ type: 'Quorum' }, /^Rejected: .*unsupported queue type/],
    [{ name: 'amq.mine' }, /^AccessRefused/],
  ])('with %j is refused in words that name the cause', async (spec, expected) => {
    const { bed, state, read } = setUp();
    await bed.apply(queue(spec));
    expect(state(queue())).toMatch(expected);
    expect(read('queues')).toEqual([]);
  });

  it('is retained by its spec', async () => {
    const { bed, read } = setUp();
    await bed.apply(queue({ deletionPolicy: 'retain' }));
    await bed.delete(queue());
    expect(read(AT)).toBeDefined();
  });
});

describe('an Exchange', () => {
  const exchange = named('Exchange', 'e', { arguments: { 'alternate-exchange': 'a' } });

  it('is direct and transient unless it says otherwise, and explains an edit that cannot apply', async () => {
    const { bed, read, state, writes } = setUp();
    await bed.apply(exchange);
    expect(read('exchanges/%2F/e')).toMatchObject({ type: 'direct', durable: false });
    writes();
    await bed.apply(edited(exchange, { arguments: {} }));
    expect(state(exchange)).toMatch(/^Conflict: Cannot change spec.arguments.alternate-exchange/);
    await bed.delete(exchange);
    expect(writes()).toEqual(['DELETE exchanges/%2F/e']);
  });

  it.each(['correct', 'report'])(
    'that never matched does not take the exchange along under %s',
    async (policy) => {
      const { bed, broker, read } = setUp();
      broker.api('PUT', 'exchanges/%2F/e', { type: 'topic' });
      await bed.apply(annotated(exchange, 'drift-policy', policy));
      await bed.delete(exchange);
      expect(read('exchanges/%2F/e').type).toBe('topic');
    },
  );

  it('is in conflict with an internal one, which nobody can publish to, and leaves it', async () => {
    const { bed, broker, state, reasons, writes } = setUp();
    broker.api('PUT', 'exchanges/%2F/e', {
      type: 'direct',
      internal: true,
      arguments: exchange.spec.arguments,
    });
    await bed.apply(exchange);
    expect(state(exchange)).toMatch(/^Conflict: Cannot change spec.internal/);
    await bed.delete(exchange);
    expect([state(exchange), reasons(exchange).at(-1), ...writes()]).toEqual(['Gone', 'LeftOnBroker']);
  });

  it('may be internal itself, and is then in conflict with one that is not', async () => {
    const { bed, broker, state, read } = setUp();
    const inner = named('Exchange', 'inner', { internal: true });
    await bed.apply(inner);
    expect([state(inner), read('exchanges/%2F/inner').internal]).toEqual(['Ready', true]);
    await bed.delete(inner);
    expect(read('exchanges/%2F/inner')).toBeUndefined();
    broker.api('PUT', 'exchanges/%2F/inner', {});
    await bed.apply(inner);
    expect(state(inner)).toMatch(/^Conflict: Cannot change spec.internal/);
  });

  it('may describe a built-in one, and still be deleted', async () => {
    const { bed, state } = setUp();
    const builtIn = named('Exchange', 'amq.topic', { type: 'topic', durable: true });
    await bed.apply(builtIn);
    expect(state(builtIn)).toBe('Ready');
    await bed.delete(builtIn);
    expect(state(builtIn)).toBe('Gone');
  });
});

describe('a Binding', () => {
  const PAIR = 'bindings/%2F/e/amq.topic/q/q';
  const binding = (spec, name = 'b') =>
    manifest('Binding', name, { source: 'amq.topic', destination: 'q', destinationType: 'queue', ...spec });

  it('names each end that it waits for', async () => {
    const { bed, state } = setUp();
    await bed.apply(binding({ source: 'e' }));
    expect(state(binding())).toBe(
      'WaitingForDependency: Waiting for exchange "e" in vhost "/" and queue "q" in vhost "/"',
    );
  });

  it('leads to an exchange unless it says otherwise', async () => {
    const { bed, read } = setUp();
    await bed.apply(binding({ destination: 'amq.fanout', destinationType: undefined }));
    expect(read('bindings/%2F/e/amq.topic/e/amq.fanout')).toHaveLength(1);
  });

  it.each(['', 'a+b', 'a%41', 'a.# ~', 'é/'])('with the routing key "%s" is deleted', async (routingKey) => {
    const { bed, read } = setUp();
    await bed.apply(queue(), binding({ routingKey }));
    expect(read(PAIR)).toMatchObject([{ routing_key: routingKey }]);
    await bed.delete(binding());
    expect(read(PAIR)).toEqual([]);
  });

  it('leaves alone one that differs only in the type of an argument', async () => {
    const { bed, read } = setUp();
    await bed.apply(queue(), binding({ arguments: { a: 1 } }), binding({ arguments: { a: '1' } }, 'text'));
    await bed.delete(binding());
    expect(read(PAIR)).toMatchObject([{ arguments: { a: '1' } }]);
  });

  it('comes back with its queue', async () => {
    const { bed, broker, read } = setUp();
    await bed.apply(queue(), binding());
    broker.api('DELETE', AT);
    await bed.advance(90_000);
    expect(read(PAIR)).toHaveLength(1);
  });

  it('with the routing key "." goes, and says that the binding stays', async () => {
    const { bed, state, reasons } = setUp();
    await bed.apply(queue(), binding({ routingKey: '.' }));
    await bed.delete(binding());
    expect([state(binding()), ...reasons(binding())]).toEqual(['Gone', 'LeftOnBroker']);
  });

  it.each([
    [{ source: undefined }, /spec.source is required/],
    [{ routingKey: 'a~b', arguments: { a: 1 } }, /spec.routingKey must not hold "~"/],
  ])('with %j is never sent', async (spec, expected) => {
    const { bed, broker, state, writes } = setUp();
    broker.api('PUT', AT, {});
    await bed.apply(binding(spec));
    expect(state(binding())).toMatch(expected);
    expect(writes()).toEqual([]);
  });
});
