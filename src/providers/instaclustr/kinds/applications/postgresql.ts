import Type from 'typebox';
import type { Static } from 'typebox';
import { isObject, stringsIn, textIn, type Json } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import { flag, integer, optionalFlag, optionalList, optionalTextMap, text } from '../../../../sdk/schema.ts';
import { objectReference } from '../../schema.ts';
import { centre } from '../clusters/rules.ts';
import * as common from '../clusters/spec.ts';
import { defaultUserSecretRef, statusSchema } from '../clusters/status.ts';
import {
  COMMON_FIELDS,
  entry,
  IF_SET,
  OFF,
  PCI,
  renamed,
  REPLACE,
  same,
  type Application,
} from './application.ts';
import { IDENTITIES } from './identities.ts';

const { cdcConfigs: cdsConfigs, ...restore } = common.restoreSpec;

const PostgreSqlSpec = common.clusterSchema('A PostgreSQL cluster', {
  resizeSettings: common.resizeSettings,
  userRefs: optionalList('Not acted on: Hawser does not manage roles.', Type.Object(objectReference)),
  synchronousModeStrict: optionalFlag('Refuses writes while no synchronous replica can take them.'),
  clusterConfigurations: optionalTextMap(
    "PostgreSQL's parameters. Can be changed, and one that is removed is reset. A NodeReload puts them into effect.",
  ),
  extensions: optionalList(
    'Extensions to install.',
    Type.Object({ name: text('Such as `PG_CRON`.'), enabled: flag('Only those that are enabled are sent.') }),
  ),
  dataCentres: optionalList(
    'Where the cluster runs. One or two entries.',
    Type.Object({
      ...common.dataCentreSpec,
      nodeSize: common.nodeSize,
      nodesNumber: integer('From 1 to 5.'),
      clientEncryption: flag('Makes clients use TLS.'),
      intraDataCentreReplication: Type.Array(
        Type.Object({ replicationMode: text('`SYNCHRONOUS` or `ASYNCHRONOUS`.') }),
        { description: 'Replication among its nodes. One entry.' },
      ),
      interDataCentreReplication: optionalList(
        'Its part in the replication between two data centres. One entry.',
        Type.Object({ isPrimaryDataCentre: flag('Whether it takes the writes.') }),
      ),
      pgBouncer: optionalList(
        'The connection pooler. One entry.',
        Type.Object({
          pgBouncerVersion: text('Its version.'),
          poolMode: text('`TRANSACTION`, `SESSION` or `STATEMENT`.'),
        }),
      ),
    }),
  ),
  pgRestoreFrom: common.restoreBlock({ ...restore, cdsConfigs }),
  onPremisesSpec: Type.Optional(common.OnPremisesSpec),
});
export type PostgreSqlSpec = Static<typeof PostgreSqlSpec>;

/** Of a manifest's extensions, or of a reply's in either of its forms. */
function enabledNames(extensions: Json): string[] | undefined {
  const nameIn = (one: Json): Json | undefined =>
    isObject(one)
      ? (one.enabled ?? one.extensionEnabled) === true && textIn(one.name ?? one.extensionName)
      : one;
  return unlessEmpty(stringsIn(Array.isArray(extensions) ? extensions.map(nameIn) : []).sort());
}

export const POSTGRESQL: Application<PostgreSqlSpec> = {
  ...IDENTITIES.PostgreSQL,
  spec: PostgreSqlSpec,
  status: statusSchema({ cluster: { userRefs: defaultUserSecretRef } }),
  port: 5432,
  defaultUsername: 'icpostgresql',
  dataCentres: { atMost: 2, canBeAdded: false },
  backups: {
    events: ['postgresql-backup', 'snapshot-upload'],
    triggerPaths: [
      'postgresql/clusters/{id}/trigger-backup/v3',
      'postgres/clusters/v2/{id}/trigger-backup/v2',
    ],
    restorePaths: ['postgresql/restore/v3', 'postgres/restore/v2'],
  },
  fields: [
    ...COMMON_FIELDS,
    { ...PCI, ...IF_SET },
    renamed('version', 'postgresqlVersion'),
    same('synchronousModeStrict', OFF),
    same('extensions', {
      ...IF_SET,
      toApi: enabledNames,
      fromApi: (extensions) => enabledNames(extensions)?.map((name) => ({ name, enabled: true })),
    }),
    ...entry(
      'dataCentres',
      same('nodeSize', REPLACE),
      renamed('nodesNumber', 'numberOfNodes'),
      renamed('clientEncryption', 'clientToClusterEncryption', OFF),
      same('intraDataCentreReplication[0].replicationMode'),
      same('interDataCentreReplication[0].isPrimaryDataCentre', IF_SET),
      ...entry('pgBouncer', same('pgBouncerVersion'), same('poolMode')),
    ),
  ],
  olderBody(body) {
    const extensions = stringsIn(body.extensions).map((extensionName) => ({
      extensionName,
      extensionEnabled: true,
    }));
    return extensions.length > 0 ? { ...body, extensions } : undefined;
  },
  rules: [
    {
      message: 'spec.dataCentres[0].nodesNumber must be from 1 to 5',
      holds: (spec) => [1, 2, 3, 4, 5].includes(Number(centre(spec, 'nodesNumber'))),
    },
    {
      message: 'spec.dataCentres[0].interDataCentreReplication is required with two data centres',
      holds: (spec) => !spec.dataCentres?.[1] || Boolean(centre(spec, 'interDataCentreReplication[0]')),
    },
  ],
  clientRoles: [/^POSTGRESQL$/],
  machinePorts: () => ({ 'postgresql-db': 5432 }),
};
