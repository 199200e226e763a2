import { textIn, type JsonObject } from '../../../data/json.ts';
import { byText, groupBy } from '../../../data/lists.ts';
import { ANNOTATE_DELETE, held } from '../../../sdk/guards.ts';
import type { KubeObject } from '../../../sdk/kube/objects.ts';
import { isRetained } from '../../../sdk/object-options.ts';
import { ifReadable, matchPatterns, type Reads } from '../../../sdk/requests.ts';
import { unlessRefused } from '../api.ts';
import { table } from '../broker/definitions.ts';
import { readOccupancies, type Occupancy } from '../broker/occupancy.ts';
import { coversQueue, matchPolicies, readPolicies, type Policy, type Shelf } from '../broker/policies.ts';
import { droppingLimits, roughly, wouldDrop, type Settings } from '../broker/queue-limits.ts';
import type { Removal } from '../deletion.ts';
import { label } from '../label.ts';
import { neighbours } from '../neighbours.ts';
import type { Context } from '../parent.ts';
import { OPERATOR_POLICIES, POLICIES } from '../resources.ts';
import type { Named } from '../schema.ts';
import { readQueue } from './queue-migration/survey.ts';

// A limit applies at once to the messages that a queue has, so a change of policies can destroy as much as a
// deletion. Its objects are applied in no order, so a policy counts if it could apply at any moment of the change.

/** All that a policy is during the change. Undefined while it does not exist. */
type Versions = (Policy | undefined)[];

type PolicyObject = KubeObject<Named & Omit<Policy, 'apply-to'> & { applyTo: string }>;

const SECONDS_IN: Record<string, number> = { s: 1, m: 60, h: 3600, D: 86_400, M: 2_592_000, Y: 31_536_000 };

/** Under `guarded`, a policy stays while messages would be dropped without it. */
export function* spareQueuesUnder(shelf: Shelf, context: Context<Named>): Reads<Removal | undefined> {
  const [risk] =
    context.objectOptions.deletionPolicy === 'guarded' ? yield* droppedByPolicy(shelf, context) : [];
  const otherwise = `drain the queue, raise that limit, or ${ANNOTATE_DELETE}`;
  return risk ? held(`Without this policy, other limits would apply. ${risk}`, otherwise) : undefined;
}

/** The queues that would drop messages once the policy is written with `body`, or without one deleted. */
export function* droppedByPolicy(shelf: Shelf, context: Context<Named>, body?: JsonObject): Reads<string[]> {
  const { broker, spec, dryRun, objectOptions } = context;
  // A write may be for a vhost that is yet to be made. A guard must not take an outage for an empty one.
  const tolerating = body ? ifReadable : unlessRefused;
  const stored = yield* tolerating(readPolicies(broker, spec.vhost, shelf));
  const before = stored?.find(({ name }) => name === spec.name);
  if (!stored || (!body && !stored.some((one) => mayUncoverLimit(one, before)))) return [];
  const queues = yield* tolerating(readOccupancies(broker, spec.vhost));
  const filled = [...(queues?.values() ?? [])]
    .filter(({ messages }) => messages)
    .sort(byText(({ name }) => name));
  if (filled.length === 0) return [];

  const after = body && ({ ...body, definition: table(body.definition) } as unknown as Policy);
  // A guarded deletion outwaits the others, and a plan tells what comes after that.
  const isLast = dryRun && !body && objectOptions.deletionPolicy === 'guarded';
  const others = (yield* versionsOfOthers(shelf, context, stored)).map((all) =>
    isLast ? all.slice(-1) : all,
  );
  const patterns = [...new Set([before, after, ...others.flat()].flatMap((one) => one?.pattern ?? []))];
  const [matches = []] = yield* matchPatterns([{ patterns, names: filled.map(({ name }) => name) }]);
  const byPattern = new Map(patterns.map((pattern, at) => [pattern, matches[at]]));

  const risks: string[] = [];
  for (const [at, queue] of filled.entries()) {
    /** Its priority if it matches. A pattern that cannot be judged may, and is not sure to. */
    const rank = (policy: Policy | undefined, inDoubt = 1): number =>
      policy &&
      coversQueue(policy['apply-to'], queue.type) &&
      (byPattern.get(policy.pattern)?.[at] ?? inDoubt)
        ? policy.priority
        : -Infinity;
    const lowest = (versions: Versions): number => Math.min(...versions.map((one) => rank(one, 0)));
    const floor = Math.max(rank(after, 0), ...others.map(lowest));
    const uncovered = rank(before) > -Infinity ? [...others.flat(), undefined] : [];
    const candidates = [after, ...uncovered.filter((one) => rank(one) <= rank(before))].filter(
      (one) => rank(one) >= floor && (one ? rank(one) : rank(before)) > -Infinity,
    );
    const why = yield* lossUnderAny(candidates, shelf, context, queue);
    if (why) risks.push(`The ${label('queue', queue.name)} may lose messages: ${why}`);
  }
  return risks;
}

/** Listing a large vhost's queues is slow, and most deletions need not. A stream's policy hides its own arguments. */
function mayUncoverLimit(policy: Policy, deleted: Policy | undefined): boolean {
  const limit = policy === deleted ? /^max-(age|length-bytes)$/ : /^(max-|message-ttl$|expires$)/;
  return Object.keys(table(policy.definition)).some((key) => limit.test(key));
}

/** As the broker has them, and as their objects will leave them. */
function* versionsOfOthers(shelf: Shelf, context: Context<Named>, stored: Policy[]): Reads<Versions[]> {
  const { spec, options } = context;
  const resource = shelf === 'policies' ? POLICIES : OPERATOR_POLICIES;
  const objects = yield* ifReadable(
    neighbours<PolicyObject>(context, resource, { 'spec.vhost': spec.vhost }),
  );
  const byName = groupBy(objects ?? [], (one) => one.spec.name);
  const names = new Set([...stored.map(({ name }) => name), ...byName.keys()]);
  names.delete(spec.name);
  return [...names].map((name) => {
    const [present, named = []] = [stored.find((one) => one.name === name), byName.get(name)];
    const wanted = named.filter(({ metadata }) => !metadata.deletionTimestamp).map((one) => one.spec);
    const goes = named.length > 0 && wanted.length === 0 && !named.some((one) => isRetained(one, options));
    return [present, ...(goes ? [undefined] : wanted.map((one) => ({ ...one, 'apply-to': one.applyTo })))];
  });
}

function* lossUnderAny(
  policies: Versions,
  shelf: Shelf,
  context: Context<Named>,
  queue: Occupancy,
): Reads<string | undefined> {
  function* settingsUnder(assumed?: Parameters<typeof matchPolicies>[1]): Reads<Settings> {
    const own = yield* ifReadable(readQueue(context, queue.name));
    const { definition } = yield* matchPolicies({ broker: context.broker, ...queue }, assumed);
    return { arguments: own?.arguments, effective_policy_definition: definition };
  }
  for (const policy of new Set(policies)) {
    const [old, next] = [yield* settingsUnder(), yield* settingsUnder({ shelf, policy })];
    const why =
      queue.type === 'stream'
        ? shorterRetention(old, next, queue)
        : yield* wouldDrop(context, droppingLimits(next), droppingLimits(old), [queue]);
    if (why) return why;
  }
  return undefined;
}

/** A stream has only these two limits. Its policy wins over its argument, and the broker tells neither its age nor its size. */
function shorterRetention(old: Settings, next: Settings, { messages = 0 }: Occupancy): string | undefined {
  for (const key of ['max-age', 'max-length-bytes']) {
    const [was = '', is = ''] = [old, next].map((settings) => {
      const value = settings.effective_policy_definition?.[key] ?? settings.arguments?.[`x-${key}`];
      return textIn(value) || Number(value ?? Infinity).toString();
    });
    if (amountOf(is) < amountOf(was))
      return `the new settings have a ${key} of ${is}, and there are ${roughly(messages)} messages to keep`;
  }
  return undefined;
}

/** `7D` in seconds, or a plain number. */
function amountOf(limit: string): number {
  return Number.parseFloat(limit) * (SECONDS_IN[limit.slice(-1)] ?? 1);
}
