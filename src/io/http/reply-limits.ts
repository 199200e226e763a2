import { MAX_BYTES, MAX_VALUES } from '../../data/json.ts';

const MIB = 2 ** 20;

/** How large a reply may be. A tenant chooses the server, and so all that it sends. */
export interface ReplyLimit {
  bytes: number;
  values: number;
  /** Bytes of heap that a value comes to in a check. */
  valueWeight: number;
}

/** Each of its values may become a field, with a path. */
export const ONE_THING: ReplyLimit = { bytes: MIB, values: 20_000, valueWeight: 512 };
export const LIST: ReplyLimit = { bytes: 4 * MIB, values: 200_000, valueWeight: 64 };
/** For the API server, and for a command, whose process serves nobody else. */
export const WIDEST: ReplyLimit = { bytes: MAX_BYTES, values: MAX_VALUES, valueWeight: 64 };

/** An estimate of the heap that a reply takes, on the wire, as text and parsed, at two bytes a character. */
export function weigh(length: number, values: number, { valueWeight }: ReplyLimit = LIST): number {
  return 7 * length + values * valueWeight;
}
