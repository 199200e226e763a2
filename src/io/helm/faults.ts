/** The source itself is at fault, so trying again will not help until it changes. */
export class Refusal extends Error {}

/** The server wants other credentials. */
export class Unauthorized extends Error {}

/** The server answers, and has no such chart, version, tag or branch. */
export class NoSuchVersion extends Error {}

/** By the state that a reply gives for each. */
export const FAULTS = {
  refused: Refusal,
  unauthorized: Unauthorized,
  'no-such-version': NoSuchVersion,
  unavailable: Error,
};

export function stateOf(error: unknown): keyof typeof FAULTS {
  if (error instanceof Refusal) return 'refused';
  if (error instanceof Unauthorized) return 'unauthorized';
  return error instanceof NoSuchVersion ? 'no-such-version' : 'unavailable';
}

/** A system error's own text names ports and temporary paths, which differ on every try. */
export function describe(error: unknown): string {
  const { code, message } = error as NodeJS.ErrnoException;
  return typeof code === 'string' ? `it could not be read (${code})` : message;
}

/** A tenant's path, fit for a message. */
export function quoted(path: string): string {
  return JSON.stringify(path.length > 120 ? `${path.slice(0, 120)}...` : path);
}
