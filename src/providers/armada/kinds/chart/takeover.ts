import type { Json } from '../../../../data/json.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Installed } from './observe.ts';
import type { Release } from './place.ts';
import type { ChartSnapshot } from './spec.ts';

/** For `facts.adopting`: what the coming run may take. It is announced only once Helm has done so. */
export function adopting(
  { object, objectOptions }: ChartSnapshot,
  { place, latest }: Release,
): Json | undefined {
  if (objectOptions.adopt !== place.release || latest?.owner === object.metadata.uid) return undefined;
  return latest && latest.status !== 'uninstalled' ? 'release' : 'objects';
}

/** Whether that run has taken something that was there before it. */
export function hasTakenOver({ memory }: ChartSnapshot, { release, objects }: Installed): boolean {
  const bornAt = (one: KubeObject | undefined): number => Date.parse(one?.metadata.creationTimestamp ?? '');
  const isOlder = objects.some(({ live }) => bornAt(live) < bornAt(release.history.at(-1)?.secret));
  return memory.facts.adopting === 'release' || (memory.facts.adopting === 'objects' && isOlder);
}
