import { describe, expect, it } from 'vitest';
import { SANDBOX_ACCOUNT } from '../../../../src/sandbox/instaclustr/simulator.ts';
import { kafkaBody, MINUTE } from '../../../sandbox/instaclustr/vendor.ts';
import { example, MEMORY, scene, secret, zookeeper } from '../scene.ts';

/** What two objects may both ask for, and how many of it the account has ever had. */
const THINGS = {
  'a cluster': (vendor) => ({
    make: (namespace, spec) => zookeeper(spec, { namespace }),
    count: () => vendor.named('locks').length,
    loser: 'AdoptionRequired',
  }),
  'a peering': (vendor) => {
    const cdcId = vendor.existing(kafkaBody()).dataCentreId;
    return {
      make: (namespace, spec) =>
        example('awsvpcpeering')({ clusterRef: null, cdcId, ...spec }, { namespace }),
      count: () => vendor.members().length,
      loser: 'InSync',
    };
  },
};

describe.each(Object.keys(THINGS))('%s that two namespaces ask for', (thing) => {
  function contest() {
    const site = scene({ behaviour: { listingDelay: 3 * MINUTE } });
    return { ...site, ...THINGS[thing](site.vendor) };
  }

  it('is created once, though it is not listed yet when the second comes', async () => {
    const { bed, wait, reason, message, make, count, loser } = contest();
    await bed.apply(make('b'));
    await bed.apply(make('a'));
    expect([reason(make('a')), count()]).toEqual(['AwaitingOutcome', 1]);
    expect(message(make('a'))).not.toContain('b/');
    await wait(20);
    expect([reason(make('a')), count()]).toEqual([loser, 1]);
  });

  it.each([
    ['a', 'b'],
    ['b', 'a'],
  ])("is created once, at whichever of %s's requests %s is checked", async (first, second) => {
    for (let place = 0, requests = 1; place < requests; place++) {
      const { bed, wait, skip, condition, make, count } = contest();
      bed.cluster.apply(make(first));
      let seen = 0;
      bed.intercept = async (_, deliver) => {
        if (seen++ !== place) return deliver();
        const { intercept } = bed;
        bed.intercept = (__, other) => other();
        bed.cluster.apply(make(second));
        await bed.sync(make(second));
        bed.intercept = intercept;
        return deliver();
      };
      await bed.sync(make(first));
      requests = seen;
      await wait();
      await skip(20);
      const isReady = [first, second].some((namespace) => condition(make(namespace)).status === 'True');
      expect([place, count(), isReady]).toEqual([place, 1, true]);
    }
  });

  it('is created once when both are checked step for step', async () => {
    const { bed, wait, make, count } = contest();
    const both = [make('a'), make('b')].map((one) => bed.cluster.apply(one));
    await Promise.all(both.map((one) => bed.sync(one)));
    await wait(2);
    expect(count()).toBe(1);
  });

  it('is not held up by one that only says that it is creating it', async () => {
    const { bed, clock, make, count } = contest();
    const login = { username: SANDBOX_ACCOUNT.username, apiKey: 'wrong-key' };
    await bed.apply(secret('account', login, { namespace: 'a' }));
    const { metadata } = bed.cluster.apply(make('a', { credentialsSecretRef: { name: 'account' } }));
    const claims = { create: { state: 'open', nonce: 'n', at: clock.now() } };
    const annotations = { [MEMORY]: JSON.stringify({ version: 1, uid: metadata.uid, claims }) };
    bed.cluster.patch(make('a'), { metadata: { annotations } });
    await bed.apply(make('b'));
    expect(count()).toBe(1);
  });
});
