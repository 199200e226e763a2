import { expect, it } from 'vitest';
import { manifest, named } from '../providers/rabbitmq/manifests.ts';
import { ADDRESS, setUp } from '../providers/rabbitmq/setup.ts';

const vhost = 'shop';
const route = { vhost, source: 'events', destination: 'orders', destinationType: 'queue' };
const CONTENTS = [
  manifest('Binding', 'route', route),
  named('Exchange', 'events', { vhost }),
  named('Queue', 'orders', { vhost }),
];

it.each([
  [0, 2000],
  [120_000, 8000],
])('what has waited %i ms for its vhost is Ready within %i ms of it', async (waited, within) => {
  const { bed, state } = setUp();
  await bed.apply(...CONTENTS);
  await bed.advance(waited);
  await bed.apply(named('Vhost', vhost));
  await bed.advance(within);
  expect(CONTENTS.map(state)).toEqual(['Ready', 'Ready', 'Ready']);
});

it('a Binding does not ask for its ends while their vhost is missing', async () => {
  const { bed, state } = setUp();
  const asked = [];
  bed.intercept = (request, deliver) => (request.origin === ADDRESS && asked.push(request.path), deliver());
  await bed.apply(CONTENTS[0]);
  expect(state(CONTENTS[0])).toMatch(/vhost "shop" and exchange "events" .* and queue "orders"/);
  expect(asked.filter((path) => /^\/api\/(exchanges|queues)\/shop\/(events|orders)/.test(path))).toEqual([]);
});
