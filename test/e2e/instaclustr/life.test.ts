import { readdirSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { SANDBOX_ACCOUNT } from '../../../src/sandbox/instaclustr/simulator.ts';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { findCondition } from '../../../src/sdk/kube/conditions.ts';
import {
  backup,
  control,
  core,
  examples,
  kafka,
  kafkaUser,
  OLD_FINALIZER,
  openSearch,
  RESIZE,
  secret,
  topic,
} from '../../providers/instaclustr/scene.ts';
import { kafkaBody, openSearchBody } from '../../sandbox/instaclustr/vendor.ts';
import { parseManifests, readManifests, ref } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks, upstream } from '../../support/needs.ts';
import { STACK_NEEDS } from '../../support/stack.ts';
import { startSite, startVendor } from './site.ts';

const theirs = (...path) => readManifests(upstream('instaclustr', ...path));
const allOf = (folder) =>
  readdirSync(upstream('instaclustr', folder)).flatMap((file) => theirs(folder, file));
const KUBEVIRT = [
  ['kubevirt.io/v1', 'VirtualMachine'],
  ['cdi.kubevirt.io/v1beta1', 'DataVolume'],
];

const UNSERVED_CRD = {
  ...ref('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'mongodbs.clusters.instaclustr.com'),
  spec: {
    group: 'clusters.instaclustr.com',
    scope: 'Namespaced',
    names: { kind: 'MongoDB', plural: 'mongodbs' },
    versions: [
      { name: 'v1beta1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } },
    ],
  },
};

describe.skipIf(lacks(...STACK_NEEDS, 'kube-controller-manager'))(
  'Instaclustr objects, from first to last',
  () => {
    let vendor, site, cluster, inherited;
    const heirloom = kafka(
      { privateNetworkCluster: true, centre: { name: 'main' } },
      { name: 'heirloom', namespace: 'old' },
    );
    const oldService = mergePatch(core('Service', 'heirloom-service', 'old'), {
      metadata: { labels: { 'instaclustr.com/clusterName': 'heirloom' } },
      spec: { clusterIP: 'None', ports: [{ name: 'app', port: 80, targetPort: 9092 }] },
    });
    const oldEndpoints = {
      ...core('Endpoints', 'heirloom-service', 'old'),
      subsets: [{ addresses: [{ ip: '10.9.9.9' }], ports: [{ name: 'app', port: 9092 }] }],
    };
    const addresses = async (name, namespace) =>
      (await cluster.get(core('Endpoints', `${name}-service`, namespace))).subsets[0].addresses.map(
        ({ ip }) => ip,
      );
    const remote = ({ status }) => vendor.everCreated().find(({ id }) => id === status.id);

    beforeAll(async () => {
      vendor = await startVendor();
      inherited = vendor.existing(kafkaBody({ name: 'heirloom', privateNetworkCluster: true }));
      site = await startSite(vendor, {
        settings: { kubevirt: true },
        controllerManager: true,
        async before(cluster) {
          await cluster.apply([...allOf('kubevirt'), ...allOf('crds-2023')]);
          await cluster.createNamespace('old');
          await cluster.apply([
            mergePatch(heirloom, { metadata: { finalizers: [OLD_FINALIZER] } }),
            oldService,
            oldEndpoints,
          ]);
          await cluster.patchStatus(heirloom, { id: inherited.id, state: 'RUNNING' });
        },
      });
      cluster = site.cluster;
    });
    afterAll(() => Promise.all([site?.stop(), vendor?.close()]));

    it("takes over the operator's cluster and its Service in place, and then writes nothing", async () => {
      const { metadata } = await site.expectReason(heirloom, 'Running');
      await eventually(async () => {
        expect(await addresses('heirloom', 'old')).toEqual(['10.0.0.1', '10.0.0.2', '10.0.0.3']);
        expect((await cluster.get(oldService)).metadata.ownerReferences).toMatchObject([
          { uid: metadata.uid },
        ]);
        expect((await cluster.get(heirloom)).metadata.finalizers).not.toContain(OLD_FINALIZER);
      });
      const checks = () => vendor.sent(new RegExp(`clusters/v2/${inherited.id} `)).length;
      const writes = () => cluster.writeCount({ resource: ['kafkas', 'services', 'endpoints', 'secrets'] });
      await eventually(
        async () => {
          const [checksBefore, writesBefore] = [checks(), await writes()];
          await eventually(() => expect(checks()).toBeGreaterThanOrEqual(checksBefore + 2));
          expect(await writes()).toBe(writesBefore);
        },
        { timeout: 30_000 },
      );
      expect(vendor.writes).toEqual([]);
    });

    it.each(['v0.1.5', 'main'])(
      'the cluster examples of %s are created, edited, drift and are deleted',
      async (shape) => {
        const files = [
          'clusters_v1beta1_kafka',
          'clusters_v1beta1_opensearch',
          'onpremises_clusters_v1beta1_kafka',
          'clusters_v1beta1_opensearch_restore',
        ];
        const manifests = files.flatMap((file) => theirs('examples', shape, `${file}.yaml`));
        const source = vendor.existing(openSearchBody({ name: `source-${shape.replaceAll('.', '')}` }));
        manifests[3].spec.restoreFrom.clusterId = source.id;
        await cluster.apply(secret('instaclustr-cloud-init-secret', { userdata: '#cloud-config' }));

        async function life(manifest) {
          const { name } = manifest.metadata;
          await cluster.apply(manifest);
          const object = await site.expectReason(manifest, 'Running');
          const made = remote(object);
          expect([object.spec, object.status.nodeCount]).toEqual([manifest.spec, '3/3']);
          await eventually(async () => expect(await addresses(name)).toHaveLength(3));

          const { dataCentres: [centre] = [], restoreFrom, onPremisesSpec } = manifest.spec;
          const larger =
            manifest.kind === 'Kafka'
              ? { dataCentres: [{ ...centre, nodesNumber: 6 }] }
              : { dataNodes: [{ nodeSize: 'SRH-DEV-t4g.small-30', nodesNumber: 3 }] };
          await cluster.patch(manifest, { spec: { description: 'edited', ...larger } });
          await eventually(async () => expect(await addresses(name)).toHaveLength(6));
          expect([
            made.definition.description,
            vendor.sent(RESIZE).filter(({ path }) => path.includes(made.id)).length,
          ]).toEqual(['edited', 1]);
          expect(made.definition.name).toBe(restoreFrom?.restoredClusterName ?? manifest.spec.name);
          if (onPremisesSpec) await expectMachines(made, 6, 12);

          await site.expectReason(manifest, 'Running');
          const drift = async () => (await cluster.get(manifest)).status.drift;
          made.definition.description = 'from the console';
          await eventually(async () =>
            expect(await drift()).toEqual([
              { path: 'spec.description', desired: 'edited', observed: 'from the console' },
            ]),
          );
          await cluster.patch(manifest, { spec: { description: 'from the console' } });
          await eventually(async () => expect(await drift()).toBeUndefined());

          await cluster.delete(manifest);
          await site.expectGone(manifest);
          expect([made.state, vendor.sent(new RegExp(`^DELETE.*${made.id}`)).length]).toEqual(['DELETED', 1]);
          await site.expectGone(
            core('Service', `${name}-service`),
            core('Secret', `default-user-password-${name}`),
          );
          if (onPremisesSpec) await expectMachines(made, 0, 0);
        }
        await Promise.all(manifests.map(life));
      },
    );

    /** Each was stored by a CRD that prunes what it does not know, so what is still there was accepted. */
    async function expectMachines({ id }, machineCount, volumeCount) {
      const [machines, volumes] = await eventually(async () => {
        const lists = await Promise.all(
          KUBEVIRT.map((kind) =>
            cluster.list(...kind, undefined, { labelSelector: `instaclustr.com/clusterID=${id}` }),
          ),
        );
        expect(lists.map((list) => list.length)).toEqual([machineCount, volumeCount]);
        return lists;
      });
      for (const { spec } of machines.filter(({ metadata }) => metadata.labels.node)) {
        expect(spec.template.metadata.labels).toMatchObject({
          node: 'worker-node',
          nodeRack: expect.any(String),
        });
        expect(spec.template.spec).toMatchObject({
          domain: {
            resources: { requests: { cpu: expect.any(String), memory: expect.any(String) } },
            devices: {
              disks: [
                { bootOrder: 1, disk: { bus: 'virtio' } },
                { cache: 'none' },
                { serial: 'DATADISK', io: 'native' },
              ],
              interfaces: [{ bridge: {} }],
            },
          },
          networks: [{ pod: {} }],
          volumes: [
            { persistentVolumeClaim: {} },
            { cloudInitNoCloud: { secretRef: {} } },
            { persistentVolumeClaim: {} },
          ],
        });
      }
      for (const { spec } of volumes) {
        expect(spec.source.blank ?? spec.source.http.url).toBeTruthy();
        expect(spec.pvc.resources.requests.storage).toMatch(/Gi$/);
      }
    }

    it("the operator's other examples go through their life, or say why not", async () => {
      const manifests = ['kafkauser', 'topic', 'kafkaacl'].flatMap((kind) =>
        theirs('examples/main', `kafkamanagement_v1beta1_${kind}.yaml`),
      );
      manifests.push(...theirs('examples/main', 'clusterresources_v1beta1_opensearchuser.yaml'));
      const clusterless = ['clusterbackup', 'clusternetworkfirewallrule'].flatMap((kind) =>
        theirs('examples/main', `clusterresources_v1beta1_${kind}.yaml`),
      );
      const refs = (...names) => ({ userRefs: names.map((name) => ({ name, namespace: 'default' })) });
      const host = vendor.existing(kafkaBody({ name: 'host' }));
      host.id = manifests.find(({ kind }) => kind === 'Topic').spec.clusterId;
      const clusters = [
        control(kafka(refs('kafkauser-sample'), { name: 'host' }), 'adopt', host.id),
        openSearch(refs('test-user-1', 'test-user-2'), { name: 'host' }),
      ];
      await cluster.apply([...manifests, ...clusterless, ...clusters]);

      const served = manifests.filter(({ kind }) => kind !== 'Secret');
      for (const each of served) await site.expectReason(each, 'InSync');
      await site.expectReason(clusterless[0], 'InstaclustrError');
      await site.expectReason(clusterless[1], 'WaitingForDependency');
      const search = remote(await cluster.get(clusters[1]));
      await eventually(() => expect([host.users.size, search.users.size]).toEqual([1, 2]));
      expect([
        host.users.get('example-user').password,
        host.topics.size,
        host.acls.get('test').written.length,
      ]).toEqual(['ExamplePassword123', 1, 1]);

      for (const each of clusters) await cluster.patch(each, { spec: { userRefs: null } });
      for (const each of [...served, ...clusterless]) await cluster.delete(each);
      await site.expectGone(...served, ...clusterless);
      expect([host.users.size, search.users.size, host.topics.size, host.acls.has('test')]).toEqual([
        0,
        0,
        0,
        false,
      ]);
    });

    it('clusters, users, topics and rules applied together converge, each created once', async () => {
      const files = [
        'clusterbackup',
        'clusternetworkfirewallrule',
        'kafkaacl',
        'topic',
        'kafkauser',
        'opensearchuser',
        'kafka',
        'opensearch',
        'kafka-on-premises',
      ];
      const manifests = files.flatMap(examples);
      const before = vendor.writes.length;
      await cluster.apply(manifests);
      await eventually(async () => {
        for (const each of manifests.filter(({ kind }) => kind !== 'Secret')) {
          const { status } = await cluster.get(each);
          expect(findCondition(status, 'Ready'), each.kind).toMatchObject({ status: 'True' });
          expect(status.availableUsers).toEqual(each.spec.userRefs);
        }
      });
      const written = vendor.writes
        .slice(before)
        .map(({ path }) => /(clusters|users|topics|acls|rules|configs|backup)(\/v\d\/?)?$/.exec(path)[1]);
      expect(written.sort()).toEqual([
        'acls',
        'backup',
        'clusters',
        'clusters',
        'clusters',
        'rules',
        'topics',
        'users',
        'users',
      ]);
      await expectMachines(vendor.named('factory')[0], 4, 7);

      const [orders, catalogue] = ['orders', 'catalogue'].map((name) => vendor.named(name)[0]);
      await cluster.apply(secret('checkout-login', { username: 'checkout', password: 'rotated-password' }));
      orders.topics.get('payments').configs.set('retention.ms', '1');
      const start = Date.now();
      catalogue.backups.push({ start });
      await eventually(() =>
        expect([
          orders.users.get('checkout').password,
          orders.topics.get('payments').configs.get('retention.ms'),
        ]).toEqual(['rotated-password', '86400000']),
      );
      await eventually(async () =>
        expect(
          (await cluster.get(backup({}, { name: `snapshot-upload-${catalogue.id}-${start}` })))?.status,
        ).toMatchObject({ start, operationStatus: 'COMPLETED' }),
      );
      await eventually(async () =>
        expect((await cluster.events(topic())).map(({ reason }) => reason)).toContain('DriftCorrected'),
      );
    });

    it("a foreground deletion takes no broker's disk while a person has yet to confirm", async () => {
      const [manifest] = examples('kafka-on-premises').slice(-1);
      const [factory] = vendor.named('factory');
      factory.definition.twoFactorDelete = [{ confirmationEmail: 'ops@example.com' }];
      await cluster.delete(manifest, { propagationPolicy: 'Foreground' });
      await site.expectReason(manifest, 'AwaitingConfirmation');
      await eventually(async () => {
        const { finalizers, annotations } = (await cluster.get(manifest)).metadata;
        expect([
          finalizers.includes('foregroundDeletion'),
          annotations['instaclustr.com/clusterDeletion'],
        ]).toEqual([false, 'triggered']);
      });
      await expectMachines(factory, 4, 7);
      factory.delete();
      await site.expectGone(manifest);
      await expectMachines(factory, 0, 0);
      expect(factory.confirmationsAsked).toBe(1);
    });

    it('the API server refuses what cannot be created or changed', async () => {
      const refused = { name: 'refused' };
      await expect(cluster.apply(kafka({ centre: { nodesNumber: 4 } }, refused))).rejects.toThrow(
        /must be a multiple/,
      );
      await expect(cluster.apply(kafka({ slaTier: 'GOLD' }, refused))).rejects.toThrow(/slaTier must be/);
      await expect(cluster.apply(openSearch({ centre: { numberOfRacks: 0 } }, refused))).rejects.toThrow(
        /from 2 to 5/,
      );
      await expect(cluster.apply(openSearch({ dataNodes: null }, refused))).rejects.toThrow(
        /needs spec.dataNodes/,
      );
      await expect(cluster.apply(topic({ clusterRef: null }, refused))).rejects.toThrow(
        /clusterId or clusterRef/,
      );
      await expect(
        cluster.patch(examples('kafkauser')[1], { spec: { secretRef: { name: 'other' } } }),
      ).rejects.toThrow(/cannot be changed/);
    });

    it('the API server lets a rule go from a reference to an id, and no further', async () => {
      const [rule] = examples('clusternetworkfirewallrule');
      await cluster.patch(rule, { spec: { clusterId: vendor.named('orders')[0].id } });
      await expect(cluster.patch(rule, { spec: { clusterId: 'other' } })).rejects.toThrow(
        /cannot be changed/,
      );
    });

    it('the plan of an import is empty', async () => {
      vendor.addAccount({ username: 'importer', apiKey: 'full-key', readOnlyKey: 'read-key' });
      const account = { username: 'importer', apiKey: 'full-key' };
      const { id: clusterId } = vendor.existing(kafkaBody({ name: 'Found_1' }), account);
      vendor.existing(openSearchBody(), account);
      vendor.console(
        'POST',
        '/resources/applications/kafka/topics/v2',
        { clusterId, topic: 'A_b', partitions: 1, replicationFactor: 3 },
        account,
      );
      const env = { HAWSER_INSTACLUSTR_USERNAME: 'importer', HAWSER_INSTACLUSTR_API_KEY: 'read-key' };
      const imported = await site.cli(['import', 'instaclustr'], { env });
      expect(
        parseManifests(imported.stdout).map(({ kind }) => kind),
        imported.stderr,
      ).toEqual(['Kafka', 'Topic', 'OpenSearch']);
      const planned = await site.cli(['plan', '-f', '-'], { env, input: imported.stdout });
      expect(planned.code, planned.stdout + planned.stderr).toBe(0);
    });

    it('no password is in any log, event or status, even one that the vendor quotes', async () => {
      const restProxy = [
        {
          version: '5.0.0',
          integrateRestProxyWithSchemaRegistry: true,
          schemaRegistryPassword: 'registry-password',
        },
      ];
      const echo = (_, { body, headers }) => {
        const [password] = /[\w-]+-password/.exec(body);
        return {
          status: 400,
          body: JSON.stringify({ errors: [{ message: `${password} is weak for ${headers.authorization}` }] }),
        };
      };
      vendor.intercept(/registry-password|quoted-password/, echo, Infinity);
      const leaky = kafka({ restProxy }, { name: 'leaky' });
      await cluster.apply([
        leaky,
        secret('checkout-login', { username: 'checkout', password: 'quoted-password' }),
      ]);
      await site.expectReason(leaky, 'Refused');
      await site.expectReason(examples('kafkauser')[1], 'Refused');

      const { items } = JSON.parse(await cluster.kubectl(['get', 'hawser', '-A', '-o', 'json']));
      const said = [
        site.log(),
        site.metacontroller.log(),
        JSON.stringify(await cluster.list('v1', 'Event')),
        JSON.stringify(items.map(({ status, metadata }) => [status, metadata.annotations])),
      ];
      expect(said.map((text) => text.includes('[redacted] is weak'))).toEqual([true, false, true, true]);
      const passwords = [
        ...['registry', 'quoted', 'rotated', 'replace-this'].map((word) => `${word}-password`),
        'ExamplePassword123',
        'TestPass123!',
        SANDBOX_ACCOUNT.apiKey,
        `${SANDBOX_ACCOUNT.username}:${SANDBOX_ACCOUNT.apiKey}`,
        ...vendor.everCreated().map(({ defaultUserPassword }) => defaultUserPassword),
      ];
      expect(
        passwords.flatMap((each) => [each, btoa(each)]).filter((each) => said.join().includes(each)),
      ).toEqual([]);
    });

    it('doctor names a kind that would lose its controller, and a reference without consent', async () => {
      const codes = async () => {
        const { stdout, stderr } = await site.cli([
          'doctor',
          '--providers',
          'instaclustr',
          '--kubevirt',
          '-o',
          'json',
        ]);
        expect(stderr).toBe('');
        return JSON.parse(stdout)
          .findings.filter(({ severity }) => severity === 'problem')
          .map(({ code }) => code);
      };
      const before = await codes();
      await cluster.apply(UNSERVED_CRD);
      await cluster.untilServed(UNSERVED_CRD);
      await cluster.apply(ref('clusters.instaclustr.com/v1beta1', 'MongoDB', 'ledger', 'default'));
      await cluster.patch(heirloom, { spec: { userRefs: [{ name: 'checkout', namespace: 'default' }] } });
      expect((await codes()).filter((code) => !before.includes(code))).toEqual([
        'UnservedKind',
        'ReferenceNotAllowed',
      ]);
    });

    it("hand-back leaves the operator's finalizers and ids, sends nothing, and is harmless twice", async () => {
      const handBack = () => site.cli(['hand-back', 'instaclustr']);
      await cluster.delete(kafka({}, { name: 'leaky' }));
      await cluster.apply(secret('checkout-login', { username: 'checkout', password: 'rotated-password' }));
      await site.expectGone(kafka({}, { name: 'leaky' }));
      await site.expectReason(kafkaUser(), 'InSync');
      const writes = vendor.writes.length;

      const { code, stdout, stderr } = await handBack();
      expect(code, stderr).toBe(0);
      const objects = await Promise.all(
        [kafka(), heirloom, topic(), kafkaUser()].map((each) => cluster.get(each)),
      );
      expect(objects.map(({ metadata }) => metadata.finalizers)).toEqual([
        [OLD_FINALIZER],
        [OLD_FINALIZER],
        [OLD_FINALIZER],
        [`${OLD_FINALIZER}_default_checkout`],
      ]);
      expect(objects.slice(0, 2).map(({ status }) => status.id)).toEqual([
        vendor.named('orders')[0].id,
        inherited.id,
      ]);
      expect(stdout).toContain(`hawser-uid: ${objects[0].metadata.uid}`);
      expect([(await handBack()).stdout, vendor.writes.length]).toEqual([
        expect.stringContaining('Made 0 changes'),
        writes,
      ]);
    });

    it('every exchange fitted the OpenAPI document, and Hawser met no fault of its own', () => {
      expect(vendor.violations).toEqual([]);
      expect(site.log()).not.toMatch(/internal error|answered 403/);
    });
  },
);
