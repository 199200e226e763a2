import { describe, expect, it } from 'vitest';
import { annotated, edited, manifest, named, secret } from '../manifests.ts';
import { setUp } from '../setup.ts';

const LOGIN = secret('login', { username: 'app', password: 'app-password' });
const KINDS = [
  { plain: named('Vhost', 'app'), at: 'vhost-limits/app' },
  { plain: manifest('User', 'app', { importCredentialsSecret: { name: 'login' } }), at: 'user-limits/app' },
];

describe.each(KINDS)('a limit of a $plain.kind', ({ plain, at }) => {
  it.each(['correct', 'report', 'block'])('under %s is kept until a manifest sets it', async (policy) => {
    const { bed, broker, read, writes, state, statusOf } = setUp();
    const object = annotated(plain, 'drift-policy', policy);
    const limit = () => read(at)[0]?.value['max-connections'];
    const setByHand = async () => {
      broker.api('PUT', `${at}/max-connections`, { value: 50 });
      writes();
      await bed.advance(120_000);
    };
    await bed.apply(LOGIN, object);
    await setByHand();
    expect([state(object), statusOf(object).drift, ...writes()]).toEqual(['Ready', undefined]);

    await bed.apply(edited(object, { limits: { connections: 5 } }));
    expect(limit()).toBe(5);
    await bed.apply(object);
    expect(limit()).toBeUndefined();
    await setByHand();
    expect(limit()).toBe(50);
  });

  it('is removed though it was taken out during an outage', async () => {
    const { bed, read, reasons } = setUp();
    await bed.apply(LOGIN, edited(plain, { limits: { connections: 5 } }));
    expect(reasons(plain)).toEqual([]);
    bed.intercept = (request, deliver) =>
      request.method === 'DELETE' ? { status: 503, headers: {}, body: '' } : deliver();
    await bed.apply(plain);
    expect(read(at)).toHaveLength(1);
    bed.intercept = (_, deliver) => deliver();
    await bed.advance();
    expect(read(at)).toEqual([]);
  });
});

it('a limit that was set before there was a record of it costs no write, and can be taken out', async () => {
  const { bed, broker, inherit, read, writes } = setUp();
  broker.api('PUT', 'vhosts/app', {});
  broker.api('PUT', 'vhost-limits/app/max-queues', { value: 9 });
  writes();
  inherit(named('Vhost', 'app', { limits: { queues: 9 } }));
  await bed.settle();
  expect(writes()).toEqual([]);
  await bed.apply(named('Vhost', 'app'));
  expect(read('vhost-limits/app')).toEqual([]);
});
