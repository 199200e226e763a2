import { describe, expect, it } from 'vitest';
import { BOTH_WAYS, example, examples, formerly, OLD_FINALIZER, scene, secret } from './scene.ts';

describe.each(['cassandra', 'redis'])('a user of %s', (app) => {
  const host = example(app);
  const [login] = examples(`${app}user`);
  const user = example(`${app}user`)();
  const { username } = login.stringData;
  const withPassword = (password, metadata) =>
    secret(login.metadata.name, { username: `${username}\n`, password: `${password}\n` }, metadata);
  const USER_WRITES = /^(?!GET)\S+ \S+\/users/;

  it.each(BOTH_WAYS)(
    'is made once, follows its Secret, returns if it is lost, and goes: the %s way',
    async (_, behaviour) => {
      const { bed, vendor, running, wait, reason, status } = scene({
        behaviour: { ...behaviour, offersRedisAndZookeeper: true },
      });
      vendor.loseReply(/^POST \S+\/users/);
      const { id, users } = await running(host(), user, withPassword('first-password'));
      await wait();
      expect([[...users], status(user).clustersEvents]).toEqual([
        [[username, { password: 'first-password' }]],
        { [id]: 'Created' },
      ]);
      expect(vendor.sent(/^POST \S+\/users(\/v2\/)? /)).toHaveLength(1);

      await bed.apply(withPassword('second-password'));
      const isRefused = app === 'cassandra' && !behaviour.resetsBundlePasswords;
      expect([reason(user), users.get(username).password]).toEqual(
        isRefused ? ['PasswordNotChanged', 'first-password'] : ['InSync', 'second-password'],
      );

      users.clear();
      await wait(6);
      expect([reason(user), users.get(username).password]).toEqual(['InSync', 'second-password']);
      const writes = vendor.writes.length;
      await wait(6);
      expect(vendor.writes).toHaveLength(writes);

      await bed.apply(host({ userRefs: null }));
      await bed.delete(user);
      expect([users.size, bed.cluster.find(user)]).toEqual([0, undefined]);
    },
  );

  it('is taken over from the operator with no write, and its Secret is released', async () => {
    const { bed, vendor, running, wait, reason, status } = scene();
    const { id, users } = await running(host());
    users.set(username, { password: 'first-password' });
    const finalizer = `${OLD_FINALIZER}_default_${user.metadata.name}`;
    const left = withPassword('first-password', { finalizers: [finalizer] });
    await bed.apply(left, formerly(user, { clustersEvents: { [id]: 'Created' } }, finalizer));
    await wait();
    expect([reason(user), vendor.sent(USER_WRITES), bed.cluster.get(left).metadata.finalizers ?? []]).toEqual(
      ['InSync', [], []],
    );
    expect(status(host()).availableUsers).toEqual([user.metadata]);
  });
});
