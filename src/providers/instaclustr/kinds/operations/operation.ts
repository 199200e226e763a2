import type { KubeObject, Resource } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import type { Options } from '../../settings.ts';

/** What `doctor` and `hand-back` ask of a kind that does something once for each of its entries. */
export interface Operation {
  resource: Resource;
  /** The ids of the nodes or events that it has yet to finish with. */
  pending(this: void, object: KubeObject): string[];
  /** Throws if that one belongs to a cluster whose namespace has not consented. */
  requireConsent(this: void, options: Options, object: KubeObject, id: string): Reads<void>;
}
