import { isHeld } from '../../../../sdk/fields.ts';
import type { Action, ActionResult } from '../../../../sdk/kind.ts';
import { emitEvent, remember, type Script } from '../../../../sdk/requests.ts';
import { Problem } from '../../../../sdk/verdict.ts';
import { maskedIn } from '../../merge.ts';
import { confirm, rejection, send } from '../../repair.ts';
import { patchFor, type Item } from './changes.ts';
import { confirmSecrets } from './desired.ts';
import type { ConfigSnapshot, Seen } from './observe.ts';
import { asMemory, keepOnly, traceOf, type Ownership } from './ownership.ts';
import type { ConfigStatus } from './spec.ts';

/** One PUT for all, since properties depend on each other. */
export function write({ object }: ConfigSnapshot, seen: Seen, due: Item[]): Action<ConfigStatus> {
  return {
    summary: 'change the cluster configuration, in one write',
    fixes: due.map(({ field }) => field),
    *run(held) {
      const items = due.filter(({ field }) => !isHeld(held, field.path));
      yield* confirmSecrets(
        object.metadata.namespace,
        items.flatMap(({ wanted }) => wanted ?? []),
      );
      const ownership = beforeSending(seen, items);
      yield* remember(asMemory(ownership));
      return yield* apply({ ...seen, ownership }, items);
    },
  };
}

function beforeSending({ ownership, live }: Seen, items: readonly Item[]): Ownership {
  const attempted = new Map(ownership.attempted);
  for (const { name, field, wanted } of items) {
    if (!wanted || ownership.written.has(name)) continue;
    attempted.set(name, traceOf(live.values.get(name), field.secret === true));
  }
  return { ...ownership, attempted };
}

function* apply(seen: Seen, items: Item[]): Script<ActionResult<ConfigStatus>> {
  const { live, brokers, ownership, merged } = seen;
  const patch = patchFor(items);
  const secrets = items.filter(({ field }) => field.secret);
  const receipt = yield* send(
    patch,
    live,
    brokers,
    secrets.map(({ name }) => name),
  );

  if ('refusals' in receipt) {
    const { refusals } = receipt;
    const stuck = patch.remove.filter((name) => refusals.has(name) && !live.schema.has(name));
    if (stuck.length > 0) return yield* applyWithout(stuck, seen, items);
    const rejected = [...refusals].map(([property, reason]) => ({ property, reason }));
    throw new Problem(rejection(refusals), { rejected });
  }

  const result = yield* confirm(patch, receipt.version, brokers);
  // No later read could tell that a masked value never arrived, so one in doubt is sent again.
  const inDoubt = result instanceof Problem ? maskedIn(merged) : [];
  const sources = secrets.flatMap(({ name, wanted }) =>
    wanted && !inDoubt.includes(name) ? [[name, wanted.source] as const] : [],
  );
  yield* remember(asMemory({ ...ownership, sent: new Map([...ownership.sent, ...sources]) }));
  if (result instanceof Problem) throw result;
  return result;
}

/** Releases before 2026 refuse to remove a name that an upgrade took away, and with it the whole write. */
function* applyWithout(stuck: string[], seen: Seen, items: Item[]): Script<ActionResult<ConfigStatus>> {
  const ownership = keepOnly(seen.ownership, (name) => !stuck.includes(name));
  yield* remember(asMemory(ownership));
  const message = `Redpanda refuses to remove these unknown names, so they stay: ${stuck.join(', ')}`;
  yield* emitEvent({ type: 'Warning', reason: 'UnknownProperties', message });
  const rest = items.filter(({ name }) => !stuck.includes(name));
  return rest.length > 0 ? yield* apply({ ...seen, ownership }, rest) : {};
}
