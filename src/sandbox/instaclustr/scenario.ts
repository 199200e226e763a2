import type { Manifest } from '../../sdk/kube/objects.ts';
import type { Simulator } from '../simulator.ts';
import type { Scenario } from '../stage.ts';
import { isKafka } from './definition.ts';
import { InstaclustrSimulator, SANDBOX_ACCOUNT } from './simulator.ts';

const ADDRESS = 'https://instaclustr.example';
const MINUTE = 60_000;
const ACCOUNT = {
  HAWSER_INSTACLUSTR_NAMESPACES: '*',
  HAWSER_INSTACLUSTR_USERNAME: SANDBOX_ACCOUNT.username,
  HAWSER_INSTACLUSTR_API_KEY: SANDBOX_ACCOUNT.apiKey,
};

const orders = (nodeSize: string, nodesNumber: number): Manifest => ({
  apiVersion: 'clusters.instaclustr.com/v1beta1',
  kind: 'Kafka',
  metadata: { name: 'orders', namespace: 'shop' },
  spec: {
    version: '3.9.2',
    slaTier: 'NON_PRODUCTION',
    replicationFactor: 3,
    partitionsNumber: 3,
    allowDeleteTopics: true,
    autoCreateTopics: false,
    clientToClusterEncryption: true,
    twoFactorDelete: [{ email: 'ops@example.com' }],
    dataCentres: [
      { cloudProvider: 'AWS_VPC', region: 'US_EAST_1', network: '10.0.0.0/16', nodeSize, nodesNumber },
    ],
  },
});

export const scenario: Scenario = {
  title: 'Instaclustr (simulated API)',

  async play(stage) {
    const vendor = new InstaclustrSimulator({ now: stage.clock.now, operationTime: 3 * MINUTE });
    const bed = await stage.start({
      upstreams: { [ADDRESS]: losingFirstCreate(vendor) },
      settings: { 'instaclustr-url': ADDRESS },
      env: ACCOUNT,
    });
    const kafka = orders('KFK-DEV-t4g.small-5', 3);

    stage.say('Apply a Kafka cluster. Instaclustr creates it, but its reply is lost.');
    await bed.apply(kafka);
    await bed.advance(4 * MINUTE);
    stage.show(kafka);
    stage.note(`Hawser found it again by its tag. Clusters on the bill: ${vendor.everCreated().length}`);
    const [cluster] = vendor.clusters();
    const centre = cluster && isKafka(cluster.definition) ? cluster.definition.dataCentres[0] : undefined;
    if (!cluster || !centre) throw new Error('The demo created no cluster');

    stage.say('Someone picks larger nodes in the console, and someone else asks for six in the manifest.');
    centre.nodeSize = 'KFK-DEV-t4g.medium-80';
    await bed.apply(orders('KFK-DEV-t4g.small-5', 6));
    stage.show(kafka);

    stage.say('The manifest takes up the larger size, so the edit that was held goes through.');
    await bed.apply(orders('KFK-DEV-t4g.medium-80', 6));
    await bed.advance(4 * MINUTE);
    stage.show(kafka);
    stage.note(`Brokers: ${cluster.nodes.length}`);

    stage.say('Delete the object. The cluster has two-factor delete, and half an hour passes.');
    await bed.delete(kafka);
    await bed.advance(30 * MINUTE);
    stage.show(kafka);
    stage.note(`Times that a person was asked: ${cluster.confirmationsAsked}`);

    stage.say('They confirm. The object goes only once the cluster has.');
    cluster.delete();
    await bed.advance(4 * MINUTE);
    stage.show(kafka);
    stage.note(`Clusters left: ${vendor.clusters().length}`);
  },

  async sandbox(serve) {
    const url = await serve(new InstaclustrSimulator({ operationTime: 10_000 }));
    const variables = Object.entries({ HAWSER_INSTACLUSTR_URL: url, ...ACCOUNT });
    return [
      `The API is at ${url}. A create, a resize or a deletion takes ten seconds. For hawser serve:`,
      ...variables.map(([name, value]) => `  export ${name}=${value}`),
    ];
  },
};

function losingFirstCreate(vendor: InstaclustrSimulator): Simulator {
  return {
    handle(request) {
      const isFirst = vendor.everCreated().length === 0;
      const reply = vendor.handle(request);
      if (isFirst && request.method === 'POST') throw new Error('The reply is lost');
      return reply;
    },
  };
}
