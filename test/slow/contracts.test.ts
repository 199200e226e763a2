import { afterAll, beforeAll, describe } from 'vitest';
import {
  failingNodeContract,
  noCollectorContract,
  versionContract,
} from '../sandbox/rabbitmq/cluster-contract.ts';
import { shovelContract } from '../sandbox/rabbitmq/shovel-contract.ts';
import {
  breakVhosts,
  BROKER_CLUSTER_NEEDS,
  consume,
  startBrokerCluster,
  WITHOUT_COLLECTOR,
} from '../support/broker-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { lacks } from '../support/needs.ts';
import { VERSIONS } from './site.ts';

/** Real nodes for the cases of this block, with the controls that the simulator's test has. */
function real(options) {
  let cluster;
  beforeAll(async () => {
    cluster = await startBrokerCluster(options());
  });
  afterAll(() => cluster?.stop());
  return () => ({
    ...cluster,
    eventually,
    kill: (number) => cluster.nodes[number - 1].kill(),
    cutOff: (number) => cluster.cutOff(cluster.nodes[number - 1]),
    consume: (vhost, queue) => consume(cluster.nodes[0], vhost, queue),
    stopVhost: (name) => breakVhosts(cluster.nodes[0], name),
  });
}

describe.skipIf(lacks(...BROKER_CLUSTER_NEEDS))('the contract that the simulator keeps', () => {
  describe('is kept by three nodes', () => {
    failingNodeContract(real(() => ({ size: 3 })));
  });

  describe('is kept by two nodes without the metrics collector', () => {
    noCollectorContract(real(() => ({ size: 2, settings: WITHOUT_COLLECTOR })));
  });

  describe('is kept by the shovel plugin', () => {
    const cluster = real(() => ({ size: 1, links: true }));
    shovelContract(() => ({ ...cluster().nodes[0], eventually }));
  });

  for (const { version, needs, programs } of VERSIONS) {
    describe.skipIf(lacks(...needs))(`is kept by ${version}`, () => {
      versionContract(
        version,
        real(() => ({ size: 1, programs: programs() })),
      );
    });
  }
});
