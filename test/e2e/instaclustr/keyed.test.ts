import { readdirSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { makeRequest } from '../../../src/providers/instaclustr/kinds/keyed/signing-request.ts';
import {
  control,
  core,
  example,
  kafka,
  live,
  OLD_FINALIZER,
  openSearch,
  secret,
} from '../../providers/instaclustr/scene.ts';
import { kafkaBody } from '../../sandbox/instaclustr/vendor.ts';
import { readManifests } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks, upstream } from '../../support/needs.ts';
import { STACK_NEEDS } from '../../support/stack.ts';
import { startSite, startVendor } from './site.ts';

const theirs = (folder, pattern) =>
  readdirSync(upstream('instaclustr', folder))
    .filter((file) => pattern.test(file))
    .flatMap((file) => readManifests(upstream('instaclustr', folder, file)));
const listing = (users) => ({
  userRefs: users.map(({ metadata: { name } }) => ({ name, namespace: 'default' })),
});

describe.skipIf(lacks(...STACK_NEEDS, 'upstream', 'kube-controller-manager'))(
  "the operator's peerings, users and the like",
  () => {
    let vendor, site, cluster, host, left, leftId;

    beforeAll(async () => {
      vendor = await startVendor();
      host = vendor.existing(kafkaBody({ name: 'host' }));
      host.dataCentreId = theirs('examples-more/main', /principal/)[0].spec.clusterDataCenterId;
      left = example('awsvpcpeering')(
        { clusterRef: null, cdcId: host.dataCentreId },
        { name: 'left', finalizers: [OLD_FINALIZER] },
      );
      leftId = vendor.console('POST', '/resources/providers/aws/vpc-peers/v2', left.spec).body.id;
      site = await startSite(vendor, {
        controllerManager: true,
        async before(cluster) {
          await cluster.apply(theirs('crds-more/main', /awsvpcpeerings/));
          await cluster.apply(left);
          await cluster.patchStatus(left, { id: leftId, cdcId: host.dataCentreId, statusCode: 'active' });
        },
      });
      ({ cluster } = site);
    });
    afterAll(() => Promise.all([site?.stop(), vendor?.close()]));

    it('a peering that it left is taken over with no write, and deleted with its object', async () => {
      const { status } = await site.expectReason(left, 'InSync');
      expect([status.id, vendor.writes]).toEqual([leftId, []]);
      await eventually(async () =>
        expect((await cluster.get(left)).metadata.finalizers).not.toContain(OLD_FINALIZER),
      );
      await cluster.delete(left);
      await site.expectGone(left);
      expect(live(vendor)).toEqual([]);
    });

    it('its samples apply unchanged, are each created once, and go again', async () => {
      const samples = theirs(
        'examples-more/main',
        /_(aws|gcp|cassandrauser|opensearchegress|usercertificate)/,
      );
      const kafkaUser = theirs('examples/main', /kafkauser/);
      const ofKind = (wanted, manifests) => manifests.filter(({ kind }) => kind === wanted);
      const own = ['azurevnetpeering', 'exclusionwindow'].map((kind) =>
        example(kind)({ clusterRef: { name: 'kafka' } }),
      );
      const redisUser = example('redisuser')();
      const around = [
        ...kafkaUser,
        ...theirs('examples-more/main', /^clusters_v1beta1_redis\.yaml/),
        control(
          kafka({ name: 'host', ...listing(ofKind('KafkaUser', kafkaUser)) }, { name: 'kafka' }),
          'adopt',
          host.id,
        ),
        openSearch({}, { name: 'opensearch-sample' }),
        example('cassandra')(listing(ofKind('CassandraUser', samples))),
        example('redis')(),
        example('kafkaconnect')({
          targetCluster: [{ externalCluster: [{ bootstrapServers: 'kafka:9092' }] }],
        }),
        secret('csr-2', { 'ssl-CSR-2.csr': makeRequest({ C: '', O: '', OU: '', CN: 'example-user' }).csr }),
        secret(redisUser.spec.secretRef.name, { username: 'storefront', password: 'a-password' }),
      ];
      const objects = [...samples, ...own, example('mirror')(), redisUser];
      await cluster.apply([...around, ...objects]);
      const served = objects.filter(({ kind }) => kind !== 'Secret');
      for (const one of served) await site.expectReason(one, 'InSync');
      const keyed = served.filter(({ kind }) => !kind.endsWith('User'));
      expect([keyed.length, vendor.members().length - 1]).toEqual([10, 10]);
      expect(new Set(vendor.named('profiles')[0].users.keys())).toEqual(
        new Set([1, 2, 3].map((n) => `example-user-${n}`)),
      );
      const key = core('Secret', 'user-cert-from-template-sample-csr');
      expect(Object.keys((await cluster.get(key)).data)).toEqual(['csr', 'privateKey']);

      for (const one of keyed) await cluster.delete(one);
      await site.expectGone(...keyed, key);
      expect(live(vendor)).toEqual([]);

      const [older] = theirs('examples-more/v0.1.5', /principal/);
      await cluster.apply(older);
      const { status } = await site.expectReason(older, 'InSync');
      expect([status.cdcId, vendor.violations]).toEqual([vendor.named('example-redis')[0].dataCentreId, []]);
    });
  },
);
