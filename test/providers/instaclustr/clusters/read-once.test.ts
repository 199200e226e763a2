import { expect, it } from 'vitest';
import { mergePatch } from '../../../../src/sandbox/kubernetes/merge-patch.ts';
import { cadence, example, examples, hostsOf, kafkaConnect, postgresql, redis, scene } from '../scene.ts';

const external = (saslJaasConfig) => ({
  targetCluster: [{ externalCluster: [{ bootstrapServers: 'kafka:9092', saslJaasConfig }] }],
});
const source = (sourceConnectionProperties) => ({
  sourceCluster: [{ alias: 'legacy', externalCluster: [{ sourceConnectionProperties }] }],
});
const [login, redisUser] = examples('redisuser');

it.each([
  ['spec.pgRestoreFrom', postgresql(), { pgRestoreFrom: { clusterId: 'another' } }],
  ['spec.restoreFrom', redis(), { restoreFrom: { clusterId: 'another' } }],
  [
    'spec.packagedProvisioning[0].solutionSize',
    cadence(),
    { packagedProvisioning: [{ solutionSize: 'Production-Small', useAdvancedVisibility: false }] },
  ],
  [
    'spec.targetCluster[0].externalCluster[0].saslJaasConfig',
    kafkaConnect(external('first-secret')),
    external('second-secret'),
  ],
  [
    'spec.sourceCluster[0].externalCluster[0].sourceConnectionProperties',
    example('mirror')(source('password=first-secret')),
    source('password=second-secret'),
  ],
  ['spec.type', example('opensearchegressrules')(), { type: 'WEBHOOK' }],
  ['spec.initialPermissions', redisUser, { initialPermissions: 'none' }, [login, example('redis')()]],
])('says after an edit that %s was read only at creation', async (path, manifest, spec, around = []) => {
  const { bed, vendor, wait, condition } = scene();
  await bed.apply(...hostsOf(manifest), ...around, manifest);
  await wait(4);
  expect([condition(manifest).status, condition(manifest).message]).toEqual(['True', undefined]);
  const writes = vendor.writes.length;
  await bed.apply(mergePatch(manifest, { spec }));
  expect([condition(manifest).status, condition(manifest).message, vendor.writes.length]).toEqual([
    'True',
    `Read only at creation, so an edit has no effect: ${path}`,
    writes,
  ]);
});
