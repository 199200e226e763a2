import { stringsIn, type Json } from '../../data/json.ts';
import { byText } from '../../data/lists.ts';
import { shorten } from '../../data/words.ts';
import type { ActionResult } from '../../sdk/kind.ts';
import { mask, spellingsOf } from '../../sdk/redaction.ts';
import { emitEvent, orProblem, type Reads, type Script } from '../../sdk/requests.ts';
import { Problem, ready, stalled, waiting, type Verdict } from '../../sdk/verdict.ts';
import { write, type Broker, type Receipt, type Refusals } from './api.ts';
import { readLive, readOverrides, type Live } from './live.ts';
import { describePatch, merge, type Compared, type Patch } from './merge.ts';
import { textOf } from './scalars.ts';
import { MASK } from './values.ts';

export const REQUIRE_AUTH = 'admin_api_require_auth';
const MECHANISMS = 'http_authentication';
const MOST_REFUSALS = 20;
const LONGEST_REFUSAL = 256;

/** Redpanda accepts a write that shuts its caller out, and nobody may be left to undo that. */
export function lockout(patch: Patch, live: Live): Verdict | undefined {
  const fault = losesPassword(patch, live) ?? losesSuperuser(patch, live);
  if (fault === undefined) return undefined;
  return stalled(
    'WouldLockOut',
    `Nothing was written: Hawser would be locked out of the Admin API, since ${fault}. Change the manifest so that Hawser keeps its access`,
  );
}

/** A password is then refused even where no login is required. */
function losesPassword({ upsert }: Patch, { broker }: Live): string | undefined {
  const isLost = upsert.has(MECHANISMS) && !stringsIn(upsert.get(MECHANISMS)).includes('BASIC');
  return isLost && broker.basicAuth
    ? `it signs in with a password, and ${MECHANISMS} would lack BASIC`
    : undefined;
}

function losesSuperuser({ upsert, remove }: Patch, { values, broker }: Live): string | undefined {
  const after = (name: string): Json | undefined =>
    remove.includes(name) ? undefined : (upsert.get(name) ?? values.get(name));
  const touchesAccess = upsert.has('superusers') || remove.includes('superusers') || upsert.has(REQUIRE_AUTH);
  if (!touchesAccess || after(REQUIRE_AUTH) !== true) return undefined;
  const user = broker.basicAuth?.username;
  if (user === undefined) return 'it has no credentials';
  return stringsIn(after('superusers')).includes(user)
    ? undefined
    : 'superusers would not list the user it signs in as';
}

/** @param hidden the names whose values no reason may quote. */
export function* send(
  patch: Patch,
  live: Live,
  brokers: readonly Broker[],
  hidden: string[],
): Script<Receipt> {
  const danger = lockout(patch, live);
  if (danger) throw new Problem(danger);
  const receipt = yield* write(live.broker, brokers, patch);
  if (!('refusals' in receipt)) return receipt;

  const secrets = hidden.flatMap((name) => textOf(patch.upsert.get(name)) ?? []);
  const spellings = [...secrets, live.broker.basicAuth?.password ?? ''].flatMap(spellingsOf);
  // They go into the status as they are, and whoever answers a tenant's URL chooses them.
  const fit = (text: string, own?: string): string =>
    shorten(mask(text, own ? [own, ...spellings] : spellings, MASK), LONGEST_REFUSAL);
  const refusals = [...receipt.refusals]
    .sort(byText(([name]) => name))
    .slice(0, MOST_REFUSALS)
    .map(([name, reason]): [string, string] => [
      fit(name),
      fit(reason, hidden.includes(name) ? textOf(patch.upsert.get(name)) : undefined),
    ]);
  return { refusals: new Map(refusals) };
}

export function rejection(refusals: Refusals): Verdict {
  const reasons = [...refusals].map(([name, reason]) => `${name}: ${reason}`);
  return stalled('Rejected', `Redpanda refused the change, so none of it was made. ${reasons.join('; ')}`);
}

/**
 * Success is a read that shows the whole patch. Until then the next check takes it from here.
 * @param version the one that Redpanda gave the write.
 */
export function* confirm(
  patch: Patch,
  version: number,
  brokers: readonly Broker[],
): Script<ActionResult<never> | Problem> {
  const names = describePatch(patch);
  if ((yield* orProblem(shows(patch, version, brokers))) === true) {
    yield* emitEvent({ type: 'Normal', reason: 'ConfigurationWritten', message: `Wrote ${names}` });
    // Nodes say a moment later whether they need a restart.
    return { verdict: { ...ready(), retryAfter: 1000 } };
  }
  yield* emitEvent({
    type: 'Normal',
    reason: 'ConfigurationSent',
    message: `Sent ${names}, which no read shows yet`,
  });
  return new Problem(waiting('Confirming', 'Redpanda took the change, but does not show it yet'));
}

function* shows({ upsert, remove }: Patch, version: number, brokers: readonly Broker[]): Reads<boolean> {
  const live = yield* readLive(brokers);
  // A secret reads the same before and after, so only the version tells that it arrived.
  const hasArrived = ({ outcome }: Compared): boolean =>
    outcome === 'same' || (outcome === 'unverifiable' && live.version >= version);
  if (!merge(upsert, live.values, [], [], live.schema).compared.every(hasArrived)) return false;
  if (remove.length === 0) return true;
  const overrides = yield* readOverrides(live.broker);
  return !remove.some((name) => overrides.has(name) || live.invalid.includes(name));
}
