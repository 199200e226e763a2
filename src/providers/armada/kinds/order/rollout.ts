import { unlessEmpty } from '../../../../data/lists.ts';
import { listSome } from '../../../../data/words.ts';
import type { Decision, Snapshot } from '../../../../sdk/kind.ts';
import { findCondition } from '../../../../sdk/kube/conditions.ts';
import { isA, isSameObject, titleOf, type Resource } from '../../../../sdk/kube/objects.ts';
import { isOwnedBy } from '../../../../sdk/kube/owner-references.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { failed, ready, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { listInScope, lookUp } from '../../lookup.ts';
import { CHARTS, GROUPS, MANIFESTS } from '../../resources.ts';
import type { Options } from '../../settings.ts';
import type { Status } from '../../status.ts';
import { parked, targetWarnings } from '../../target-state.ts';
import { letGo, update } from './actions.ts';
import { bondPatch, inheritedBy, NO_BOND, policyPassedBy, type Bond } from './ownership.ts';
import { progressOf, stateOf, type Member, type Progress } from './progress.ts';
import { Site } from './site.ts';
import { isSequenced, memberNames, type List, type ListFacts, type ListSpec } from './spec.ts';
import { actsAsEnabled, holdEnabling } from './turn.ts';

export type ListSnapshot = Snapshot<ListSpec, Status, ListFacts>;

/** A member's change brings a call, so there is nothing to poll for. */
const WHEN_WOKEN = Infinity;

function memberResource(list: List): Resource {
  return isA(list, MANIFESTS) ? GROUPS : CHARTS;
}

export function* decide(snapshot: ListSnapshot, options: Options): Reads<Decision<Status>> {
  const { object, objectOptions, related, memory, dryRun, now } = snapshot;
  const { namespace, generation, uid } = object.metadata;
  const names = memberNames(object);
  const found = yield* lookUp<Member>(memberResource(object), { namespace, names }, related, options);
  const members = found.filter((member) => member !== undefined);
  const missing = names.filter((_, index) => !found[index]);
  const version = `${uid}/${generation}`;
  const dropped = memory.facts.tidied === version ? [] : yield* findDropped(object, members, options);
  const isActive = missing.length === 0 && (yield* actsAsEnabled(snapshot, options));
  const progress = progressOf(members, isSequenced(object));
  const site = isActive && !dryRun && progress.due.length > 0 && (yield* Site.read(namespace, options));
  const holds = new Map(
    site ? progress.due.map((one) => [one, holdEnabling(object, one, site, now, options)]) : [],
  );

  // Garbage collection does not ask, so a list that retains must own nothing beforehand.
  const mayOwn = (policyPassedBy(object) ?? objectOptions.deletionPolicy) !== 'retain';
  const passesDown = inheritance(object, options);
  const actions = members
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .filter((member) => isActive || passesDown.deletionPolicy === 'retain' || isOwnedBy(member, object))
    .flatMap((member) =>
      update(object, member, { owns: mayOwn, passesDown }, holds.has(member) && !holds.get(member)),
    );

  return {
    verdict:
      standstill(snapshot, missing, isActive) ??
      judge(progress, [...holds.values()].find(Boolean), members.length),
    actions: [...letGo(object, dropped), ...actions],
    remember: dropped.length === 0 ? { facts: { tidied: version } } : undefined,
    status: { warnings: unlessEmpty(specWarnings(object)) },
  };
}

/** Those that are no longer listed, and still carry this list's marks. */
function* findDropped(list: List, members: readonly Member[], options: Options): Reads<Member[]> {
  const { namespace } = list.metadata;
  const pool = yield* listInScope<Member>(memberResource(list), namespace, options, { metadataOnly: true });
  return pool.filter(
    (one) => !members.some((member) => isSameObject(member, one)) && bondPatch(list, one, NO_BOND),
  );
}

function inheritance(list: List, options: Options): Bond['passesDown'] {
  const prefix = options.releasePrefix ? (list.spec.release_prefix ?? inheritedBy(list).prefix) : undefined;
  return {
    test: list.spec.test_charts || undefined,
    prefix: prefix || undefined,
    deletionPolicy: policyPassedBy(list),
  };
}

function specWarnings(list: List): string[] {
  const hasLimit = list.spec.revisionHistoryLimit !== undefined;
  return [
    ...targetWarnings(list),
    ...(hasLimit ? ['spec.revisionHistoryLimit is not acted on: set it on the charts'] : []),
  ];
}

/** The verdict when the members' progress does not come into it. */
function standstill(snapshot: ListSnapshot, missing: string[], isActive: boolean): Verdict | undefined {
  if (missing.length > 0) {
    const { kind } = memberResource(snapshot.object);
    return failed(
      'MemberMissing',
      `There is no ${kind} named ${listSome(missing)}; apply it, or correct the name`,
      WHEN_WOKEN,
    );
  }
  if (!isActive) return parked(snapshot);
  // In a plan, each chart speaks for itself.
  return snapshot.dryRun ? ready() : undefined;
}

function judge({ awaited, broken, skipped }: Progress, hold: Verdict | undefined, count: number): Verdict {
  if (broken[0]) return failed('MemberBroken', describeTrouble(broken[0], broken), WHEN_WOKEN);
  if (hold) return hold;
  if (awaited) {
    const isTelling =
      stateOf(awaited) === 'working' && awaited.status?.observedGeneration === awaited.metadata.generation;
    const past = skipped.length > 0 ? ` (went on past ${listSome(skipped.map(titleOf))})` : '';
    return waiting(
      'WaitingForMember',
      `Waiting for ${titleOf(awaited)}${past}${isTelling ? ownWords(awaited) : ''}`,
      WHEN_WOKEN,
    );
  }
  if (skipped[0])
    return failed('MemberSkipped', `Went on although ${describeTrouble(skipped[0], skipped)}`, WHEN_WOKEN);
  return ready('Deployed', count === 1 ? 'Its member is ready' : `All ${count} members are ready`);
}

function describeTrouble(first: Member, all: Member[]): string {
  return `${listSome(all.map(titleOf))} ${all.length > 1 ? 'are' : 'is'} broken${ownWords(first)}`;
}

/** So that a manifest's message leads all the way to the workload that it is waiting for. */
function ownWords({ status }: Member): string {
  const { status: holds, message } = findCondition(status, 'Ready') ?? {};
  return holds === 'False' && message ? `: ${message}` : '';
}
