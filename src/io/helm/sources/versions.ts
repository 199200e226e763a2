import valid from 'semver/functions/valid.js';
import maxSatisfying from 'semver/ranges/max-satisfying.js';
import validRange from 'semver/ranges/valid.js';

/** Helm also joins the parts of a range with commas. */
const asRange = (wanted: string): string => wanted.replaceAll(',', ' ');

/** Whether it may stand for more than one version. */
export function isRange(wanted: string): boolean {
  return valid(wanted) === null && validRange(asRange(wanted)) !== null;
}

/** As Helm chooses: that very text, or else the highest that fits, and a pre-release only if the range names one. */
export function chooseVersion(versions: readonly string[], wanted: string): string | undefined {
  if (versions.includes(wanted)) return wanted;
  return maxSatisfying(versions, asRange(wanted), { includePrerelease: /\d-\w/.test(wanted) }) ?? undefined;
}
