import { expect, test } from 'vitest';
import { CLUSTER_ROLES, examineViewers } from '../../src/commands/doctor/viewers.ts';
import { tenantRules } from '../../src/manifests/rbac.ts';
import { PROVIDERS } from '../../src/providers/index.ts';
import { configManifest } from '../providers/redpanda/fixtures.ts';
import { openBed } from '../support/bed.ts';

const readBy = (rules) =>
  rules
    .filter(({ verbs }) => verbs.includes('get'))
    .flatMap(({ resources }) => resources)
    .sort();

test('a kind whose spec may hold a password is read by editors, and not by viewers', () => {
  const { kinds } = openBed({ providers: PROVIDERS });
  const [viewed, edited] = [readBy(tenantRules(kinds, 'view')), readBy(tenantRules(kinds, 'edit'))];
  expect(edited).toEqual([
    'armadacharts',
    'globalparameters',
    'kafkaconnects',
    'kafkas',
    'mirrors',
    'redpandaconfigs',
  ]);
  expect(viewed).toContain('queues');
  expect(viewed.filter((resource) => edited.includes(resource))).toEqual([]);
});

test('doctor names what viewers are about to lose', async () => {
  const bed = openBed({ providers: PROVIDERS });
  bed.cluster.install(CLUSTER_ROLES);
  const install = (rules) =>
    bed.cluster.apply({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: 'hawser-view' },
      rules,
    });
  bed.cluster.apply(configManifest('shop', 'events', { adminUrls: ['http://redpanda:9644'] }));
  install([{ apiGroups: ['hawser.dev'], resources: ['redpandaconfigs'], verbs: ['get'] }]);
  expect(await bed.run(examineViewers(bed.kinds))).toMatchObject([
    {
      message: expect.stringContaining('RedpandaConfig shop/events'),
      remedy: expect.stringContaining('--resource=redpandaconfigs.hawser.dev'),
    },
  ]);
  // The API server answers null for a role without rules.
  for (const rules of [tenantRules(bed.kinds, 'view'), null]) {
    install(rules);
    expect(await bed.run(examineViewers(bed.kinds))).toEqual([]);
  }
});
