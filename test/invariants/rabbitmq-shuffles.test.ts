import { describe, expect, it } from 'vitest';
import { SEED } from './life.ts';
import { lossCheck, playUndisturbed } from './messages.ts';
import { TIMEOUT } from './schedules.ts';
import { drawShuffles } from './shuffles.ts';

const drawn = drawShuffles(Number(process.env.SHUFFLES ?? 10), SEED);

describe(
  'in steps drawn at random, no queue or vhost that holds a message is deleted',
  { timeout: TIMEOUT },
  () => {
    const expectNoLoss = lossCheck('rabbitmq shuffles');

    it.each(drawn.map((shuffle, at) => [at + 1, shuffle]))('in shuffle %i', (_, shuffle) =>
      expectNoLoss(shuffle),
    );

    it('though empty ones are', async () => {
      const deleted = [];
      for (const shuffle of drawn) {
        const { life } = await playUndisturbed(shuffle, {});
        deleted.push(...life.place.deletions.map((path) => path.split('/')[2]));
      }
      expect(deleted).toEqual(expect.arrayContaining(['queues', 'vhosts']));
    });
  },
);
