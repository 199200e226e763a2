import { describe, expect, it } from 'vitest';
import { matchPatterns } from '../../../../src/io/patterns.ts';
import { manifest } from '../manifests.ts';
import { CAP, inShop } from './manifests.ts';
import { audited, ROUND } from './support.ts';

const [QUEUE, POLICY] = [inShop('Queue', 'orders'), inShop('Policy', 'cap', { ...CAP, priority: 1 })];
const bound = (source) =>
  manifest('Binding', source, { vhost: 'shop', source, destination: 'orders', destinationType: 'queue' });
const deadLetters = (name, more = {}) =>
  inShop('Queue', 'work', { arguments: { 'x-dead-letter-exchange': name, ...more } });
const exchange = (name, alternate) =>
  inShop('Exchange', name, alternate && { arguments: { 'alternate-exchange': alternate } });

describe('PolicyDisplaced', () => {
  it.each([
    [{ priority: 2 }, 'the undeclared policy "rogue" applies in place of policy "cap" to queue "orders"'],
    [{ priority: 2, pattern: '^(?!amq\\.).*' }, 'applies in place of policy "cap" to queue "orders"'],
    [
      { priority: 1 },
      'policy "cap" and policy "rogue" have one priority, so either may apply to queue "orders"',
    ],
    [{ priority: 0 }],
    [{ priority: 2, pattern: '^(?!ord)' }],
    [{ priority: 2, 'apply-to': 'exchanges' }],
    [{ priority: 2, 'apply-to': 'quorum_queues' }],
  ])('beside a policy with %j', async (rogue, words) => {
    const { bed, broker, findings, reasons, audit } = await audited([QUEUE, POLICY]);
    broker.api('PUT', 'policies/shop/rogue', { pattern: '.*', definition: { 'max-length': 1 }, ...rogue });
    await bed.advance(2 * ROUND);
    expect(findings()).toEqual([words].filter(Boolean).map((one) => expect.stringContaining(one)));
    expect(reasons(audit).filter((reason) => reason === 'PolicyDisplaced')).toHaveLength(words ? 1 : 0);
  });

  it('is no finding where a declared policy wins, and is one where two declared ones tie', async () => {
    const other = (priority) => inShop('Policy', 'other', { ...CAP, priority });
    expect((await audited([QUEUE, POLICY, other(2)])).findings()).toEqual([]);
    expect((await audited([QUEUE, POLICY, other(1)])).findings()).toEqual([
      expect.stringMatching(/^PolicyDisplaced/),
    ]);
  });

  it('says which pattern it could not judge, and judges one that would take exponential time', async () => {
    const { bed, broker, findings, condition } = await audited([
      QUEUE,
      POLICY,
      inShop('Queue', `${'a'.repeat(60)}-b`),
    ]);
    broker.api('PUT', 'policies/shop/echo', {
      pattern: '^(o)\\1',
      definition: { 'max-length': 1 },
      priority: 5,
    });
    // The simulator, like a broker, would spend its own time on this one.
    const slow = {
      vhost: 'shop',
      name: 'slow',
      pattern: '^(a+)+$|^o',
      definition: { expires: 1 },
      priority: 4,
      'apply-to': 'all',
    };
    bed.intercept = async ({ path }, deliver) => {
      const reply = await deliver();
      return path === '/api/definitions'
        ? { ...reply, body: reply.body.replace('"policies":[', `"policies":[${JSON.stringify(slow)},`) }
        : reply;
    };
    await bed.advance(ROUND);
    expect(findings()).toEqual([expect.stringContaining('policy "slow" applies in place of')]);
    expect(condition('Ready').message).toBe('Could not judge the pattern of policy "echo" in vhost "shop"');
  });
});

it.each([
  [
    'a dead-letter exchange that is missing',
    [deadLetters('dlx')],
    /^DeadLetterDeadEnd: .*"dlx" does not exist.* queue "work"$/,
  ],
  [
    'one without a binding',
    [deadLetters('dlx'), exchange('dlx')],
    /^DeadLetterDeadEnd: .*"dlx" has no binding/,
  ],
  ['a built-in one without a binding', [deadLetters('amq.fanout')], /has no binding/],
  [
    'one that a policy sets',
    [inShop('Policy', 'p', { ...CAP, definition: { 'dead-letter-exchange': 'dlx' } })],
    /^DeadLetterDeadEnd: .* queue "orders"$/,
  ],
  [
    'the default exchange, with a key that is no queue',
    [deadLetters('', { 'x-dead-letter-routing-key': 'gone' })],
    /has no queue/,
  ],
  ['the default exchange, with one that is', [deadLetters('', { 'x-dead-letter-routing-key': 'orders' })]],
  ['one that is bound', [deadLetters('dlx'), exchange('dlx'), bound('dlx')]],
  [
    'one whose alternate exchange is bound',
    [deadLetters('dlx'), exchange('dlx', 'spare'), exchange('spare'), bound('spare')],
  ],
  [
    'an alternate exchange that is missing',
    [exchange('events', 'spare')],
    /^AlternateExchangeDeadEnd: .*"spare" does not exist.* exchange "events"$/,
  ],
  [
    'an alternate exchange that leads to itself',
    [exchange('events', 'events')],
    /^AlternateExchangeDeadEnd: .*has no binding/,
  ],
])('%s', async (_, objects, expected) => {
  expect((await audited([QUEUE, ...objects])).findings()).toEqual(
    [expected].filter(Boolean).map((one) => expect.stringMatching(one)),
  );
});

describe('matching', () => {
  const match = async (patterns, names) =>
    (await matchPatterns({ groups: [{ patterns, names }] }))[0].map((one) => one && [...one]);

  it('sees bytes, as the broker does', async () => {
    expect(await match(['^.$', '^..$', 'é'], ['é', 'e'])).toEqual([
      [0, 1],
      [1, 0],
      [1, 0],
    ]);
  });

  it('gives up on what is too large, and lets other work in meanwhile', async () => {
    let turns = 0;
    const timer = setInterval(() => turns++, 0);
    const names = Array.from({ length: 2000 }, (_, id) => `${'x'.repeat(200)}${id}`);
    const results = await match(
      ['(a{1000}){1000}', 'a'.repeat(1001), ...Array(9).fill('y[ab]{300}')],
      names,
    ).finally(() => clearInterval(timer));
    expect([results[0], results[1], results[2].length, results.at(-1)]).toEqual([
      undefined,
      undefined,
      2000,
      undefined,
    ]);
    expect(turns).toBeGreaterThan(0);
  });
});
