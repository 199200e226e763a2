import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { crds } from '../../../src/manifests/crds.ts';
import { instaclustr } from '../../../src/providers/instaclustr/index.ts';
import { readSettings } from '../../../src/sdk/settings.ts';
import { readManifests } from '../../support/kube-api.ts';
import { lacks, upstream } from '../../support/needs.ts';
import { kafka, openSearch, RESIZE, scene } from './scene.ts';

const KEY = '0b2450ba-0d72-4a57-a8ed-0790ddb73dc5';

it.each([
  [
    'AWS_VPC',
    { cloudProviderSettings: [{ diskEncryptionKey: KEY, customVirtualNetworkId: 'v' }] },
    { awsSettings: [{ ebsEncryptionKey: KEY, customVirtualNetworkId: 'v' }] },
  ],
  [
    'AWS_VPC',
    { awsSettings: [{ encryptionKey: KEY, backupBucket: 'b' }] },
    { awsSettings: [{ ebsEncryptionKey: KEY, backupBucket: 'b' }] },
  ],
  [
    'GCP',
    { cloudProviderSettings: [{ customVirtualNetworkId: 'v' }] },
    { gcpSettings: [{ customVirtualNetworkId: 'v' }] },
  ],
  [
    'GCP',
    { gcpSettings: [{ disableSnapshotAutoExpiry: true }] },
    { gcpSettings: [{ disableSnapshotAutoExpiry: true }] },
  ],
  [
    'AZURE_AZ',
    { cloudProviderSettings: [{ resourceGroup: 'g' }] },
    { azureSettings: [{ resourceGroup: 'g' }] },
  ],
  ['AZURE_AZ', { azureSettings: [{ storageNetwork: 's' }] }, { azureSettings: [{ storageNetwork: 's' }] }],
])('sends on %s the settings %j', async (cloudProvider, settings, sent) => {
  const { bed, vendor } = scene();
  await bed.apply(openSearch({ centre: { cloudProvider, accountName: 'ours', ...settings } }));
  const {
    name: _,
    region,
    network,
    numberOfRacks,
    privateLink,
    tags,
    ...rest
  } = JSON.parse(vendor.writes[0].body).dataCentres[0];
  expect(rest).toEqual({ cloudProvider, providerAccountName: 'ours', ...sent });
});

it('sends every field of a Kafka, and of a resize only what the API takes', async () => {
  const { bed, vendor, running, status } = scene();
  const addOns = {
    schemaRegistry: [{ version: '5.0.0' }],
    karapaceSchemaRegistry: [{ version: '3.6.2' }],
    karapaceRestProxy: [{ version: '3.6.2', integrateRestProxyWithSchemaRegistry: false }],
    restProxy: [
      {
        version: '5.0.0',
        integrateRestProxyWithSchemaRegistry: true,
        useLocalSchemaRegistry: false,
        schemaRegistryServerUrl: 'https://r.example',
        schemaRegistryUsername: 'u',
        schemaRegistryPassword: 'p',
      },
    ],
    description: 'All of it',
    bundledUseOnly: true,
    clientBrokerAuthWithMtls: true,
  };
  const privateLink = [{ advertisedHostname: 'kafka.example' }];
  const manifest = (nodeSize) =>
    kafka({
      ...addOns,
      name: 'Everything',
      privateNetworkCluster: true,
      pciCompliance: true,
      partitionsNumber: 7,
      twoFactorDelete: [{ email: 'ops@example.com', phone: '1' }],
      dedicatedZookeeper: [{ nodeSize, nodesNumber: 3 }],
      centre: { privateLink, tags: { team: 'shop' } },
    });
  await running(manifest('KDZ-small'));
  const centre = {
    name: 'US_EAST_1',
    region: 'US_EAST_1',
    cloudProvider: 'AWS_VPC',
    providerAccountName: 'INSTACLUSTR',
    network: '10.0.0.0/16',
    nodeSize: 'KFK-DEV-t4g.small-5',
    numberOfNodes: 3,
    privateLink,
  };
  const tags = [
    { key: 'team', value: 'shop' },
    { key: 'hawser-uid', value: bed.cluster.get(kafka()).metadata.uid },
  ];
  expect(JSON.parse(vendor.writes[0].body)).toEqual({
    ...addOns,
    name: 'Everything',
    kafkaVersion: '3.9.2',
    slaTier: 'NON_PRODUCTION',
    privateNetworkCluster: true,
    pciComplianceMode: true,
    defaultReplicationFactor: 3,
    defaultNumberOfPartitions: 7,
    allowDeleteTopics: true,
    autoCreateTopics: false,
    clientToClusterEncryption: true,
    twoFactorDelete: [{ confirmationEmail: 'ops@example.com', confirmationPhoneNumber: '1' }],
    dedicatedZookeeper: [{ zookeeperNodeSize: 'KDZ-small', zookeeperNodeCount: 3 }],
    dataCentres: [{ ...centre, tags }],
  });
  expect(status(kafka()).dataCentres[0].privateLink[0].endPointServiceName).toMatch(/vpce/);
  await bed.apply(manifest('KDZ-large'));
  expect(JSON.parse(vendor.sent(RESIZE)[0].body)).toEqual({
    description: 'All of it',
    twoFactorDelete: [{ confirmationEmail: 'ops@example.com', confirmationPhoneNumber: '1' }],
    dataCentres: [
      {
        ...centre,
        tags: tags.toReversed(),
        awsSettings: [{ customVirtualNetworkId: null, ebsEncryptionKey: null }],
      },
    ],
    dedicatedZookeeper: [{ zookeeperNodeSize: 'KDZ-large' }],
  });
});

/** Each way in which `ours` takes less than `theirs`. */
function narrowings(theirs, ours, path) {
  if (ours?.type !== theirs.type) return [`${path} is missing or of another type`];
  const limits = ['enum', 'pattern', 'minItems', 'maxItems', 'minimum', 'maximum'].filter(
    (key) => key in ours && String(ours[key]) !== String(theirs[key]),
  );
  const required = (ours.required ?? []).filter((name) => !theirs.required?.includes(name));
  return [
    ...[...limits, ...required].map((word) => `${path} newly demands ${word}`),
    ...Object.entries(theirs.properties ?? {}).flatMap(([name, schema]) =>
      narrowings(schema, ours.properties?.[name], `${path}.${name}`),
    ),
    ...['items', 'additionalProperties'].flatMap((key) =>
      theirs[key] ? narrowings(theirs[key], ours[key], `${path}[]`) : [],
    ),
  ];
}

describe.skipIf(lacks('upstream'))('the CRDs', () => {
  it.each([
    ['crds', 8],
    ['crds-2023', 2],
    ['crds-more/v0.1.5', 6],
    ['crds-more/main', 20],
  ])("only widen the operator's in %s", (folder, count) => {
    const ours = crds(instaclustr.kinds(readSettings(instaclustr.settings)));
    const files = readdirSync(upstream('instaclustr', folder)).filter(
      (file) => !file.includes('postgresqlusers'),
    );
    const theirs = readManifests(...files.map((file) => upstream('instaclustr', folder, file)));
    const schema = (crd) => crd.spec.versions[0].schema.openAPIV3Schema;
    const twin = ({ metadata }) => ours.find((crd) => crd.metadata.name === metadata.name);
    expect(theirs).toHaveLength(count);
    expect(theirs.flatMap((crd) => narrowings(schema(crd), schema(twin(crd)), crd.spec.names.kind))).toEqual(
      [],
    );
  });
});
