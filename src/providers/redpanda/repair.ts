import { stringsIn } from '../../engine/json.ts';
import type { Json } from '../../engine/json.ts';
import type { ActionResult } from '../../engine/kind.ts';
import { byText } from '../../engine/lists.ts';
import { mask, spellingsOf } from '../../engine/redaction.ts';
import { shorten } from '../../engine/report.ts';
import { announce, orProblem, type Reads, type Script } from '../../engine/requests.ts';
import { Problem, ready, stalled, waiting, type Verdict } from '../../engine/verdict.ts';
import { write, type Broker, type Refusals } from './api.ts';
import { readLive, readOverrides, type Live } from './live.ts';
import { describePatch, merge, type Patch } from './merge.ts';
import { textOf } from './scalars.ts';
import { MASK } from './values.ts';

const REQUIRE_AUTH = 'admin_api_require_auth';
const MOST_REFUSALS = 20;
const LONGEST_REFUSAL = 256;

/** Once authentication is on, Redpanda lets a caller drop itself, and nobody may be left to undo that. */
export function lockout({ upsert, remove }: Patch, { values, broker }: Live): Verdict | undefined {
  const after = (name: string): Json | undefined =>
    remove.includes(name) ? undefined : (upsert.get(name) ?? values.get(name));
  const touchesAccess = upsert.has('superusers') || remove.includes('superusers') || upsert.has(REQUIRE_AUTH);
  if (!touchesAccess || after(REQUIRE_AUTH) !== true) return undefined;
  const user = broker.basicAuth?.username;
  if (user !== undefined && stringsIn(after('superusers')).includes(user)) return undefined;
  const fault =
    user === undefined ? 'it has no credentials' : 'superusers would not list the user it signs in as';
  return stalled(
    'WouldLockOut',
    `Nothing was written: Hawser would be locked out of the Admin API, since ${fault}`,
  );
}

/** @param hidden the names whose values no reason may quote. */
export function* send(
  patch: Patch,
  live: Live,
  brokers: readonly Broker[],
  hidden: string[],
): Script<Refusals> {
  const danger = lockout(patch, live);
  if (danger) throw new Problem(danger);
  const refusals = [...(yield* write(live.broker, brokers, patch))].sort(byText(([name]) => name));
  if (refusals.length === 0) {
    yield* announce({
      type: 'Normal',
      reason: 'ConfigurationWritten',
      message: `Wrote ${describePatch(patch)}`,
    });
  }
  const secrets = hidden.flatMap((name) => textOf(patch.upsert.get(name)) ?? []);
  const spellings = [...secrets, live.broker.basicAuth?.password ?? ''].flatMap(spellingsOf);
  // They go into the status as they are, and whoever answers a tenant's URL chooses them.
  const fit = (text: string, own?: string): string =>
    shorten(mask(text, own ? [own, ...spellings] : spellings, MASK), LONGEST_REFUSAL);
  return new Map(
    refusals
      .slice(0, MOST_REFUSALS)
      .map(([name, reason]) => [
        fit(name),
        fit(reason, hidden.includes(name) ? textOf(patch.upsert.get(name)) : undefined),
      ]),
  );
}

export function rejection(refusals: Refusals): Verdict {
  const reasons = [...refusals].map(([name, reason]) => `${name}: ${reason}`);
  return stalled('Rejected', `Redpanda refused the change, so none of it was made. ${reasons.join('; ')}`);
}

/** Success is a read that shows the whole patch. Until then the next check takes it from here. */
export function* confirm(patch: Patch, brokers: readonly Broker[]): Script<ActionResult<never>> {
  const shown = yield* orProblem(shows(patch, brokers));
  // Nodes say a moment later whether they need a restart.
  if (shown === true) return { verdict: { ...ready(), retryAfter: 1000 } };
  return {
    failed: true,
    verdict: waiting('Confirming', 'Redpanda took the change, but does not show it yet'),
  };
}

function* shows({ upsert, remove }: Patch, brokers: readonly Broker[]): Reads<boolean> {
  const { values, schema, broker } = yield* readLive(brokers);
  if (merge(upsert, values, [], [], schema).upsert.size > 0) return false;
  if (remove.length === 0) return true;
  const overrides = yield* readOverrides(broker);
  return !remove.some((name) => overrides.has(name));
}
