import { describe, expect, it } from 'vitest';
import { NoAnswer } from '../../../src/io/http/transport.ts';
import { CONTRARY } from '../../../src/sandbox/instaclustr/behaviour.ts';
import { kafkaBody, openSearchBody } from '../../sandbox/instaclustr/vendor.ts';
import { BOTH_WAYS, control, copyOf, CREATE, kafka, openSearch, scene, secret } from './scene.ts';

const restore = (source, more = {}) => ({
  ...openSearch({}, { name: 'restored' }),
  spec: { restoreFrom: { clusterId: source.id, pointInTime: 1676369341601, ...more } },
});

describe.each(BOTH_WAYS)('creating a cluster, the %s way', (_, behaviour) => {
  it.each([kafka(), openSearch()])(
    'makes one $kind, tagged with its uid, and leaves the spec alone',
    async (manifest) => {
      const { bed, vendor, running, status, reason, events } = scene({ behaviour });
      const cluster = await running(manifest);
      const { metadata, spec } = bed.cluster.get(manifest);
      expect(vendor.writes).toHaveLength(1);
      expect(cluster.definition.dataCentres[0].tags).toEqual([{ key: 'hawser-uid', value: metadata.uid }]);
      expect(spec).toEqual(manifest.spec);
      expect(status(manifest)).toMatchObject({
        state: 'RUNNING',
        currentClusterOperationStatus: 'NO_OPERATION',
      });
      expect([reason(manifest), events(manifest)]).toEqual(['Running', ['Created']]);
    },
  );

  it.each([
    ['create', () => kafka(), CREATE],
    ['restore', (source) => restore(source), /restore/],
  ])('finds it again after the reply to a %s is lost', async (_, make, request) => {
    const { bed, vendor, skip, status, reason } = scene({ behaviour });
    const manifest = make(vendor.existing(openSearchBody()));
    vendor.loseReply(request);
    await bed.apply(manifest);
    for (const minutes of [1, 10, 20]) await skip(minutes);
    expect(vendor.writes).toHaveLength(1);
    expect([status(manifest).id, reason(manifest)]).toEqual([vendor.everCreated()[1].id, 'Running']);
  });

  it('ends with one cluster wherever a kill strikes', async () => {
    for (let survives = 0, killed = true; killed; survives++) {
      const { bed, vendor, skip, reason } = scene({ behaviour });
      let requests = 0;
      bed.cluster.apply(kafka());
      // The last request that gets out is never answered, and none follows it.
      bed.intercept = async (_, deliver) => {
        if (requests++ < survives) return deliver();
        if (requests === survives + 1) await deliver();
        throw new NoAnswer('was killed');
      };
      await bed.driver.send(await bed.driver.prepare(kafka()));
      killed = requests > survives;
      bed.intercept = (_, deliver) => deliver();
      bed.driver.post = bed.replica();
      for (const minutes of [0, 11, 5, 1]) await skip(minutes);
      expect([vendor.everCreated().length, reason(kafka())], `killed at request ${survives}`).toEqual([
        1,
        'Running',
      ]);
    }
  });

  it('creates once from two replicas and from a stale snapshot', async () => {
    const { bed, vendor, wait, status } = scene({ behaviour });
    bed.cluster.apply(kafka());
    const call = await bed.driver.prepare(kafka());
    await Promise.all([bed.replica(), bed.replica()].map((post) => post(call.path, call.body)));
    await wait();
    bed.driver.commit(call, await bed.driver.send(call));
    await wait();
    expect(vendor.everCreated().map(({ id }) => id)).toEqual([status(kafka()).id]);
  });

  it('creates nothing beside a cluster of the same name, and adopts it when told to', async () => {
    const { bed, vendor, message, reason, status } = scene({ behaviour });
    vendor.existing(kafkaBody({ name: 'orders-2' }));
    const { id } = vendor.existing(kafkaBody());
    await bed.apply(kafka());
    expect(message(kafka())).toContain(
      `kubectl annotate kafkas.clusters.instaclustr.com orders -n default --overwrite hawser.dev/adopt=${id}`,
    );
    await bed.apply(control(kafka(), 'adopt', id));
    expect([reason(kafka()), status(kafka()).id, vendor.writes]).toEqual(['Running', id, []]);
  });

  it("restores without taking its source's settings for drift, or the copy for a duplicate", async () => {
    const { vendor, running, condition, reason } = scene({ behaviour });
    const source = await running(openSearch());
    const manifest = restore(source, { restoredClusterName: 'Second', indexNames: 'a,b' });
    const copy = await running(manifest);
    expect(JSON.parse(vendor.writes[1].body)).toEqual(manifest.spec.restoreFrom);
    expect([copy.definition.name, condition(manifest, 'Drifted').status]).toEqual(['Second', 'False']);
    expect([reason(manifest), reason(openSearch())]).toEqual(['Running', 'Running']);
  });
});

it('applies what the manifest of a restore adds, once the cluster runs', async () => {
  const { vendor, running, condition } = scene();
  const manifest = restore(vendor.existing(openSearchBody()));
  const copy = await running({
    ...manifest,
    spec: { ...manifest.spec, twoFactorDelete: [{ email: 'ops@example.com' }] },
  });
  expect([copy.definition.twoFactorDelete, condition(manifest, 'Drifted').status]).toEqual([
    [{ confirmationEmail: 'ops@example.com' }],
    'False',
  ]);
});

describe('a create whose outcome is unknown', () => {
  it('is sent again only after an empty search 15 minutes later, and never after a failed one', async () => {
    const { bed, vendor, skip, reason } = scene();
    vendor.fail(CREATE, 503, 1);
    await bed.apply(kafka());
    await skip(14);
    expect([vendor.writes.length, reason(kafka())]).toEqual([1, 'AwaitingOutcome']);
    const heal = vendor.fail(/data-sources\/clusters/, 404);
    await skip(2);
    expect(vendor.writes).toHaveLength(1);
    heal();
    await skip(1);
    expect([vendor.writes.length, vendor.everCreated().length]).toEqual([2, 1]);
  });

  it('reports a duplicate that turns up later, and deletes neither', async () => {
    const { bed, vendor, skip, message, reason } = scene({ behaviour: { listingDelay: 20 * 60_000 } });
    vendor.loseReply(CREATE);
    await bed.apply(kafka());
    await skip(16);
    await skip(11);
    const [first] = vendor.everCreated();
    expect([reason(kafka()), vendor.clusters().length]).toEqual(['DuplicateClusters', 2]);
    expect(message(kafka())).toContain(first.id);
    first.delete();
    await skip(11);
    expect(reason(kafka())).toBe('Running');
  });

  it('is not repeated in another account', async () => {
    const { bed, vendor, skip, reason } = scene({ behaviour: CONTRARY });
    vendor.addAccount({ username: 'team', apiKey: 'team-key' });
    vendor.loseReply(CREATE);
    await bed.apply(kafka());
    await bed.apply(
      secret('team', { username: 'team', apiKey: 'team-key' }),
      kafka({ credentialsSecretRef: { name: 'team' } }),
    );
    await skip(20);
    expect([reason(kafka()), vendor.writes.length]).toEqual(['AccountChanged', 1]);
  });
});

describe('a create that cannot succeed', () => {
  it.each([
    [kafka({ version: '2.0.0' }), /2\.0\.0 is not offered; the choices are .*3\.9\.2/],
    [kafka({ name: 'a b' }), /name must be 3 to 48/],
    [kafka({ slaTier: null }), /slaTier must be/],
    [kafka({ replicationFactor: 0 }), /must be 3 or 5/],
    [kafka({ centre: { nodesNumber: 4 } }), /multiple of/],
    [kafka({ centre: { network: '8.8.8.0/24' } }), /private range/],
    [
      kafka({ centre: { privateLink: [{ advertisedHostname: 'k.example' }] } }),
      /needs AWS_VPC and a private/,
    ],
    [kafka({ centre: { awsSettings: [{ backupBucket: 'b' }] } }), /account of your own/],
    [kafka({ centre: { cloudProviderSettings: [{ resourceGroup: 'g' }] } }), /resourceGroup does not apply/],
    [kafka({ privateNetwork: true, privateNetworkCluster: false }), /must agree/],
    [kafka({ twoFactorDelete: [{ email: 'a' }, { email: 'b' }] }), /twoFactorDelete can have only one/],
    [openSearch({ centre: { numberOfRacks: 0 } }), /from 2 to 5/],
    [openSearch({ dataNodes: null }), /needs spec.dataNodes/],
  ])('is not sent: case %#', async (manifest, why) => {
    const { bed, vendor, message, reason } = scene();
    await bed.apply(manifest);
    expect([reason(manifest), vendor.writes]).toEqual(['InvalidSpec', []]);
    expect(message(manifest)).toMatch(why);
    await bed.delete(manifest);
    expect(bed.cluster.find(manifest)).toBeUndefined();
  });

  it('backs off once refused, quotes no password, and goes again at an edit', async () => {
    const { bed, vendor, wait, message } = scene();
    const restProxy = [
      {
        version: '5.0.0',
        integrateRestProxyWithSchemaRegistry: true,
        schemaRegistryPassword: 'registry-secret',
      },
    ];
    const body = JSON.stringify({ errors: [{ message: 'registry-secret is too weak' }] });
    const heal = vendor.intercept(CREATE, () => ({ status: 400, body }), Infinity);
    await bed.apply(kafka({ restProxy }));
    await wait(5);
    expect(vendor.writes.length).toBeLessThan(7);
    expect(message(kafka())).toMatch(/400 .*: \[redacted\] is too weak/);
    heal();
    await bed.apply(kafka());
    expect(vendor.everCreated()).toHaveLength(1);
  });
});

describe('a copy of an object', () => {
  it('only observes, and cannot adopt while the original manages the cluster', async () => {
    const { bed, vendor, running, reason, status } = scene();
    const { id } = await running(kafka());
    const copy = copyOf(bed.cluster.get(kafka()), { namespace: 'drill' });
    await bed.apply({ ...copy, spec: kafka({ description: 'edited' }).spec });
    expect([reason(copy), status(copy).state, status(copy).id]).toEqual([
      'AdoptionRequired',
      'RUNNING',
      undefined,
    ]);
    await bed.apply(control(copy, 'adopt', id));
    expect(reason(copy)).toBe('AlreadyManaged');
    await bed.delete(copy);
    expect([bed.cluster.find(copy), vendor.writes.length]).toEqual([undefined, 1]);
  });

  it('keeps the cluster alive when the original is deleted, and can then adopt it', async () => {
    const { bed, running, reason } = scene();
    const cluster = await running(kafka());
    const copy = copyOf(bed.cluster.get(kafka()), { namespace: 'new-home' });
    await bed.apply(copy);
    await bed.delete(kafka());
    await bed.apply(control(copy, 'adopt', cluster.id));
    expect([cluster.state, reason(copy)]).toEqual(['RUNNING', 'Running']);
    await bed.delete(copy);
    expect(cluster.state).toBe('DELETING');
  });

  it("does not take the original's unfinished restore for its own", async () => {
    const { bed, vendor, skip } = scene({ behaviour: CONTRARY });
    const manifest = restore(vendor.existing(openSearchBody()));
    vendor.loseReply(/restore/);
    await bed.apply(manifest);
    const copy = copyOf(bed.cluster.get(manifest), { namespace: 'drill' });
    await bed.apply(control(manifest, 'paused', 'true'), copy);
    await skip(11);
    await bed.delete(copy);
    await skip(5);
    expect([bed.cluster.find(copy), vendor.clusters().length, vendor.writes.length]).toEqual([
      undefined,
      2,
      1,
    ]);
  });
});

describe('credentials', () => {
  it.each([
    ['NoCredentials', { env: {} }, {}],
    ['NamespaceNotAllowed', { settings: { 'instaclustr-namespaces': 'a,b' } }, {}],
    ['SecretNotFound', {}, { credentialsSecretRef: { name: 'absent' } }],
  ])('no request is made under %s', async (expected, options, spec) => {
    const { bed, vendor, reason } = scene(options);
    await bed.apply(kafka(spec));
    expect([reason(kafka()), vendor.calls]).toEqual([expected, []]);
  });

  it("uses a namespace's own account, and takes no other account's 404 for a deletion", async () => {
    const { bed, vendor, wait, reason, status } = scene();
    vendor.addAccount({ username: 'team', apiKey: 'team-key' });
    await bed.apply(
      secret('team', { USERNAME: 'team', APIKEY: 'team-key\n' }),
      kafka({ credentialsSecretRef: { name: 'team' } }),
    );
    await wait();
    expect([vendor.clusters('team').length, vendor.clusters().length]).toEqual([1, 0]);
    await bed.apply(kafka());
    await bed.delete(kafka());
    expect([reason(kafka()), status(kafka()).state]).toEqual(['AccountChanged', 'RUNNING']);
  });

  it.each([
    [{ settings: { 'instaclustr-url': 'api.example' } }, /http or https/],
    [{ settings: { 'instaclustr-rate': '0' } }, /above 0/],
    [{ env: { HAWSER_INSTACLUSTR_USERNAME: 'alone' } }, /together/],
  ])('refuses a bad setting: case %#', (options, why) => expect(() => scene(options)).toThrow(why));
});
