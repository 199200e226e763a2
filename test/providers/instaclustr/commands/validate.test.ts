import { expect, it } from 'vitest';
import { mergePatch } from '../../../../src/sandbox/kubernetes/merge-patch.ts';
import { plan } from '../../../commands/support.ts';
import { said } from '../../../commands/validate/support.ts';
import {
  cadence,
  cassandra,
  example,
  kafka,
  kafkaConnect,
  maintenance,
  onPremises,
  postgresql,
  redis,
  scene,
  zookeeper,
} from '../scene.ts';

const [east, west] = cassandra().spec.dataCentres;
const target = (clusterRef) => ({
  targetCluster: [{ managedCluster: [{ kafkaConnectVpcType: 'KAFKA_VPC', clusterRef }] }],
});
const packaged = (more) => ({ packagedProvisioning: [{ useAdvancedVisibility: false, ...more }] });
const bundledCassandraSpec = {
  nodeSize: 'CAS-DEV-t4g.small-5',
  network: '10.60.0.0/16',
  replicationFactor: 3,
  nodesNumber: 4,
  passwordAndUserAuth: true,
  privateIPBroadcastForDiscovery: false,
};
const moving = (scheduledStartTime) =>
  maintenance({ maintenanceEventsReschedule: [{ maintenanceEventId: 'a', scheduledStartTime }] });

it.each([
  [
    'dataCentres[1].nodesNumber must be a multiple',
    cassandra({ userRefs: null, dataCentres: [east, { ...west, nodesNumber: 4 }] }),
  ],
  ['nodesNumber must be from 1 to 5', postgresql({ centre: { nodesNumber: 6 } })],
  ['masterNodes must be 3 or more', redis({ centre: { masterNodes: 2 } })],
  ['pciCompliance is not offered', zookeeper({ pciCompliance: true })],
  ['clusterRef.clusterKind must be Kafka', kafkaConnect(target({ name: 'orders', clusterKind: 'Redis' }))],
  ['Exactly one of', cadence({ sharedProvisioning: [{ useAdvancedVisibility: false }] })],
  ['needs bundledCassandraSpec', cadence(packaged())],
  ["must be a private range beside the Cadence's", cadence({ centre: { network: '192.168.0.0/16' } })],
  ['of the package would not be valid', cadence(packaged({ bundledCassandraSpec }))],
  [
    'needs the cloudProvider ONPREMISES',
    redis({ onPremisesSpec: onPremises().spec.onPremisesSpec }),
    { kubevirt: true },
  ],
  ['must be in UTC', moving('2030-03-01 00:00')],
  ['clusterKind must be KafkaConnect', example('mirror')({ clusterRef: { clusterKind: 'Kafka' } })],
  ['clusterKind must be Kafka or', example('awsvpcpeering')({ clusterRef: { clusterKind: null } })],
  [
    'secretRef or spec.certificateRequestTemplate',
    example('usercertificate')({ certificateRequestTemplate: null }),
  ],
])('says what plan says: %s', async (words, manifest, settings = {}) => {
  const { bed, vendor } = scene({ settings });
  const { objects } = await plan(bed, [manifest]);
  expect([objects[0].message, vendor.writes]).toEqual([expect.stringContaining(words), []]);
  expect(await said([manifest])).toContainEqual(expect.stringContaining(words));
});

it('warns of a Kafka that another cluster names and the files lack', async () => {
  const debezium = [
    { version: '2.0.1', kafkaTopicPrefix: 'p', kafkaVpcType: 'VPC_PEERED', clusterRef: { name: 'ordres' } },
  ];
  const streaming = cassandra({ userRefs: null, dataCentres: [east, { ...west, debezium }] });
  const elsewhere = mergePatch(kafkaConnect(target({ name: 'gone' })), { metadata: { name: 'other' } });
  expect(await said([kafka(), kafkaConnect(), streaming, elsewhere])).toEqual([
    expect.stringMatching(/dataCentres\[1].debezium\[0].clusterRef.name names Kafka "ordres".*"orders"/),
    expect.stringMatching(/managedCluster\[0].clusterRef.name names Kafka "gone"/),
  ]);
});
