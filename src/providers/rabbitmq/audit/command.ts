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
  for (const [first] of byConnection(objects)) {
    // The connection's scope then bounds what is seen, whatever this one object names.
    const object = {
      ...first,
      ...AUDITS,
      spec: { rabbitmqClusterReference: first.spec.rabbitmqClusterReference },
    };
    const broker = yield* orProblem(locateBroker(object, options));
    const tags = broker instanceof Problem ? broker : yield* orProblem(readOwnTags(broker));
    const seesAll = !(tags instanceof Problem) && tags.includes('administrator') && !(broker as Broker).scope;
    connections.push({ first, object, seesAll, broker: tags instanceof Problem ? tags : broker });
  }

  const [audits, covered] = [[] as Audit[], [] as Declarer[]];
  next: for (const { first, object, broker, seesAll } of connections.sort(
    (a, b) => +b.seesAll - +a.seesAll,
  )) {
    for (const other of covered) if (yield* onSameBroker(other, object, options)) continue next;
    if (seesAll) covered.push(object);
    if (broker instanceof Problem) audits.push(failedAudit(first, broker));
    else audits.push(yield* auditOrError(first, auditBroker({ object, broker, options }, objects, source)));
  }
  return audits;
}

function* auditBroker(
  reader: Reader,
  objects: readonly Declarer[],
  { settings, isFromFiles }: AuditSource,
): Reads<Audit> {
  const { broker, object } = reader;
  yield* requireStarted(broker);
  const reading = yield* fromMajority(broker, () => readBroker(broker, {}), {
    hasConsequences: () => true,
    deservesPatience: () => false,
  });
  const view = { broker, reading, reference: object.spec.rabbitmqClusterReference };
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
      unmanaged: thing.unmanaged && `it looks as if ${thing.unmanaged}`,
    })),
    findings,
    notes: [
      note ?? [],
      nameless.length > 0
        ? `No Secret gives the username of ${listSome(nameless)}, so such a user and its permissions count as undeclared`
        : [],
      broker.scope ? `Only what the namespace ${broker.scope.namespace} may manage is audited` : [],
    ].flat(),
    errors: reading.partial && [reading.partial.message],
  };
}
