import Type from 'typebox';
import type { Static } from 'typebox';
import { flag, integer, optionalFlag, optionalList, text } from '../../../../sdk/schema.ts';
import { HAS_NO_PCI } from '../clusters/rules.ts';
import { clusterSchema, dataCentreSpec } from '../clusters/spec.ts';
import { defaultUserSecretRef, statusSchema } from '../clusters/status.ts';
import { COMMON_FIELDS, entry, IF_SET, NO_PCI, OFF, renamed, same, type Application } from './application.ts';
import { IDENTITIES } from './identities.ts';

const ZookeeperSpec = clusterSchema('A ZooKeeper cluster', {
  dataCentres: optionalList(
    'Where the cluster runs. One entry.',
    Type.Object({
      ...dataCentreSpec,
      nodeSize: text("Instaclustr's name of the node size."),
      nodesNumber: integer('The number of nodes.'),
      clientToServerEncryption: flag('Makes clients use TLS.'),
      enforceAuthEnabled: optionalFlag('Makes clients log in.'),
      enforceAuthSchemes: optionalList('How: `NONE` or `SASL`. One entry.', Type.String()),
    }),
  ),
});

export const ZOOKEEPER: Application<Static<typeof ZookeeperSpec>> = {
  ...IDENTITIES.Zookeeper,
  spec: ZookeeperSpec,
  status: statusSchema({ cluster: { defaultUserSecretRef } }),
  port: 2181,
  hasDefaultUserInV1: true,
  fields: [
    ...COMMON_FIELDS,
    NO_PCI,
    renamed('version', 'zookeeperVersion'),
    ...entry(
      'dataCentres',
      same('nodeSize'),
      renamed('nodesNumber', 'numberOfNodes'),
      same('clientToServerEncryption', OFF),
      same('enforceAuthEnabled', IF_SET),
      same('enforceAuthSchemes[0]', IF_SET),
    ),
  ],
  rules: [HAS_NO_PCI],
  clientRoles: [/^APACHE_ZOOKEEPER$/],
};
