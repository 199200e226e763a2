import { digest } from '../../data/digest.ts';
import { sameJson } from '../../data/json.ts';
import type { AnyKind } from '../../sdk/kind.ts';
import { create } from '../../sdk/kube/client.ts';
import { findCondition } from '../../sdk/kube/conditions.ts';
import { EVENTS, timestamp } from '../../sdk/kube/objects.ts';
import type { Event } from '../../sdk/requests.ts';
import { storedVerdict, type Report } from '../../sdk/status.ts';
import type { Verdict } from '../../sdk/verdict.ts';
import type { Reconciliation } from '../reconciliation.ts';
import { safeMessage, type Comparison } from './conditions.ts';
import { statusStoreOf } from './store.ts';

const SENDING_TIME = 800;

export interface Notice extends Event {
  /** The same for calls that see the same change, so that only one of them posts it. */
  dedupeKey?: string;
}

/** The events that a change of status calls for. An unchanged status has none. */
export function eventsFor(
  kind: AnyKind,
  before: Report,
  after: Report,
  verdict: Verdict,
  comparison?: Comparison,
): Event[] {
  const usual = verdictEvents(kind, before, verdict);
  const events = kind.events?.(before, after, usual) ?? usual;
  if (sameJson(before.drift, after.drift)) return events;
  if (after.drift) {
    const message = findCondition(after, 'Drifted')?.message ?? '';
    return [...events, { type: 'Warning', reason: 'DriftDetected', message }];
  }
  if (comparison?.hasCorrected) return events;
  const message = 'The external resource matches the spec again';
  return [...events, { type: 'Normal', reason: 'DriftResolved', message }];
}

function verdictEvents(kind: AnyKind, before: Report, { state, reason, message }: Verdict): Event[] {
  const last = storedVerdict(before);
  // Waiting is ordinary, and worth an event only where there is no status to say so.
  const isQuiet = state === 'ready' || (state === 'waiting' && statusStoreOf(kind).ownsObject);
  if (isQuiet || (last?.reason === reason && last.message === message)) return [];
  return [{ type: state === 'waiting' ? 'Normal' : 'Warning', reason, message }];
}

/** Logs the event and posts it. Losing one is no reason to fail the check. */
export async function emit(check: Reconciliation, event: Notice): Promise<void> {
  const { apiVersion, kind, metadata } = check.request.object;
  const { name, namespace, uid } = metadata;
  const { type, reason, dedupeKey = check.runtime.io.randomBytes(8).toString('hex') } = event;
  const message = safeMessage(event.message, check.redact);
  const suffix = digest([uid, reason, message, dedupeKey]);
  const now = timestamp(check.now);
  check.log(type === 'Warning' ? 'warn' : 'info', message, { reason });
  check.allow(SENDING_TIME);
  try {
    await check.run(
      create(EVENTS, {
        apiVersion: 'v1',
        kind: 'Event',
        metadata: { name: `${name.slice(0, 200).replace(/[.-]+$/, '')}.${suffix}`, namespace },
        involvedObject: { apiVersion, kind, name, namespace, uid },
        source: { component: 'hawser' },
        type,
        reason,
        message,
        count: 1,
        firstTimestamp: now,
        lastTimestamp: now,
      }),
    );
  } catch (error) {
    // A namespace that is being deleted takes no events.
    const level = metadata.deletionTimestamp ? 'debug' : 'warn';
    check.log(level, `Could not post the event: ${(error as Error).message}`);
  }
}
