import { expect, it } from 'vitest';
import { plan } from '../../commands/support.ts';
import { control, kafka, kafkaUser, RESIZE, scene, secret } from './scene.ts';

it('an ignored node size is no drift, and holds no edit of a cluster', async () => {
  const { bed, vendor, running, wait, reason, status } = scene();
  const ignoring = (spec) => control(kafka(spec), 'ignore-drift', 'spec.dataCentres[*].nodeSize');
  await running(ignoring());
  await bed.apply(ignoring({ description: 'edited', centre: { nodeSize: 'KFK-PRD-r6g.large-250' } }));
  await wait(10);
  expect([reason(kafka()), status(kafka()).drift, vendor.sent(RESIZE)]).toEqual(['Running', undefined, []]);
  expect(vendor.sent(/change-settings/)).toHaveLength(1);
});

it("a plan lists the deletion of a renamed KafkaUser's old name", async () => {
  const { bed, running, wait } = scene();
  const login = (username) => secret('checkout-login', { username, password: 'first-password' });
  await running(
    kafka({ userRefs: [{ name: 'checkout', namespace: 'default' }] }),
    kafkaUser(),
    login('alice'),
  );
  await wait(10);
  const { objects } = await plan(bed, [login('bob'), kafkaUser()]);
  expect(objects.flatMap(({ steps }) => steps).join()).toMatch(
    /^create user "bob".*, and then delete user "alice"/,
  );
});
