import type { Reads } from '../../../../sdk/requests.ts';
import { matchPolicies } from '../../broker/policies.ts';
import {
  allLimits,
  droppingLimits,
  LENGTHS,
  limitIn,
  mayRefuse,
  overflowsOf,
  tighter,
  TIMES,
  type Limits,
  type Settings,
} from '../../broker/queue-limits.ts';
import type { Declaration } from './declaration.ts';
import type { Place } from './survey.ts';

// The limits that a migration must keep within.

/**
 * The limits that a shovel must not drive it to. With `reject-publish-dlx` a quorum queue drops its oldest message,
 * and a classic one dead-letters a copy each time that the shovel offers one.
 */
export function harmfulLimits(settings: Settings): Limits {
  const overflows = overflowsOf(settings);
  const onlyRefuses = overflows.length > 0 && overflows.every((overflow) => overflow === 'reject-publish');
  return allLimits(settings, onlyRefuses ? TIMES : undefined);
}

/** The old queue's limits, and the times to live that the new one was found to be free to have. */
export function toleratedLimits(old: Settings, next: Settings): Limits {
  const limits = droppingLimits(old);
  for (const key of TIMES) {
    const time = limitIn(next, key);
    if (time !== undefined) limits[key] = Math.min(time, limits[key] ?? Infinity);
  }
  return limits;
}

/** With the lengths at which the new queue will drop messages anyway. */
export function withLengthsOf(next: Settings, tolerated: Limits): Limits {
  const lengths = tighter(droppingLimits(next), tolerated).filter(([key]) =>
    LENGTHS.some((one) => one === key),
  );
  return { ...tolerated, ...Object.fromEntries(lengths) };
}

/** The migration's own policy keeps all others from the holding queue, but not an operator policy. */
export function holdingFault(holding: Settings, tolerated: Limits): string | undefined {
  const unbearable = ['expires', 'delivery-limit', ...(mayRefuse(holding) ? LENGTHS : [])];
  const key =
    unbearable.find((one) => limitIn(holding, one) !== undefined) ??
    tighter(droppingLimits(holding), tolerated)[0]?.[0];
  return key && `an operator policy gives the holding queue a ${key} of ${limitIn(holding, key)}`;
}

/** The settings that a queue would have. Only a forecast: the broker is asked again once the queue exists. */
export function* forecast({ broker, spec }: Place, declaration: Declaration): Reads<Settings> {
  const { definition } = yield* matchPolicies({ broker, ...spec, type: declaration.type });
  return { arguments: declaration.arguments, effective_policy_definition: definition };
}
