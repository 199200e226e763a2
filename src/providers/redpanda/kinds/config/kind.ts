import { objectIn } from '../../../../data/json.ts';
import { field } from '../../../../sdk/fields.ts';
import { defineKind, type AnyKind, type Decision } from '../../../../sdk/kind.ts';
import { CONFIG_MAPS, PODS, SECRETS, SERVICES } from '../../../../sdk/kube/objects.ts';
import { ready } from '../../../../sdk/verdict.ts';
import { maskedIn } from '../../merge.ts';
import { conditionsFor, noticeEvents, remarksOn } from '../../notices.ts';
import { lockout } from '../../repair.ts';
import { CLUSTERS, REDPANDA_CONFIGS, REDPANDAS } from '../../resources.ts';
import type { Options } from '../../settings.ts';
import { itemsOf, patchFor, type Item } from './changes.ts';
import { reportOnChart } from './chart.ts';
import { secretNames } from './desired.ts';
import { leaveInPlace } from './dropped.ts';
import { listProperties } from './list.ts';
import { overlaps } from './neighbours.ts';
import { observe, type ConfigSnapshot, type Seen } from './observe.ts';
import { asMemory, Facts, hasLanded, keepOnly, traceOf, type Ownership } from './ownership.ts';
import { CONFIG_RULES, ConfigSpec, ConfigStatus } from './spec.ts';
import { statusOf } from './status.ts';
import { write } from './write.ts';

/** With no field the engine would keep no ledger, and take the next name that is added for drift. */
const NO_PROPERTIES = field('spec.properties', undefined, undefined);

export const configKind = (options: Options): AnyKind =>
  defineKind<typeof ConfigSpec, ConfigStatus, typeof Facts>({
    resource: REDPANDA_CONFIGS,
    spec: ConfigSpec,
    rules: CONFIG_RULES,
    crd: {
      status: ConfigStatus,
      shortNames: ['rpconfig'],
      columns: [
        {
          name: 'Restart',
          type: 'string',
          jsonPath: '.status.conditions[?(@.type=="RestartRequired")].status',
        },
      ],
    },
    specMayHoldSecrets: true,
    driftPolicies: ['correct', 'report', 'block'],
    narrowDriftPolicies: ({ spec }) => (objectIn(spec).chartConfigMapRef ? ['report'] : undefined),
    access: [
      { resource: CONFIG_MAPS, verbs: ['get'] },
      { resource: SECRETS, verbs: ['get'], related: true },
      { resource: SERVICES, verbs: ['get'] },
      { resource: PODS, verbs: ['list'] },
      { resource: REDPANDA_CONFIGS, verbs: ['list'] },
      { resource: REDPANDAS, verbs: ['list'] },
      { resource: CLUSTERS, verbs: ['list'] },
    ],
    facts: Facts,
    list: listProperties,
    identity: { fields: [], sameTarget: (snapshot, other) => overlaps(snapshot, other, options) },
    related: ({ metadata, spec }) => [
      { resource: SECRETS, namespace: metadata.namespace, names: secretNames(spec) },
    ],
    *decide(snapshot) {
      const chart = snapshot.object.spec.chartConfigMapRef;
      if (chart) return yield* reportOnChart(snapshot.object, chart.name, options);
      return decide(snapshot, yield* observe(snapshot, options));
    },
    events: (before, after, usual) => [...usual, ...noticeEvents(before, after)],
  });

function decide(snapshot: ConfigSnapshot, seen: Seen): Decision<ConfigStatus> {
  const { live, merged, dropped, rivals } = seen;
  const items = itemsOf(snapshot, seen);
  const due = items.filter(({ field }) => !field.matches && !field.forbidden);
  const read = afterReading(snapshot, seen, items);
  const ownership = keepOnly(read, (name) => !dropped.left.includes(name));
  const danger = lockout(patchFor(due), live);
  const notices = { ...live, ...merged, ...dropped, rivals };
  const conditions = conditionsFor(notices);
  return {
    verdict: danger ?? ready(),
    fields: items.length > 0 ? items.map(({ field }) => field) : [NO_PROPERTIES],
    remember: asMemory(read),
    actions: [
      ...(dropped.left.length > 0 ? [leaveInPlace(dropped.left, ownership)] : []),
      ...(due.length > 0 && !danger ? [write(snapshot, { ...seen, ownership }, due)] : []),
    ],
    conditions,
    remarks: remarksOn(conditions),
    status: statusOf(live, notices),
  };
}

/** Takes on the names that have become the object's, and forgets the dropped ones that need nothing more. */
function afterReading({ objectOptions }: ConfigSnapshot, seen: Seen, items: readonly Item[]): Ownership {
  const { ownership, wanted, merged, dropped, live } = seen;
  const open = new Set([...wanted.keys(), ...dropped.reset, ...dropped.left, ...dropped.deferred]);
  const next = keepOnly(ownership, (name) => open.has(name));
  const masked = maskedIn(merged);
  for (const { name, wanted, field } of items) {
    if (!wanted) continue;
    if (!field.matches) {
      // If the value has moved to something else than is wanted, that may be someone else's doing.
      if (next.attempted.has(name))
        next.attempted.set(name, traceOf(live.values.get(name), field.secret === true));
      continue;
    }
    // That a secret is set does not make it ours.
    if (masked.includes(name) && !next.sent.has(name)) continue;
    // The trace of a secret need not move when the secret does.
    const wasSent = next.attempted.has(name) && next.sent.get(name) === wanted.source;
    if (wasSent || hasLanded(name, ownership, live)) next.written.add(name);
    if (next.written.has(name) || objectOptions.driftPolicy === 'correct') next.managed.add(name);
    next.attempted.delete(name);
    if (field.secret) next.sent.set(name, wanted.source);
  }
  return next;
}
