import Type from 'typebox';
import type { Static } from 'typebox';
import { isObject } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import { deleting, GONE } from '../../../../resource/define.ts';
import { differences, field, isHeld, pathTo } from '../../../../sdk/fields.ts';
import type { Action, Decision } from '../../../../sdk/kind.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { immutable, optionalText, text } from '../../../../sdk/schema.ts';
import { objectName } from '../../../../sdk/tooling/importer.ts';
import type { Found } from '../../../../sdk/tooling/inventory.ts';
import { invalidSpec, ready } from '../../../../sdk/verdict.ts';
import { listed, path, unreadable } from '../../api.ts';
import { KAFKA_ACLS } from '../../resources.ts';
import { ClusterChoice, ID_COLUMN } from '../../schema.ts';
import { KAFKA } from '../applications/kafka.ts';
import type { ListedCluster } from '../inventory.ts';
import { clusterResourceKind } from './kind.ts';
import { KEEPS_ITS_CLUSTER, readList, type ParentCluster } from './parent-cluster.ts';
import type { InCluster } from './scope.ts';

const CHOICES = {
  permissionType: ['ALLOW', 'DENY'],
  operation:
    'ALL READ WRITE CREATE DELETE ALTER DESCRIBE CLUSTER_ACTION DESCRIBE_CONFIGS ALTER_CONFIGS IDEMPOTENT_WRITE'.split(
      ' ',
    ),
  resourceType: ['CLUSTER', 'TOPIC', 'GROUP', 'DELEGATION_TOKEN', 'TRANSACTIONAL_ID'],
  patternType: ['LITERAL', 'PREFIXED'],
};
const choice = (key: keyof typeof CHOICES) => text(`One of ${CHOICES[key].join(', ')}.`);

const Acl = Type.Object({
  principal: text('`User:` followed by `userQuery`.'),
  permissionType: choice('permissionType'),
  operation: choice('operation'),
  resourceType: choice('resourceType'),
  patternType: choice('patternType'),
  resourceName: text("The resource's name, its prefix, or `*`."),
  host: text("The client's address, or `*`."),
});
type Acl = Static<typeof Acl>;

const AclSpec = Type.Object(
  {
    ...ClusterChoice.properties,
    userQuery: text('The user, without `User:`.'),
    acls: Type.Array(Acl, { description: "All of the user's rights, in any order. Others are removed." }),
  },
  { description: 'The access control list of one user of a Kafka cluster at Instaclustr.' },
);

type AclSpec = Static<typeof AclSpec>;

const ACLS_PATH = '/resources/applications/kafka/acls/v2/';
const aclPath = (parent: ParentCluster, user: string): string => ACLS_PATH + path`${`${parent.id}_${user}`}`;
const describe = (user: string): string => `ACL of user "${user}"`;

export const aclKind = clusterResourceKind<AclSpec>({
  spec: AclSpec,
  resource: KAFKA_ACLS,
  apps: [KAFKA],
  rules: [KEEPS_ITS_CLUSTER, immutable('userQuery')],
  crd: {
    status: Type.Object({ id: optionalText('`<cluster id>_<userQuery>`.') }),
    columns: [ID_COLUMN],
  },
  insistsOnWrites: true,
  keyFields: ['spec.userQuery'],
  keyOf: ({ userQuery }) => userQuery,
  describe,
  handlers: { decide, finalize, list },
});

/** A list is a set whose entries are each compared, so no field map fits it. */
function* decide({ spec, parent }: InCluster<AclSpec>): Reads<Decision<object>> {
  const { userQuery } = spec;
  const remote = yield* readAcls(parent, userQuery);
  const fault = faultOf(spec);
  if (fault) throw invalidSpec(fault);

  const [wanted, found] = [byPath(spec.acls), byPath(remote ?? [])];
  const entries = new Map([...found, ...wanted]);
  const presence = (side: Map<string, Acl>, key: string): string | undefined =>
    side.has(key) ? 'present' : undefined;
  const fields = [...entries.keys()]
    .sort()
    .map((key) => field(key, presence(wanted, key), presence(found, key)));
  const fixes = differences(fields);

  // A right that outlasts this is never got rid of by deleting the list, which would cut the user off.
  const write: Action<never> = {
    summary: `${remote ? 'replace' : 'create'} the ${describe(userQuery)}`,
    fixes,
    *run(held) {
      const kept = [...entries].filter(([key]) => (isHeld(held, key) ? found : wanted).has(key));
      const body = { clusterId: parent.id, userQuery, acls: kept.map(([, acl]) => acl) };
      yield* parent.api.send(
        write.summary,
        remote ? 'PUT' : 'POST',
        remote ? aclPath(parent, userQuery) : ACLS_PATH,
        body,
      );
    },
  };
  return {
    verdict: ready(),
    fields,
    missing: remote ? undefined : describe(userQuery),
    actions: fixes.length > 0 ? [write] : [],
    status: remote && { id: `${parent.id}_${userQuery}` },
  };
}

function* finalize({ parent, key }: InCluster<AclSpec>): Reads<Decision<never>> {
  if (!(yield* readAcls(parent, key))) return GONE;
  return deleting(describe(key), () =>
    parent.api.delete(`delete the ${describe(key)}`, aclPath(parent, key)),
  );
}

function* list(cluster: ListedCluster): Reads<Found[]> {
  return [...(yield* listAcls(cluster))].map(([userQuery, acls]) => ({
    what: describe(userQuery),
    name: objectName(cluster.name, userQuery),
    spec: { clusterId: cluster.id, userQuery, acls: acls.map(entryOf) },
    isBuiltIn: userQuery === cluster.app.defaultUsername,
  }));
}

function* readAcls(parent: ParentCluster, user: string): Reads<Acl[] | undefined> {
  const purpose = `read the ${describe(user)}`;
  const body = yield* parent.api.lookUp(purpose, aclPath(parent, user));
  if (body === undefined) return (yield* listAcls(parent)).get(user);
  if (!isObject(body) || body.userQuery !== user) throw unreadable(purpose);
  const acls = listed<Acl>(purpose, [body], 'acls');
  return unlessEmpty(acls);
}

/** By user, for those who have any. */
function* listAcls(parent: ParentCluster): Reads<Map<string, Acl[]>> {
  const purpose = `list the ACLs of cluster ${parent.id}`;
  const body = yield* readList(parent, purpose, path`/data-sources/kafka_cluster/${parent.id}/acls/v2/`);
  const lists = listed<{ userQuery: string }>(purpose, body, 'aclLists').map(
    (each) => [each.userQuery, listed<Acl>(purpose, [each], 'acls')] as const,
  );
  return new Map(lists.filter(([, acls]) => acls.length > 0));
}

/** Without whatever else a reply holds. */
const entryOf = (acl: Acl): Acl =>
  Object.fromEntries(Object.keys(Acl.properties).map((key) => [key, acl[key as keyof Acl]])) as Acl;

/** Kafka keeps a set, so an entry is known by what it says. */
function byPath(acls: Acl[]): Map<string, Acl> {
  const words = (acl: Acl): string =>
    `${acl.permissionType} ${acl.operation} on ${acl.patternType} ${acl.resourceType} ${acl.resourceName} from ${acl.host}`;
  return new Map(acls.map((acl) => [pathTo('spec.acls', words(acl)), entryOf(acl)]));
}

export function faultOf({ acls, userQuery }: AclSpec): string | undefined {
  if (acls.length === 0) return 'spec.acls needs at least one entry';
  const allowed = Object.entries({ ...CHOICES, principal: [`User:${userQuery}`] });
  for (const [index, acl] of acls.entries()) {
    const [key, values] = allowed.find(([name, choices]) => !choices.includes(acl[name as keyof Acl])) ?? [];
    if (values) return `spec.acls[${index}].${key} must be ${values.join(' or ')}`;
  }
  return undefined;
}
