import { listSome } from '../../data/words.ts';
import { changedCondition, type ConditionChange } from '../../sdk/kube/conditions.ts';
import type { Reason } from '../../sdk/reasons.ts';
import type { Event } from '../../sdk/requests.ts';
import type { Report } from '../../sdk/status.ts';
import { waiting, type Verdict } from '../../sdk/verdict.ts';

/** What is worth knowing about a cluster and is not drift. */
export interface Notices {
  /** Node ids. */
  awaitingRestart: number[];
  unknown: string[];
  /** Dropped names that are not reset while any is unknown. */
  deferred?: string[];
  unverifiable: string[];
  undeclared?: string[];
  notRendered?: string[];
  /** The ConfigMaps of a chart or an operator that writes to the cluster too. */
  rivals?: string[];
}

/** What is amiss between a manifest and its cluster, although nothing has drifted. */
const GAPS = ['Undeclared', 'NotRendered', 'ConfiguredTwice'];
const WARNINGS = ['RestartRequired', 'UnknownProperties', ...GAPS];

/** A message is cut at 1,024 characters, which would hide that there are more. */
const ROOM_FOR_NAMES = 850;

/** Each is there only while it is true. */
export function conditionsFor({
  awaitingRestart,
  unknown,
  deferred = [],
  unverifiable,
  undeclared = [],
  notRendered = [],
  rivals = [],
}: Notices): ConditionChange[] {
  const condition = (
    type: string,
    reason: string,
    about: (string | number)[],
    words: string,
    sequel = '',
  ): ConditionChange =>
    about.length > 0
      ? { type, status: 'True', reason, message: `${words}: ${listWhatFits(about.map(String))}${sequel}` }
      : { type };
  return [
    condition(
      'RestartRequired',
      'ChangeAwaitsRestart',
      awaitingRestart,
      'A change awaits a restart of these nodes',
    ),
    condition(
      'UnknownProperties',
      'SetAside',
      unknown,
      'Unknown to this Redpanda or deprecated, and set aside',
      deferred.length > 0 ? `. Meanwhile these dropped names are not reset: ${deferred.join(', ')}` : '',
    ),
    condition('Unverifiable', 'NotComparable', unverifiable, 'Could not be compared'),
    // Names alone, since a value that was left behind may once have come from a Secret.
    condition('Undeclared', 'SetOutsideManifest', undeclared, 'Set in the cluster, and in no manifest'),
    condition(
      'NotRendered',
      'DroppedByChart',
      notRendered,
      'Dropped by the chart, so set them in config.extraClusterConfiguration',
    ),
    condition(
      'ConfiguredTwice',
      'AnotherWriter',
      rivals.map((name) => `ConfigMap ${name}`),
      "Redpanda's chart or operator configures this cluster too, and may overwrite these properties",
      '. Move the properties there, and then delete this object or give it chartConfigMapRef',
    ),
  ];
}

export function remarksOn(conditions: readonly ConditionChange[]): string[] {
  return conditions.flatMap(({ type, message }) =>
    message && GAPS.includes(type) ? `${type}: ${message}` : [],
  );
}

function listWhatFits(names: string[]): string {
  let length = 0;
  return listSome(names, names.filter((name) => (length += name.length + 2) <= ROOM_FOR_NAMES).length);
}

/** One event for each of those conditions that is new, or says something new. */
export function noticeEvents(before: Report, after: Report): Event[] {
  return WARNINGS.flatMap((type): Event[] => {
    const { message } = changedCondition(before, after, type) ?? {};
    return message === undefined ? [] : [{ type: 'Warning', reason: type, message }];
  });
}

/** By default the next check is a whole period away; an edit to the object brings one at once anyway. */
export function skipped(reason: Reason, why: string, retryAfter = Infinity): Verdict {
  return waiting(reason, `Not checked: ${why}`, retryAfter);
}
