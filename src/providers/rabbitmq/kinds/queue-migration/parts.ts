import { digest } from '../../../../data/digest.ts';
import { textIn } from '../../../../data/json.ts';
import type { Listed } from '../../../../resource/import.ts';
import { QUEUES } from '../../resources.ts';

const SUFFIX = '.hawser-migration';
/** A name has 255 bytes at most. */
const MAX_STEM_BYTES = 230;
const SHORT_STEM_LENGTH = 50;

/** `out` moves the messages into the holding queue, and `back` returns them. */
export type Leg = 'out' | 'back';

/**
 * The names of what a migration puts on the broker. They begin as the queue's does, so that a permission for that
 * is likely to cover them. `holding` names the policy too, and each leg its exchange and its shovel.
 */
export function partsOf(queue: string): Record<Leg | 'holding' | 'trial', string> {
  const fits = Buffer.byteLength(queue) <= MAX_STEM_BYTES;
  const stem = fits ? queue : `${Array.from(queue).slice(0, SHORT_STEM_LENGTH).join('')}-${digest(queue)}`;
  const holding = stem + SUFFIX;
  return { holding, out: `${holding}.out`, back: `${holding}.back`, trial: `${holding}.trial` };
}

/** Whether a queue, exchange, shovel or policy of this name belongs to a migration. */
export function isMigrationPart(name: string): boolean {
  return ['', '.out', '.back', '.trial'].some((end) => name.endsWith(SUFFIX + end));
}

/** For an import. The holding queue is still listed, since the queue's own bindings lead to it. */
export function withoutParts(listed: Listed[]): Listed[] {
  const unmanaged = 'a migration is under way, so import again when that has ended';
  return listed.flatMap((found) => {
    const name = textIn(found.spec.name ?? found.spec.source);
    if (found.kind.resource === QUEUES && name.endsWith(SUFFIX)) return { ...found, unmanaged };
    return found.spec.vhost !== undefined && isMigrationPart(name) ? [] : found;
  });
}
