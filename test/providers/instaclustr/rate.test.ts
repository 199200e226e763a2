import { expect, it } from 'vitest';
import { example, kafka, openSearch, scene, secret } from './scene.ts';

/** What makes the nth object of a kind another resource. */
const VARIANTS = {
  topic: (n) => ({ topic: `topic-${n}` }),
  clusternetworkfirewallrule: (n) => ({ network: `192.0.2.${n}/32` }),
  awsvpcpeering: (n) => ({ peerVpcId: `vpc-${n}` }),
  azurevnetpeering: (n) => ({ peerVirtualNetworkName: `network-${n}` }),
  gcpvpcpeering: (n) => ({ peerVpcNetworkName: `network-${n}` }),
  awssecuritygroupfirewallrule: (n) => ({ securityGroupId: `sg-${n}` }),
  awsendpointserviceprincipal: (n) => ({ principalArn: `arn:aws:iam::123456789012:role/role-${n}` }),
  awsencryptionkey: (n) => ({ arn: `arn:aws:kms:us-east-1:123456789012:key/${n}` }),
  exclusionwindow: (n) => ({ startHour: n }),
  opensearchegressrules: (n) => ({ openSearchBindingId: `channel-${n}` }),
};

it(
  "keeps an account with 200 objects of mixed kinds under the vendor's rate limit",
  { timeout: 240_000 },
  async () => {
    const { bed, vendor, clock, wait, condition } = scene({ settings: { 'instaclustr-rate': undefined } });
    vendor.requestsPerSecond = 35;
    const [times, refusals] = [[], []];
    vendor.intercept(
      /./,
      (serve) => {
        const reply = serve();
        (reply.status === 429 ? refusals : times).push(clock.now());
        return reply;
      },
      Infinity,
    );
    const some = (count, make) => Array.from({ length: count }, (_, n) => make(n));
    const userRefs = some(10, (n) => ({ name: `user-${n}`, namespace: 'default' }));
    const objects = [
      kafka({ userRefs }),
      openSearch(),
      ...some(6, (n) => kafka({}, { name: `kafka-${n}` })),
      ...userRefs.map(({ name }) => example('kafkauser')({ secretRef: { name } }, { name })),
      ...some(2, (n) => example('usercertificate')({ userRef: userRefs[n] }, { name: `user-${n}` })),
      ...Object.entries(VARIANTS).flatMap(([kind, vary]) =>
        some(18, (n) => example(kind)(vary(n), { name: `${kind}-${n}` })),
      ),
    ];
    expect(objects).toHaveLength(200);
    await bed.apply(
      ...userRefs.map(({ name }) => secret(name, { username: name, password: 'password' })),
      ...objects,
    );
    const unready = () => objects.filter((one) => condition(one)?.status !== 'True');
    for (let minute = 0; minute < 20 && unready().length > 0; minute++) await wait();
    expect(unready().map((one) => [one.metadata.name, condition(one)])).toEqual([]);
    expect([vendor.everCreated().length, vendor.members().length]).toEqual([8, 8 * 18 + 2]);

    await wait(2);
    const [start, writes] = [clock.now(), vendor.writes.length];
    await wait(10);
    const perSecond = times.filter((time) => time >= start).length / ((clock.now() - start) / 1000);
    expect([refusals, vendor.writes.length - writes, unready()]).toEqual([[], 0, []]);
    // Above three, each is checked about once a minute; below four, the default rate has room for work.
    expect(Math.floor(perSecond)).toBe(3);
  },
);
