import { expect, it } from 'vitest';
import { USER_APIS } from '../../../../src/providers/instaclustr/kinds/users/user-api.ts';
import { isA } from '../../../../src/sdk/kube/objects.ts';
import { audit, handingBack, importing, plan } from '../../../commands/support.ts';
import { kafkaBody } from '../../../sandbox/instaclustr/vendor.ts';
import {
  ADDRESS,
  example,
  examples,
  kafka,
  kafkaConnect,
  maintenance,
  nodeReload,
  OLD_FINALIZER,
  postgresql,
  scene,
} from '../scene.ts';

const WITHOUT_FINALIZER = ['MaintenanceEvents', 'NodeReload'];

it("hands every kind back with the operator's finalizer and its id, and asks nothing of Instaclustr", async () => {
  const { bed, vendor, wait } = scene();
  await bed.apply(...bed.kinds.flatMap(({ resource }) => examples(resource.kind.toLowerCase())));
  await wait(5);
  const objects = bed.kinds.flatMap(({ resource }) => bed.cluster.list(resource));
  const linkOf = ({ status }) => status.id ?? status.certId;
  // The operator finds a topic, an ACL or a rule by its spec.
  const linked = objects.filter((one) => linkOf(one) && !/^(Topic|KafkaACL|Cluster)/.test(one.kind));
  expect(new Set(linked.map(({ kind }) => kind)).size).toBe(18);
  for (const one of linked) bed.cluster.setStatus(one, {});
  const calls = vendor.calls.length;

  expect([...(await handingBack(bed)).failures]).toEqual([]);
  expect(linked.map((one) => linkOf(bed.cluster.get(one)))).toEqual(linked.map(linkOf));
  for (const one of objects) {
    const isUser = USER_APIS.some(({ app }) => isA(one, app.users));
    const finalizer = isUser ? `${OLD_FINALIZER}_default_${one.metadata.name}` : OLD_FINALIZER;
    expect([one.kind, ...(bed.cluster.get(one).metadata.finalizers ?? [])]).toEqual(
      WITHOUT_FINALIZER.includes(one.kind) ? [one.kind] : [one.kind, finalizer],
    );
  }
  expect([(await handingBack(bed)).steps.size, vendor.calls.length]).toEqual([0, calls]);
});

it('says at a hand-back which PostgreSQLUsers are missing, and which will be acted on again', async () => {
  const { bed, running } = scene();
  const users = { apiVersion: nodeReload().apiVersion, kind: 'PostgreSQLUser', plural: 'postgresqlusers' };
  bed.cluster.install(users);
  bed.cluster.apply({ ...users, metadata: { name: 'kept' } });
  await running(postgresql({ userRefs: ['kept', 'gone'].map((name) => ({ name, namespace: 'default' })) }));
  expect([...(await handingBack(bed)).notes].filter((note) => note.includes('PostgreSQLUser'))).toEqual([
    expect.stringMatching(/^PostgreSQL default\/ledger: .*role of PostgreSQLUser default\/kept/),
    expect.stringMatching(/PostgreSQLUser default\/gone does not exist.*spec.userRefs/),
  ]);
});

it('says at a hand-back what the operator would get wrong of a package, a nameless data centre and a move', async () => {
  const { bed, wait } = scene();
  await bed.apply(example('cadence')(), kafka(), maintenance());
  await wait(3);
  expect([...(await handingBack(bed)).notes]).toEqual(
    expect.arrayContaining(
      [
        /^Cadence default\/workflows: .*Cassandra default\/cassandra-workflows/,
        /^Kafka default\/orders: Set spec.dataCentres\[0].name to US_EAST_1/,
        /^MaintenanceEvents default\/after-the-sale: .*not been moved/,
      ].map((pattern) => expect.stringMatching(pattern)),
    ),
  );
});

it("imports a Mirror of a cluster of the account, and leaves out one whose source's password it cannot have", async () => {
  const { bed, vendor, running, wait } = scene();
  const { id } = await running(kafka(), kafkaConnect());
  const mirror = (name, source) =>
    example('mirror')({ sourceCluster: [{ alias: name, ...source }] }, { name });
  const own = mirror('own', { managedCluster: [{ sourceKafkaClusterId: id, usePrivateIps: true }] });
  await bed.apply(
    own,
    mirror('far', { externalCluster: [{ sourceConnectionProperties: 'password=hunter22' }] }),
  );
  await wait(2);

  const imported = await importing(bed, { includeSecrets: true });
  const { clusterRef: _, ...spec } = own.spec;
  expect(imported.manifests.filter(({ kind }) => kind === 'Mirror').map((one) => one.spec)).toEqual([
    { ...spec, kafkaConnectClusterId: vendor.named('connectors')[0].id },
  ]);
  expect(imported.notes).toContainEqual(expect.stringMatching(/mirror far .*password/));
  expect(JSON.stringify(imported)).not.toContain('hunter22');

  const fresh = scene();
  fresh.bed.upstreams[ADDRESS] = vendor;
  const writes = vendor.writes.length;
  expect(await plan(fresh.bed, imported.manifests)).toMatchObject({ result: 'in-step' });
  await fresh.bed.apply(...imported.manifests);
  expect([fresh.reason(imported.manifests.at(-1)), vendor.writes.length]).toEqual(['InSync', writes]);
});

it("audits a Cadence's package as declared by its file, and a Mirror by its source too", async () => {
  const { bed, vendor, wait } = scene();
  const from = (alias) =>
    example('mirror')(
      { sourceCluster: [{ ...example('mirror')().spec.sourceCluster[0], alias }] },
      { name: alias },
    );
  const files = [example('cadence')(), kafka(), kafkaConnect(), from('one')];
  await bed.apply(...files, from('two'));
  await wait(4);
  const { report } = await audit(bed, files, { hasCluster: false });
  expect([
    report.undeclared.map(({ kind, name }) => `${kind} ${name}`),
    report.errors,
    vendor.members().length,
  ]).toEqual([['Mirror two orders.*'], [], 2]);
});

it('warns at a hand-back that the operator would create a namesake of a cluster that was not adopted', async () => {
  const { bed, vendor } = scene();
  vendor.existing(kafkaBody());
  await bed.apply(kafka());
  expect([...(await handingBack(bed)).notes]).toEqual([
    expect.stringContaining('will create one, though one may exist'),
  ]);
});
