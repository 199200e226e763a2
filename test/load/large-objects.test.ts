import { expect, it } from 'vitest';
import { USERS } from '../../src/providers/rabbitmq/resources.ts';
import { jsonReply } from '../../src/sandbox/simulator.ts';
import { KUBERNETES_ORIGIN } from '../../src/sandbox/test-bed.ts';
import { list } from '../../src/sdk/kube/client.ts';
import { drive } from '../../src/sdk/requests.ts';
import { manifest, secret } from '../providers/rabbitmq/manifests.ts';
import { setUp } from '../providers/rabbitmq/setup.ts';

const user = manifest('User', 'app', { tags: ['management'], importCredentialsSecret: { name: 'login' } });
const login = (password) => secret('login', { username: 'app', password });

/** 140 Users of 250 kB in another namespace, behind an API server that serves lists in pages. */
function crowded({ selectsByField }) {
  const site = setUp();
  const { bed } = site;
  const annotations = { note: 'x'.repeat(250_000), team: 'b', 'hawser.dev/deletion-policy': 'retain' };
  for (let id = 0; id < 140; id++) {
    bed.cluster.apply({ ...user, metadata: { name: `u-${id}`, namespace: 'bulky', annotations } });
  }
  const listed = { bytes: 0 };
  bed.upstreams[KUBERNETES_ORIGIN] = {
    handle(request) {
      const { pathname, searchParams: query } = new URL(request.path, KUBERNETES_ORIGIN);
      if (!pathname.endsWith('/users')) return bed.api.handle(request);
      if (query.has('fieldSelector') && !selectsByField) return jsonReply(400, { kind: 'Status' });
      const all = query.has('fieldSelector')
        ? JSON.parse(bed.api.handle(request).body).items
        : bed.cluster.list(USERS);
      const from = Number(query.get('continue'));
      const to = from + Number(query.get('limit'));
      const reply = jsonReply(200, {
        items: all.slice(from, to),
        metadata: { continue: to < all.length ? `${to}` : '' },
      });
      listed.bytes += reply.body.length;
      return reply;
    },
  };
  const sync = async () => {
    for (let calls = 0; calls < 4 && bed.cluster.find(user); calls++) await bed.sync(user);
  };
  return { ...site, sync, listed };
}

it.each([
  ["Hawser's CRD", true, 10_000],
  ["the old operator's CRD", false, Infinity],
])(
  'under %s, large Users elsewhere block neither a new password nor a deletion',
  { timeout: 120_000 },
  async (_, selectsByField, mostBytes) => {
    const { bed, sync, logsIn, read, listed } = crowded({ selectsByField });
    for (const object of [login('first-password'), user]) bed.cluster.apply(object);
    await sync();
    bed.cluster.apply(login('second-password'));
    await sync();
    expect(logsIn('app', 'second-password')).toBe(true);
    bed.cluster.delete(user);
    await sync();
    expect([bed.cluster.find(user), read('users/app')]).toEqual([undefined, undefined]);
    expect(listed.bytes).toBeLessThan(mostBytes);
  },
);

it("a check lists every object, without the bulk of other programs' annotations", async () => {
  const { bed } = crowded({ selectsByField: true });
  const terms = { provider: 'test', deadline: bed.clock.now() + 7000, hold() {} };
  const all = await drive(list(USERS), (request) => bed.runtime.io.perform(request, terms));
  expect(all.map(({ metadata }) => metadata.annotations)).toEqual(
    Array.from({ length: 140 }, () => ({ team: 'b', 'hawser.dev/deletion-policy': 'retain' })),
  );
});
