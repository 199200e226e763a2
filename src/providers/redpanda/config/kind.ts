import { defineKind, type Decision } from '../../../engine/kind.ts';
import { unlessEmpty } from '../../../engine/lists.ts';
import { SECRETS } from '../../../engine/objects.ts';
import { ready } from '../../../engine/verdict.ts';
import { conditionsFor, noticeEvents } from '../notices.ts';
import { lockout } from '../repair.ts';
import { REDPANDA_CONFIGS } from '../resources.ts';
import { itemsOf, patchFor, type Item } from './changes.ts';
import { secretNames } from './desired.ts';
import { overlap } from './neighbours.ts';
import { observe, type ConfigSnapshot, type Seen } from './observe.ts';
import { asMemory, keepOnly, type Ownership } from './ownership.ts';
import { CONFIG_RULES, ConfigSpec, ConfigStatus } from './spec.ts';
import { write } from './write.ts';

export const configKind = defineKind<typeof ConfigSpec, ConfigStatus, Seen>({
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
  driftPolicies: ['correct', 'report', 'block'],
  access: [
    { resource: SECRETS, verbs: ['get'], related: true },
    { resource: REDPANDA_CONFIGS, verbs: ['list'] },
  ],
  rivals: {
    fields: [],
    *sameThing({ object }, other) {
      return overlap(object.spec, other.spec);
    },
  },
  related: ({ metadata, spec }) => [
    { resource: SECRETS, namespace: metadata.namespace, names: secretNames(spec) },
  ],
  observe,
  decide,
  transitions: (before, after, usual) => [...usual, ...noticeEvents(before, after)],
});

function decide(snapshot: ConfigSnapshot, seen: Seen): Decision<ConfigStatus> {
  const { live, merged } = seen;
  const items = itemsOf(snapshot, seen);
  const due = items.filter(({ field }) => !field.matches);
  const ownership = afterReading(seen, items);
  const danger = lockout(patchFor(due), live);
  const unverifiable = merged.compared
    .filter(({ outcome }) => outcome === 'unverifiable')
    .map(({ name }) => name);
  return {
    verdict: danger ?? ready(),
    fields: items.map(({ field }) => field),
    remember: asMemory(ownership),
    actions: due.length === 0 || danger ? [] : [write(snapshot, { ...seen, ownership }, due)],
    conditions: conditionsFor({ ...live, ...merged, unverifiable }),
    status: {
      rejected: undefined,
      nodesAwaitingRestart: unlessEmpty(live.awaitingRestart),
      unknownProperties: unlessEmpty(merged.unknown),
      unverifiableProperties: unlessEmpty(unverifiable),
    },
  };
}

/** Takes on the names that match, and forgets the dropped ones that need no removal, or no more. */
function afterReading({ ownership, wanted, merged }: Seen, items: readonly Item[]): Ownership {
  const next = keepOnly(ownership, (name) => wanted.has(name) || merged.remove.includes(name));
  const masked = new Set(merged.compared.filter(({ secret }) => secret).map(({ name }) => name));
  for (const { name, wanted, field } of items) {
    // That a secret is set does not make it ours.
    if (!wanted || !field.matches || (masked.has(name) && !next.sent.has(name))) continue;
    next.managed.add(name);
    next.attempted.delete(name);
    if (field.secret) next.sent.set(name, wanted.source);
  }
  return next;
}
