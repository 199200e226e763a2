import satisfies from 'semver/functions/satisfies.js';
import valid from 'semver/functions/valid.js';
import maxSatisfying from 'semver/ranges/max-satisfying.js';
import validRange from 'semver/ranges/valid.js';

const EXCLUSION = /!=\s*([^\s,]+)/g;

/** Helm's ranges have commas and `!=`, which npm's lack. */
function alternativesOf(wanted: string): { range: string; excluded: string[] }[] {
  return wanted.split('||').map((part) => ({
    range: part.replace(EXCLUSION, '').replaceAll(',', ' '),
    excluded: [...part.matchAll(EXCLUSION)].map(([, version = '']) => version),
  }));
}

/** Whether it may stand for more than one version. */
export function isRange(wanted: string): boolean {
  const parts = alternativesOf(wanted).flatMap(({ range, excluded }) => [range, ...excluded]);
  return valid(wanted) === null && parts.every((part) => validRange(part) !== null);
}

export function isVersionOrRange(wanted: string): boolean {
  return valid(wanted) !== null || isRange(wanted);
}

/** As Helm chooses: that very text, or else the highest that fits, and a pre-release only if the range names one. */
export function chooseVersion(versions: readonly string[], wanted: string): string | undefined {
  if (versions.includes(wanted)) return wanted;
  if (!isVersionOrRange(wanted)) return undefined;
  const options = { includePrerelease: /\d-\w/.test(wanted) };
  const fitting = alternativesOf(wanted).flatMap(({ range, excluded }) =>
    versions.filter(
      (one) => satisfies(one, range, options) && !excluded.some((other) => satisfies(one, other, options)),
    ),
  );
  return maxSatisfying(fitting, '*', { includePrerelease: true }) ?? undefined;
}
