import { describe, expect, it } from 'vitest';
import { lossCheck, playUndisturbed, report } from './messages.ts';
import { TIMEOUT } from './schedules.ts';
import { KNOWN_SHUFFLES } from './shuffles.ts';

describe(
  'under default settings, no queue or vhost that holds a message is deleted',
  { timeout: TIMEOUT },
  () => {
    const expectNoLoss = lossCheck('rabbitmq messages');

    it.each(KNOWN_SHUFFLES.map((shuffle) => [shuffle.name, shuffle]))('%s', (_, shuffle) =>
      expectNoLoss(shuffle, shuffle.isPlain ? Infinity : undefined),
    );
  },
);

describe('under the default deletion policy delete, that does not hold', () => {
  // In the others the queue has a new object by then, or has gone before its message is published.
  const careless = KNOWN_SHUFFLES.filter(({ name }) => !/, (moved|deleted long after)/.test(name));

  it.each(careless.map((shuffle) => [shuffle.name, shuffle]))('%s', async (_, shuffle) => {
    const { life } = await playUndisturbed(shuffle, { 'default-deletion-policy': 'delete' });
    expect(report(shuffle.name, life)).toEqual([expect.stringContaining('destroyed the messages of')]);
  });
});
