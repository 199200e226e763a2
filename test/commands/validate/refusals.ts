import fc from 'fast-check';
import { expect, it } from 'vitest';
import { stringifyJson } from '../../../src/data/json.ts';
import { manifest } from '../../providers/rabbitmq/manifests.ts';
import { findingsOf } from './support.ts';

const KEYS = (
  'expires message-ttl dead-letter-exchange dead-letter-routing-key dead-letter-strategy max-length max-length-bytes ' +
  'max-in-memory-length max-in-memory-bytes max-priority overflow queue-mode queue-version single-active-consumer ' +
  'quorum-initial-group-size target-group-size max-age stream-max-segment-size-bytes stream-filter-size-bytes ' +
  'initial-cluster-size queue-leader-locator queue-master-locator delivery-limit consumer-timeout ' +
  'alternate-exchange federation-upstream federation-upstream-set federation-upstream-pattern'
).split(' ');
const VALUES = ['junk', '100', '1d', '0s', '1h30m', -1, 0, 1, 3, 256, 1.5, true, [], 315_360_000_001];
const TYPES = ['classic', 'quorum', 'stream'];
const ENDS = { srcQueue: 'a', destQueue: 'b' };

const queue = (spec) => ['Queue', spec];
const policy = (definition, pattern = '^none$') => ['Policy', { pattern, definition }];
const shovel = (spec) => ['Shovel', { uriSecret: { name: 'uris' }, ...spec }];
const patterned = (pattern) => [
  policy({ 'max-length': 1 }, pattern),
  ['Permission', { user: 'app', permissions: { read: pattern } }],
  ['TopicPermission', { user: 'app', permissions: { exchange: 'e', write: pattern } }],
];

/** Each must be refused. */
const WRONG = [
  ...['quorom', 'Quorum', 'clasic', 'steam'].map((type) => queue({ type })),
  queue({ arguments: { 'x-queue-type': 'qourum' } }),
  queue({ type: 'stream', durable: false }),
  queue({ arguments: { 'x-queue-type': 'quorum' }, durable: false }),
  ...['quorum', 'stream'].map((type) => queue({ type, autoDelete: true })),
  ...['amq.orders', 'é'.repeat(128)].map((name) => queue({ name })),
  queue({ arguments: { 'x-dead-letter-routing-key': 'a' } }),
  queue({ arguments: { 'x-message-ttl': '100' } }),
  ...['Topic', 'topik', 'header'].map((type) => ['Exchange', { type }]),
  ['Exchange', { name: 'amq.mine' }],
  ['Exchange', { arguments: { 'alternate-exchange': 1 } }],
  policy({}),
  policy({ 'federation-upstream': 'a', 'federation-upstream-set': 'all' }),
  policy({ 'federation-upstream': 'a', 'federation-upstream-pattern': 'a' }),
  ['OperatorPolicy', { pattern: 'a', definition: { 'dead-letter-exchange': 'a' } }],
  ...['*', '*.a', '^*', '+a', 'a|?', '(a', 'a)', '[a', '[]', '[z-a]', 'a{2,1}', 'a\\', 'a**'].flatMap(
    patterned,
  ),
  shovel({ destQueue: 'b' }),
  ...['srcExchange', 'destExchange', 'srcAddress', 'destAddress'].map((key) =>
    shovel({ ...ENDS, [key]: 'c' }),
  ),
  shovel({ ...ENDS, srcProtocol: 'amqp10', srcAddress: 'a' }),
  shovel({ ...ENDS, destProtocol: 'amqp10', destAddress: 'a' }),
  ...['srcDeleteAfter', 'deleteAfter'].flatMap((key) => [
    shovel({ ...ENDS, [key]: 'nevr' }),
    shovel({ ...ENDS, [key]: '5', ackMode: 'no-ack' }),
  ]),
];

/** Each must pass. */
const RIGHT = [
  ...[
    '(?i)a',
    'a++',
    '(?>a)b',
    '\\Q(',
    '(?#()a',
    '[]a]',
    '[[:alpha:]]',
    '(*UTF8)a',
    '(?x) a #(',
    '\\Aa\\z',
    '(?P<n>a)',
    '^{username}-.*',
    '^(?!amq\\.)',
  ].flatMap(patterned),
  queue({ arguments: { 'x-mine': 'a', 'x-max-priority': 255, 'x-dead-letter-exchange': '' } }),
  queue({ type: 'quorum', arguments: { 'x-delivery-limit': -1, 'x-max-length-bytes': 2n ** 62n } }),
  queue({ type: 'stream', arguments: { 'x-max-age': '7D' } }),
  ['Exchange', { name: 'amq.topic', type: 'topic', durable: true }],
  ['Exchange', { type: 'x-federation-upstream', arguments: { 'x-max-hops': 1, 'x-downstream-name': 'a' } }],
  shovel({ srcQueue: 'a', srcDeleteAfter: 'queue-length', ackMode: 'no-ack' }),
];

/** Whichever of these is refused, the broker must refuse too. */
const SWEEP = [
  ...KEYS.flatMap((key) =>
    VALUES.flatMap((value) => [
      ...TYPES.map((type) => queue({ type, arguments: { [`x-${key}`]: value } })),
      ...['Policy', 'OperatorPolicy'].map((kind) => [
        kind,
        { pattern: '^none$', definition: { [key]: value } },
      ]),
    ]),
  ),
  ...fc
    .sample(
      fc.array(fc.constantFrom(...'az9-()[]^$|*+?\\:'.split(''), '{2,1}', '(?', '[:alpha:]'), {
        maxLength: 7,
      }),
      {
        seed: 1,
        numRuns: 600,
      },
    )
    .map((parts) => policy({ 'max-length': 1 }, parts.join(''))),
];

/** @param broker gives a real one, with the plugins for shovels and federation. */
export function agreesWith(broker) {
  let count = 0;

  function declare([kind, { name = `thing-${count++}`, ...spec }]) {
    const put = (path, body) => broker().api('PUT', path.replace('%s', encodeURIComponent(name)), body);
    const { type, durable = true, autoDelete = false, arguments: table = {}, pattern, definition } = spec;
    const common = { durable, auto_delete: autoDelete };
    const uri = broker().amqpUri('/');
    const { uriSecret: _, ...settings } = spec;
    const parameter = Object.entries(settings).map(([key, value]) => [
      key.replaceAll(/[A-Z]/g, '-$&').toLowerCase(),
      /^\d+$/.test(String(value)) ? Number(value) : value,
    ]);
    return {
      Queue: () => put('queues/%2F/%s', { ...common, arguments: { 'x-queue-type': type, ...table } }),
      Exchange: () => put('exchanges/%2F/%s', { ...common, type: type ?? 'direct', arguments: table }),
      Policy: () => put('policies/%2F/%s', { pattern, definition }),
      OperatorPolicy: () => put('operator-policies/%2F/%s', { pattern, definition }),
      Permission: () => put('permissions/%2F/app', { configure: '', write: '', ...spec.permissions }),
      TopicPermission: () => put('topic-permissions/%2F/app', { read: '', ...spec.permissions }),
      Shovel: () =>
        put('parameters/shovel/%2F/%s', {
          value: { 'src-uri': uri, 'dest-uri': uri, ...Object.fromEntries(parameter) },
        }),
    }[kind]();
  }

  async function refusedAmong(cases) {
    const manifests = cases.map(([kind, spec], at) =>
      manifest(kind, `case-${at}`, {
        ...(kind.endsWith('Permission') ? { vhost: '/' } : { name: `case-${at}` }),
        ...spec,
      }),
    );
    const errors = (await findingsOf(manifests)).filter(({ severity }) => severity === 'error');
    // Such a case would be refused whatever else it held.
    expect(errors.filter(({ message }) => /is required|not a known field/.test(message))).toEqual([]);
    const lines = new Set(errors.map(({ line }) => line));
    return cases.filter((_, at) => lines.has(at + 1));
  }

  async function answeredOtherwise(cases, statuses) {
    await broker().api('PUT', 'users/app', { password: 'unused', tags: '' });
    const others = [];
    for (const one of cases) {
      const { status, body } = await declare(one);
      // On some of these the broker's own check crashes, and it stores nothing.
      const hasCrashed =
        status === 500 && statuses.includes(400) && one[1].definition?.['max-age'] !== undefined;
      if (!statuses.includes(status) && !hasCrashed)
        others.push(`${stringifyJson(one)}: ${status} ${stringifyJson(body)}`);
    }
    return others;
  }

  it('what validate refuses, the broker refuses', async () => {
    expect(await refusedAmong(WRONG)).toEqual(WRONG);
    const swept = await refusedAmong(SWEEP);
    expect(swept.length).toBeGreaterThan(1000);
    // A reserved name is refused as unauthorised.
    expect(await answeredOtherwise([...WRONG, ...swept], [400, 401])).toEqual([]);
  });

  it('what only looks wrong passes both', async () => {
    expect(await refusedAmong(RIGHT)).toEqual([]);
    expect(await answeredOtherwise(RIGHT, [201, 204])).toEqual([]);
  });
}
