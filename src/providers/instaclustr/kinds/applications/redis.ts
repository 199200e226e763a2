import Type from 'typebox';
import type { Static } from 'typebox';
import {
  integer,
  optionalFlag,
  optionalInteger,
  optionalList,
  optionalText,
} from '../../../../sdk/schema.ts';
import { REDIS_USERS } from '../../resources.ts';
import { placesIn } from '../clusters/data-centres.ts';
import type { RemoteCluster } from '../clusters/remote.ts';
import { centre } from '../clusters/rules.ts';
import * as common from '../clusters/spec.ts';
import { statusSchema } from '../clusters/status.ts';
import {
  COMMON_FIELDS,
  entry,
  GROW,
  IF_SET,
  OFF,
  PCI,
  renamed,
  REPLACE,
  resizeBody,
  same,
  snapshotsOf,
  type WithUsers,
} from './application.ts';
import { IDENTITIES } from './identities.ts';

const notSent = optionalText('Not sent, since a Redis restore has no such setting.');

const RedisSpec = common.clusterSchema('A Redis cluster', {
  resizeSettings: common.resizeSettings,
  userRefs: common.userRefs,
  clientEncryption: optionalFlag('Makes clients use TLS.'),
  passwordAndUserAuth: optionalFlag('Makes clients log in.'),
  dataCentres: optionalList(
    'Where the cluster runs. One entry at creation; a second can be added later.',
    Type.Object({
      ...common.dataCentreSpec,
      nodeSize: common.nodeSize,
      masterNodes: integer('3 or more. Can grow.'),
      replicaNodes: optionalInteger('The replicas of all masters together. Can grow.'),
      nodesNumber: optionalInteger('The older spelling of `replicaNodes`.'),
      replicationFactor: optionalInteger('The replicas of each master.'),
      privateLink: common.privateLink,
    }),
  ),
  restoreFrom: common.restoreBlock({ ...common.restoreSpec, indexNames: notSent, clusterNetwork: notSent }),
  onPremisesSpec: Type.Optional(common.OnPremisesSpec),
});

export const REDIS: WithUsers<Static<typeof RedisSpec>> = {
  ...IDENTITIES.Redis,
  users: REDIS_USERS,
  spec: RedisSpec,
  status: statusSchema(),
  port: 6379,
  dataCentres: { atMost: 2, canBeAdded: true },
  backups: { ...snapshotsOf(IDENTITIES.Redis), notRestored: ['indexNames', 'clusterNetwork'] },
  fields: [
    ...COMMON_FIELDS,
    PCI,
    renamed('version', 'redisVersion'),
    renamed('clientEncryption', 'clientToNodeEncryption', OFF),
    same('passwordAndUserAuth', OFF),
    ...entry(
      'dataCentres',
      same('nodeSize', REPLACE),
      same('masterNodes', GROW),
      same('replicaNodes', { ...IF_SET, ...GROW, older: 'nodesNumber' }),
      same('replicationFactor', IF_SET),
      same('privateLink[0].advertisedHostname'),
    ),
  ],
  // Instaclustr works out either count of replicas from the other, so beside the one a zero says nothing.
  normalize: (spec) => ({
    ...spec,
    dataCentres: spec.dataCentres?.map(({ replicaNodes, nodesNumber, replicationFactor, ...rest }) => ({
      ...rest,
      ...((replicaNodes || nodesNumber || !replicationFactor) && { replicaNodes, nodesNumber }),
      ...((replicationFactor || !(replicaNodes || nodesNumber)) && { replicationFactor }),
    })),
  }),
  resizable(cluster, spec) {
    const { dataCentres } = cluster as RemoteCluster;
    for (const [index, place] of placesIn(cluster as RemoteCluster, spec).entries()) {
      const [stated, sent] = [spec.dataCentres?.[index], dataCentres[place]];
      if (!sent || sent.replicaNodes === Number(sent.masterNodes) * Number(sent.replicationFactor)) continue;
      // The count that was worked out for the old size would contradict the new one.
      if (!stated?.replicationFactor) delete sent.replicationFactor;
      else if (!(stated.replicaNodes ?? stated.nodesNumber)) delete sent.replicaNodes;
    }
    return resizeBody(cluster, 'dataCentres');
  },
  rules: [
    {
      message: 'spec.dataCentres[0].masterNodes must be 3 or more',
      holds: (spec) => Number(centre(spec, 'masterNodes')) >= 3,
    },
    {
      message: 'A Redis is created with one data centre; add the second once it runs',
      holds: ({ dataCentres = [] }) => dataCentres.length <= 1,
    },
    {
      message: 'spec.dataCentres[0] must be the only data centre of a Redis with privateLink',
      holds: ({ dataCentres = [] }) =>
        dataCentres.length <= 1 || !dataCentres.some((one) => one.privateLink?.length),
    },
  ],
  clientRoles: [/^REDIS/],
  machinePorts: () => ({ 'redis-db': 6379, 'redis-bus': 16379 }),
};
