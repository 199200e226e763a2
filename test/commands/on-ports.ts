import { named, secret } from '../providers/rabbitmq/manifests.ts';
import { onLoopback } from '../support/loopback.ts';
import { RABBITMQ } from './sites.ts';
import { kubeconfigOf } from './support.ts';

export const QUEUE = named('Queue', 'orders', { arguments: { 'x-max-length-bytes': 2n ** 62n + 1n } });

/** A simulated broker and API server where the built command can reach them. */
export async function onPorts() {
  const { bed, broker } = RABBITMQ.start();
  const { url } = await onLoopback(broker);
  bed.upstreams[url] = broker;
  const connection = secret('rabbitmq', { uri: url, username: 'guest', password: 'guest' });
  return { bed, broker, url, connection, env: await kubeconfigOf(bed.api) };
}
