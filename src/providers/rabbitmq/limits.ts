import { field } from '../../engine/fields.ts';
import type { JsonObject } from '../../engine/json.ts';
import { erase, put, type Broker } from './broker/api.ts';
import type { Convergence } from './converge.ts';

interface Limits {
  what: string;
  /** The path that each limit's name is added to. */
  at: string;
  /** By the manifest's names; one that is undefined is removed from the broker. */
  desired: Record<string, number | undefined>;
  /** By the broker's names. */
  observed: JsonObject | undefined;
}

/** Adds a vhost's or a user's limits, each of which is a call of its own, to the decision about it. */
export function withLimits(
  broker: Broker,
  decision: Convergence,
  { what, at, desired, observed }: Limits,
): Convergence {
  const [fields, actions] = [[...decision.fields], [...decision.actions]];
  for (const [name, value] of Object.entries(desired)) {
    const limit = `max-${name}`;
    const compared = field(`spec.limits.${name}`, value, observed?.[limit]);
    fields.push(compared);
    if (compared.matches) continue;
    actions.push({
      summary: `${value === undefined ? 'remove' : 'set'} the limit ${limit} of ${what}`,
      fixes: [compared],
      run: () =>
        value === undefined ? erase(broker, `${at}/${limit}`) : put(broker, `${at}/${limit}`, { value }),
    });
  }
  return { ...decision, fields, actions };
}
