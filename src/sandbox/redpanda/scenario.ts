import { stringifyJson, type JsonObject } from '../../data/json.ts';
import { timestamp, type Manifest } from '../../sdk/kube/objects.ts';
import type { Scenario, Stage } from '../stage.ts';
import { RedpandaSimulator } from './cluster.ts';

const NAMESPACE = 'streaming';
const EVENTS_URL = 'http://redpanda.streaming:9644';
const PAYMENTS_URL = 'http://payments-0.payments.streaming.svc.cluster.local.:9644';

/** Each of these reads back differently from how it is written. */
const BASELINE = {
  log_segment_size: 536870912,
  delete_retention_ms: '-1',
  log_cleanup_policy: 'delete, compact',
  cloud_storage_secret_key: 'never-shown',
};

export const scenario: Scenario = {
  title: 'Redpanda (a simulated Admin API)',
  play,
  async sandbox(serve) {
    const cluster = new RedpandaSimulator();
    const urls: string[] = [];
    for (const { id } of cluster.brokers) urls.push(await serve(cluster.node(id)));
    const change = '{"upsert": {"log_retention_ms": 1000}, "remove": []}';
    return [
      `A RedpandaConfig's adminUrls: [${urls.join(', ')}]`,
      'For hawser serve: export HAWSER_REDPANDA_HOSTS=127.0.0.1',
      `Make it drift: curl -X PUT -d '${change}' ${urls[0]}/v1/cluster_config`,
    ];
  },
};

async function play(stage: Stage): Promise<void> {
  const { now } = stage.clock;
  const payments = new RedpandaSimulator({ now, values: BASELINE });
  const events = new RedpandaSimulator({ now });
  const bed = await stage.start({ upstreams: { [PAYMENTS_URL]: payments, [EVENTS_URL]: events } });

  stage.say("An operator's Cluster with an alias, a secret and a duration of -1. None of them is drift.");
  const cluster = manifest('redpanda.vectorized.io/v1alpha1', 'Cluster', 'payments', {
    version: 'latest',
    replicas: 1,
    configuration: { adminApi: [{ port: 9644 }] },
  });
  const annotations = { 'redpanda.vectorized.io/last-applied-configuration': stringifyJson(BASELINE) };
  bed.cluster.apply({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'payments-base', namespace: NAMESPACE, annotations },
  });
  const configured = { type: 'ClusterConfigured', status: 'True', lastTransitionTime: timestamp(0) };
  bed.cluster.setStatus(bed.cluster.apply(cluster), { conditions: [configured] });
  await bed.advance();
  stage.show(cluster);

  stage.say('Someone changes a property by hand. Hawser names it, and signals the operator.');
  payments.set({ log_segment_size: 1073741824 });
  await bed.advance();
  stage.show(cluster);

  stage.say('A Redpanda with no operator gets a RedpandaConfig. One property needs a restart.');
  const config = manifest('hawser.dev/v1alpha1', 'RedpandaConfig', 'events', {
    adminUrls: [EVENTS_URL],
    properties: { log_retention_ms: 2592000000, disable_metrics: true },
  });
  bed.cluster.apply(manifest('v1', 'Service', 'redpanda', { selector: { app: 'redpanda' } }));
  await bed.apply(config);
  await bed.advance();
  stage.show(config);

  stage.say('Its retention is cut to a second by hand. Hawser puts it back.');
  events.set({ log_retention_ms: 1000 });
  await bed.advance();
  stage.show(config);
  stage.note(`Redpanda now has log_retention_ms ${stringifyJson(events.value('log_retention_ms'))}`);
}

function manifest(apiVersion: string, kind: string, name: string, spec: JsonObject): Manifest {
  return { apiVersion, kind, metadata: { name, namespace: NAMESPACE }, spec };
}
