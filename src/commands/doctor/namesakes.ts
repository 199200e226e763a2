import type { ServedKind } from '../../sdk/provider.ts';
import type { Reads } from '../../sdk/requests.ts';
import type { Finding } from '../../sdk/tooling/findings.ts';

/** A problem for each kind whose name another project's CRD has taken. Its objects would pass for absent. */
export function* namesakesOf(kinds: readonly ServedKind[]): Reads<Finding[]> {
  const findings: Finding[] = [];
  for (const kind of kinds) {
    const found = kind.namesake && (yield* kind.namesake());
    if (found) findings.push({ severity: 'problem', code: 'IncompatibleCrd', ...found });
  }
  return findings;
}
