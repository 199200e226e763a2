import { describe, expect, it } from 'vitest';
import { annotated, edited, manifest, named } from '../../providers/rabbitmq/manifests.ts';
import { CONNECTION, setUp } from '../../providers/rabbitmq/setup.ts';
import { entryOf, plan, titleOf } from '../support.ts';

const SOURCE = named('Queue', 'orders');
const POLICY = named('Policy', 'p', { pattern: '^orders$', definition: { 'dead-letter-exchange': 'dlx' } });
const EXCHANGE = named('Exchange', 'dlx', { type: 'fanout' });
const BINDING = manifest('Binding', 'b', { source: 'dlx', destination: 'dead', destinationType: 'queue' });
const END = named('Queue', 'dead');
const ROUTE = [POLICY, EXCHANGE, BINDING, END];
const REMARK =
  'Dead letters from queue "orders" may depend on it, and the broker drops those that reach no queue';

/** Gives the remarks by object, once the controller has deleted what the plan said it would. */
async function removing(removed, kept) {
  const { bed, converge, state } = setUp();
  await converge(...kept, ...removed);
  await bed.advance();
  const files = [CONNECTION, ...kept];
  const planned = await plan(bed, files, { base: [...files, ...removed] });
  await bed.delete(...removed);
  await bed.advance(180_000);
  expect(removed.map(state)).toEqual(removed.map(() => 'Gone'));
  const entries = removed.map((one) => entryOf(planned, titleOf(one)));
  expect(entries.filter(({ action, leftBehind }) => action !== 'delete' && !leftBehind)).toEqual([]);
  return Object.fromEntries(
    entries.filter(({ remarks }) => remarks).map((one) => [titleOf(one), one.remarks]),
  );
}

describe('the plan for a dead-letter route', () => {
  it.each(ROUTE)('names the queue that stays without its $kind', async (part) => {
    const kept = [SOURCE, ...ROUTE.filter((one) => one !== part)];
    expect(await removing([part], kept)).toEqual({ [titleOf(part)]: [REMARK] });
  });

  it('names a queue that is retained', async () => {
    const removed = [
      annotated(SOURCE, 'deletion-policy', 'retain'),
      annotated(POLICY, 'deletion-policy', 'delete'),
    ];
    expect(await removing(removed, [EXCHANGE, BINDING, END])).toEqual({ 'Policy p': [REMARK] });
  });

  it.each(['guarded', 'delete'])('says nothing if the queue goes too, under %s', async (policy) => {
    const route = ROUTE.map((one) => annotated(one, 'deletion-policy', policy));
    expect(await removing([SOURCE, ...route], [])).toEqual({});
  });

  it('says nothing of what is on no route', async () => {
    const others = [
      named('Queue', 'other'),
      named('Exchange', 'other'),
      named('Policy', 'other', { pattern: '^other$', definition: { 'max-length': 5 } }),
    ];
    expect(await removing(others, [SOURCE, ...ROUTE])).toEqual({});
  });

  it('says nothing of an edit', async () => {
    const { bed, converge } = setUp();
    await converge(SOURCE, ...ROUTE);
    const entry = entryOf(await plan(bed, [CONNECTION, edited(POLICY, { priority: 1 })]), 'Policy p');
    expect([entry.action, entry.remarks]).toEqual(['update', undefined]);
  });
});
