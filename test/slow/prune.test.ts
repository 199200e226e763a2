import { afterAll, beforeAll, describe, it } from 'vitest';
import { expectSafePrune } from '../e2e/rabbitmq/prune.ts';
import { startBrokerCluster } from '../support/broker-cluster.ts';
import { lacks } from '../support/needs.ts';
import { SLOW_NEEDS, startHawser } from './site.ts';

describe.skipIf(lacks(...SLOW_NEEDS)).concurrent('The examples on three nodes, deleted by accident', () => {
  let stack, brokers;

  beforeAll(async () => {
    [brokers, stack] = await Promise.all([startBrokerCluster({ links: true }), startHawser()]);
  });
  afterAll(() => Promise.all([stack?.stop(), brokers?.stop()]));

  it.each([
    { id: 'background', cascade: 'background' },
    { id: 'foreground', cascade: 'foreground' },
    { id: 'background-no-secret', cascade: 'background', losesSecret: true },
    { id: 'foreground-no-secret', cascade: 'foreground', losesSecret: true },
  ])('lose no message, and go once that is settled: %o', (options) =>
    expectSafePrune({ cluster: stack.cluster, broker: brokers.nodes[0] }, options),
  );
});
