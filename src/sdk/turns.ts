import { pause, type Reads } from './requests.ts';

// All hook calls share one thread, so a loop over ten thousand resources must let the others in.

const ITEMS_A_TURN = 500;

export function* giveWay(index: number): Reads<void> {
  if (index > 0 && index % ITEMS_A_TURN === 0) yield* pause(0);
}

export function* mapInTurns<From, To>(items: readonly From[], change: (item: From) => To): Reads<To[]> {
  const changed: To[] = [];
  for (const item of items) {
    yield* giveWay(changed.length);
    changed.push(change(item));
  }
  return changed;
}
