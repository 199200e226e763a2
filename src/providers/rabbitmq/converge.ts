import { compare, differences, keepHeld, type Field } from '../../sdk/fields.ts';
import type { ActionResult, Decision } from '../../sdk/kind.ts';
import type { Script } from '../../sdk/requests.ts';
import { ready, type Verdict } from '../../sdk/verdict.ts';

/** A decision that has nothing to say about the status, and so suits any kind. */
export type Convergence = Pick<Decision<never>, 'verdict' | 'missing' | 'remember' | 'isTakeover'> &
  Required<Pick<Decision<never>, 'fields' | 'actions'>>;

interface Replaceable<Value> {
  what: string;
  /** Both in the manifest's words. */
  desired: Value;
  observed: Value | undefined;
  /** Fields beside those of the two values, such as secret ones. */
  fields?: Field[];
  /** Why the difference at a path must not be written, by path. */
  forbidden?: Record<string, Verdict | undefined>;
  put(value: Value, held: readonly Field[]): Script<void>;
  /** What holds right after a write, if not that it is ready. */
  afterwards?: Verdict;
}

/** The decision for a thing that one call both creates and replaces. */
export function converge<Value extends object>(thing: Replaceable<Value>): Convergence {
  const { what, desired, observed, forbidden = {} } = thing;
  const fields = [...compare('spec', desired, observed), ...(thing.fields ?? [])].map((one) =>
    forbidden[one.path] ? { ...one, forbidden: forbidden[one.path] } : one,
  );
  const fixes = differences(fields);
  if (observed && fixes.length === 0) return { verdict: ready(), fields, actions: [] };
  const action = {
    summary: `${observed ? 'update' : 'create'} ${what}`,
    fixes,
    *run(held: readonly Field[]): Script<ActionResult<never>> {
      yield* thing.put(observed ? keepHeld('spec', desired, observed, held) : desired, held);
      return { verdict: thing.afterwards };
    },
  };
  return { verdict: ready(), fields, missing: observed ? undefined : what, actions: [action] };
}

/** The decision for a thing that can be created but never changed. */
export function declareOnce(thing: Replaceable<object> & { conflict: string }): Decision<never> {
  const decision = converge(thing);
  return thing.observed ? { ...decision, actions: [], conflict: thing.conflict } : decision;
}
