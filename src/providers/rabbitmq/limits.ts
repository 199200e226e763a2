import type { JsonObject } from '../../data/json.ts';
import { unlessEmpty } from '../../data/lists.ts';
import { field } from '../../sdk/fields.ts';
import type { Decision } from '../../sdk/kind.ts';
import type { Memory } from '../../sdk/memory.ts';
import { erase, put, type Broker } from './api.ts';
import type { Facts } from './facts.ts';

interface Limits {
  what: string;
  /** The path that each limit's name is added to. */
  at: string;
  /** By the manifest's names; undefined where it sets none. */
  desired: Record<string, number | undefined>;
  /** By the broker's names. */
  observed: JsonObject | undefined;
}

/**
 * Adds a vhost's or a user's limits, each of which is a call of its own, to the decision about it. The broker
 * sets default limits of its own, so only one that the manifest once had is ever removed.
 */
export function withLimits<Status>(
  { broker, memory }: { broker: Broker; memory: Memory<Facts> },
  decision: Decision<Status>,
  { what, at, desired, observed }: Limits,
): Decision<Status> {
  const [fields, actions] = [[...(decision.fields ?? [])], [...(decision.actions ?? [])]];
  // A tenant can edit the record, and would have a limit removed that was set for it.
  const wereSet = broker.scope ? [] : (memory.facts.limits ?? []);
  const managed: string[] = [];
  for (const [name, value] of Object.entries(desired)) {
    const limit = `max-${name}`;
    const found = observed?.[limit];
    const isManaged = value !== undefined || (found !== undefined && wereSet.includes(name));
    if (isManaged) managed.push(name);
    // Another's limit is recorded too, so that setting it in the manifest counts as an edit.
    const compared = field(`spec.limits.${name}`, isManaged ? value : found, found);
    fields.push(compared);
    if (compared.matches) continue;
    actions.push({
      summary: `${value === undefined ? 'remove' : 'set'} the limit ${limit} of ${what}`,
      fixes: [compared],
      run: () =>
        value === undefined ? erase(broker, `${at}/${limit}`) : put(broker, `${at}/${limit}`, { value }),
    });
  }
  const facts = { ...decision.remember?.facts, limits: unlessEmpty(managed) ?? null };
  // Storing the record costs that call its status, and the next must not take the create for a stranger's.
  const isTakeover = wereSet.length > 0 ? false : undefined;
  return { ...decision, fields, actions, isTakeover, remember: { ...decision.remember, facts } };
}
