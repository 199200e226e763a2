import { expect, test } from 'vitest';
import { rabbitmq } from '../src/providers/rabbitmq/index.ts';
import { ADDRESS, kafka, scene, secret } from './providers/instaclustr/scene.ts';
import { ADMIN_URLS, configBed } from './providers/redpanda/setup.ts';
import { openBed } from './support/bed.ts';

const refusing = (body) => ({
  handle: () => ({
    status: 400,
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  }),
});

/** Each gives an object whose upstream refuses with these words. */
const UPSTREAMS = {
  async RabbitMQ(password, words) {
    const uri = 'http://broker:15672';
    const upstreams = { [uri]: refusing({ error: 'bad_request', reason: words }) };
    const bed = openBed({ providers: [rabbitmq], upstreams });
    const spec = { name: 'shop', rabbitmqClusterReference: { connectionSecret: { name: 'login' } } };
    const object = {
      apiVersion: 'rabbitmq.com/v1beta1',
      kind: 'Vhost',
      metadata: { name: 'shop', namespace: 'default' },
      spec,
    };
    await bed.apply(secret('login', { uri, username: 'admin', password }), object);
    return { bed, object };
  },
  async Instaclustr(apiKey, message) {
    const { bed } = scene();
    bed.upstreams[ADDRESS] = refusing({ message });
    const object = kafka({ credentialsSecretRef: { name: 'login' } });
    await bed.apply(secret('login', { username: 'admin', apiKey }), object);
    return { bed, object };
  },
  async Redpanda(password, message) {
    const { bed, manifest } = configBed();
    for (const url of ADMIN_URLS) bed.upstreams[url] = refusing({ message, code: 400 });
    const object = manifest({}, { credentialsSecretRef: { name: 'login' } });
    await bed.apply(secret('login', { username: 'admin', password }, { namespace: 'shop' }), object);
    return { bed, object };
  },
};

test.each(Object.entries(UPSTREAMS))(
  '%s is quoted only where the password can be masked',
  async (_, refused) => {
    async function said(password) {
      const { bed, object } = await refused(password, `cannot use ${password} here`);
      return JSON.stringify([bed.cluster.get(object).status, bed.cluster.events(object), bed.logs]);
    }
    expect(await said('x!z-and-more')).toContain('cannot use [redacted] here');
    const short = await said('x!z');
    expect(short).toContain('too short to mask');
    expect(short).not.toMatch(/x!z|cannot use/);
  },
);
