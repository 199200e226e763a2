import { listSome } from '../../../data/words.ts';
import { isA, nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import { orProblem, type Reads } from '../../../sdk/requests.ts';
import { auditOrError, failedAudit, type Audit, type AuditSource } from '../../../sdk/tooling/audit.ts';
import { Problem } from '../../../sdk/verdict.ts';
import type { Broker } from '../api.ts';
import { onSameBroker } from '../broker/identity.ts';
import { locateBroker, target } from '../broker/locate.ts';
import { fromMajority, readOwnTags } from '../broker/nodes.ts';
import { kinds } from '../kinds/index.ts';
import { migrationOf } from '../kinds/queue-migration/record.ts';
import { partsOf, type SuperStreamSpec } from '../kinds/super-stream/parts.ts';
import { AUDITS, SUPER_STREAMS, USERS } from '../resources.ts';
import { readOptions } from '../settings.ts';
import { byConnection, findDeclarations, type Declarer, type Reader } from './declarations.ts';
import { auditable, migrationParts, withoutMigrations } from './exemptions.ts';
import { judge } from './findings.ts';
import { readBroker, requireStarted } from './read.ts';
import { isIgnoredBy, type AuditSpec } from './status.ts';
import { listThings, sees } from './things.ts';

/** For `hawser audit`: each broker that the objects refer to, read with the login that sees the most of it. */
export function* auditBrokers(given: readonly KubeObject[], source: AuditSource): Reads<Audit[]> {
  const options = readOptions(source.settings);
  // Files hold no SuperStream's parts.
  const parts = given
    .filter((one) => isA(one, SUPER_STREAMS) && one.spec)
    .flatMap((one) => partsOf(one as KubeObject<SuperStreamSpec>));
  const objects = [...given, ...parts.map(({ manifest }) => manifest)] as Declarer[];

  const connections = [];
  for (const group of byConnection(objects)) {
    const [first] = group;
    // The connection's scope then bounds what is seen, whatever this one object names.
    const object = {
      ...first,
      ...AUDITS,
      spec: { rabbitmqClusterReference: first.spec.rabbitmqClusterReference },
    };
    const broker = yield* orProblem(locateBroker(object, options));
    const tags = broker instanceof Problem ? broker : yield* orProblem(readOwnTags(broker));
    const seesAll = !(tags instanceof Problem) && tags.includes('administrator') && !(broker as Broker).scope;
    const auditObjects = group.filter((one) => isA(one, AUDITS)) as KubeObject<AuditSpec>[];
    connections.push({
      first,
      object,
      seesAll,
      auditObjects,
      broker: tags instanceof Problem ? tags : broker,
    });
  }

  const [audits, covered] = [[] as Audit[], [] as Declarer[]];
  next: for (const { first, object, broker, seesAll } of connections.sort(
    (a, b) => +b.seesAll - +a.seesAll,
  )) {
    for (const other of covered) if (yield* onSameBroker(other, object, options)) continue next;
    if (seesAll) covered.push(object);
    if (broker instanceof Problem) {
      audits.push(failedAudit(first, broker));
      continue;
    }
    // A tenant's audit must not hide anything from an administrator.
    const followed: KubeObject<AuditSpec>[] = [];
    for (const other of connections.filter(({ auditObjects }) => auditObjects.length > 0)) {
      if (other.object === object || (other.seesAll && (yield* onSameBroker(other.object, object, options))))
        followed.push(...other.auditObjects);
    }
    audits.push(
      yield* auditOrError(first, auditBroker({ object, broker, options }, objects, followed, source)),
    );
  }
  return audits;
}

/** @param followed the RabbitmqAudits whose answers it gives, if there are any. */
function* auditBroker(
  reader: Reader,
  objects: readonly Declarer[],
  followed: readonly KubeObject<AuditSpec>[],
  { settings, isFromFiles }: AuditSource,
): Reads<Audit> {
  const { broker, object } = reader;
  const specs = followed.map(({ spec }) => spec);
  const isNarrowed = specs.length > 0 && specs.every((one) => one.vhosts?.length);
  const vhosts = isNarrowed ? specs.flatMap((one) => one.vhosts ?? []) : undefined;
  const narrowing = followed.filter(({ spec }) => spec.vhosts?.length || spec.ignore?.length);
  yield* requireStarted(broker, vhosts);
  const reading = yield* fromMajority(broker, () => readBroker(broker, { vhosts }), {
    hasConsequences: () => true,
    deservesPatience: () => false,
  });
  const view = { broker, reading, vhosts, reference: object.spec.rabbitmqClusterReference };
  const listed = yield* listThings(kinds(settings), view);
  const declarations = (yield* findDeclarations(reader, objects)).filter(([one]) => sees(view, one));
  const declared = new Map(declarations.map(([{ key }, declarer]) => [key, declarer]));
  // A file holds no record of a migration.
  const isMigrating = (queue: Declarer): boolean =>
    isFromFiles ? queue.spec.updateStrategy === 'Migrate' : migrationOf(queue) !== undefined;
  const things = withoutMigrations(listed, migrationParts(listed, [...declared.values()], isMigrating));
  const nameless = declarations.flatMap(([{ user }, one]) => (isA(one, USERS) && !user ? nameOf(one) : []));
  const { findings, note } = yield* judge(things, ({ key }) => declared.has(key));
  const { namespace, name, secret } = target(object);
  return {
    system: `the broker of ${secret === undefined ? 'RabbitmqCluster' : 'Secret'} ${namespace}/${secret ?? name}`,
    namespace: object.metadata.namespace,
    resources: auditable(things, declared).map((thing) => ({
      ...thing,
      isDeclared: declared.has(thing.key),
      isIgnored: specs.length > 0 && specs.every((one) => isIgnoredBy(one, thing)),
      unmanaged: thing.unmanaged && `it looks as if ${thing.unmanaged}`,
    })),
    findings,
    notes: [
      note ?? [],
      narrowing.length > 0
        ? `The audit keeps to the vhosts and ignore of ${listSome(narrowing.map(nameOf))}`
        : [],
      nameless.length > 0
        ? `No Secret gives the username of ${listSome(nameless)}, so such a user and its permissions count as undeclared`
        : [],
      broker.scope ? `Only what the namespace ${broker.scope.namespace} may manage is audited` : [],
    ].flat(),
    errors: reading.partial && [reading.partial.message],
  };
}
