import { textIn, type JsonObject } from '../../../data/json.ts';
import { matchPatterns, type Reads } from '../../../sdk/requests.ts';
import { ifReadable } from '../broker/contents.ts';
import { table } from '../broker/definitions.ts';
import { readOccupancies } from '../broker/occupancy.ts';
import { label } from '../broker/prerequisites.ts';
import type { Context } from '../parent.ts';
import type { Named } from '../schema.ts';
import { droppingLimits, wouldDrop } from './queue-migration/limits.ts';
import { matchPolicies, type Policy, type Shelf } from './queue-migration/policies.ts';
import type { Limits } from './queue-migration/record.ts';
import { readQueue } from './queue-migration/survey.ts';

// A limit applies at once to the messages that a queue has, so a policy's write can destroy as much as a deletion.

/** For a plan: the queues that would drop messages once the policy is written with `body`. */
export function* droppedByPolicy(
  shelf: Shelf,
  context: Context<Named>,
  body: JsonObject,
  before: JsonObject | undefined,
): Reads<string[]> {
  const { broker, spec } = context;
  const written = { ...body, name: spec.name, definition: table(body.definition) } as unknown as Policy;
  const all = yield* ifReadable(readOccupancies(broker, spec.vhost));
  if (!all) return [];
  const filled = [...all.values()].filter(({ messages }) => messages);
  // A queue that it no longer matches may fall to another policy.
  const patterns = [written.pattern, ...(before ? [textIn(before.pattern)] : [])];
  const [matches = []] = yield* matchPatterns([{ patterns, names: filled.map(({ name }) => name) }]);

  const risks: string[] = [];
  for (const queue of filled.filter((_, at) => matches.some((row) => row?.[at] !== 0))) {
    const own = (yield* ifReadable(readQueue(context, queue.name)))?.arguments;
    const limitsUnder = ({ definition }: { definition: JsonObject }): Limits =>
      droppingLimits({ arguments: own, effective_policy_definition: definition });
    const old = limitsUnder(yield* matchPolicies({ broker, ...queue }));
    const next = limitsUnder(yield* matchPolicies({ broker, ...queue }, { shelf, written }));
    // A stream knows no other of these limits.
    const limits = queue.type === 'stream' ? { 'max-length-bytes': next['max-length-bytes'] } : next;
    const why = yield* wouldDrop(context, limits, old, [queue]);
    if (why) risks.push(`The ${label('queue', queue.name)} may lose messages: ${why}`);
  }
  return risks;
}
