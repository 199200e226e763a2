import Type from 'typebox';
import { VISIBILITY_DELAY, type Snapshot } from '../../../sdk/kind.ts';
import { list } from '../../../sdk/kube/client.ts';
import { isOlder, isSameObject, type KubeObject, type Resource } from '../../../sdk/kube/objects.ts';
import { memoryOf } from '../../../sdk/memory.ts';
import { remember, type Reads, type Script } from '../../../sdk/requests.ts';
import { Problem, waiting } from '../../../sdk/verdict.ts';

// A claim keeps one object from creating twice. Two objects that ask for the same thing would each find
// nothing and each create, so each first says that it is about to, and only then looks at the other.

/** Far longer than the hook call, which by its end has claimed the create or never will. */
const TURN_LASTS = 60_000;

export const TurnFacts = Type.Partial(
  Type.Object({
    /** When the object was last about to create. */
    turnTakenAt: Type.Number(),
  }),
);

type Contender = Pick<Snapshot<unknown, object, { turnTakenAt?: number }>, 'object' | 'memory' | 'now'>;

/**
 * Throws while another object may be creating the same thing, or has made one that no search shows yet.
 * @param wantsSame whether that object asks for the same, and could have it.
 */
export function* takeTurn<T extends KubeObject>(
  { object, memory, now }: Contender,
  resource: Resource,
  wantsSame: (other: T) => Reads<boolean>,
): Script<void> {
  function* yieldToOthers(): Script<void> {
    for (const other of yield* list<T>(resource)) {
      const isRival = !isSameObject(other, object) && isCreating(other, now);
      if (!isRival || !(yield* wantsSame(other))) continue;
      // Of two that meet, the older keeps its turn.
      if (isOlder(other, object)) yield* remember({ facts: { turnTakenAt: null } });
      const message = 'Another object has just asked for the same, so this one waits until that shows';
      throw new Problem(waiting('AwaitingOutcome', message));
    }
  }

  // Each write brings another call, so one that has to wait, or fails and tries again, writes nothing new.
  if (now >= (memory.facts.turnTakenAt ?? -Infinity) + TURN_LASTS / 2) {
    yield* yieldToOthers();
    yield* remember({ facts: { turnTakenAt: now } });
  }
  yield* yieldToOthers();
}

function isCreating(object: KubeObject, now: number): boolean {
  const { facts, claims } = memoryOf(object, TurnFacts);
  const sentAt = claims.create?.state === 'refused' ? undefined : claims.create?.at;
  return now < Number(facts.turnTakenAt) + TURN_LASTS || now < Number(sentAt) + VISIBILITY_DELAY;
}
