import type { ParseResult } from '@marcbachmann/cel-js';
import { isObject } from '../../data/json.ts';
import { mapValues } from '../../data/lists.ts';
import type { AnyKind } from '../../sdk/kind.ts';
import type { KubeObject } from '../../sdk/kube/objects.ts';
import { inOwnWords, type Objection } from '../../sdk/tooling/review.ts';

type ObjectRules = (kind: AnyKind, object: KubeObject) => Objection[];

const rulesOf = ({ crd }: AnyKind) => (crd === 'foreign' ? [] : (crd.rules ?? []));

/** The CRDs' rules on a whole new object. Unlike those on a spec they exist only in CEL, which is loaded if needed. */
export async function objectRules(kinds: readonly AnyKind[]): Promise<ObjectRules> {
  if (kinds.every((kind) => rulesOf(kind).length === 0)) return () => [];
  const { Environment, EvaluationError } = await import('@marcbachmann/cel-js');
  const environment = new Environment({ unlistedVariablesAreDyn: true, enableOptionalTypes: true });
  const programs = new Map<string, ParseResult>();

  function isBroken(cel: string, self: unknown): boolean {
    const program = programs.get(cel) ?? environment.parse(cel);
    programs.set(cel, program);
    try {
      return program({ self }) === false;
    } catch (error) {
      // A field that the rule reads is absent. This library is not the API server's, so that is left to it.
      if (error instanceof EvaluationError) return false;
      throw error;
    }
  }

  return (kind, object) =>
    rulesOf(kind)
      .filter(({ cel }) => cel && !cel.includes('oldSelf') && isBroken(cel, forCel(object)))
      .map(({ message }) => ({ ...inOwnWords(message), isAboutCreation: true }));
}

/** Its integers are bigints. */
function forCel(value: unknown): unknown {
  if (Number.isInteger(value)) return BigInt(value as number);
  if (Array.isArray(value)) return value.map(forCel);
  if (!isObject(value)) return value;
  return mapValues(Object.fromEntries(Object.entries(value).filter(([, one]) => one !== undefined)), forCel);
}
