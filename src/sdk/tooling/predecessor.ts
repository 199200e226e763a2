import type { Action } from '../kind.ts';
import type { AnyObject, Resource } from '../kube/objects.ts';
import type { Settings } from '../provider.ts';
import type { Reads } from '../requests.ts';
import type { Report } from '../status.ts';
import type { Finding } from './findings.ts';

/** The operator that a provider replaces, for `hawser doctor` and `hawser hand-back`. */
export interface Predecessor {
  name: string;
  /** Matches its container image, also in Go for the chart. Absent when it is meant to keep running beside Hawser. */
  image?: RegExp;
  /** Whether it put this finalizer on an object of that resource. Hawser's own takes its place. */
  isFinalizer(this: void, name: string, resource: Resource): boolean;
  /** Whether this status is the operator's, and says that it applied the spec of `observedGeneration`. */
  hasApplied?(this: void, status: Report): boolean;
  /** Whether the status shows that the external resource was made, whatever the spec was then. */
  hasCreated?(this: void, status: object): boolean;
  /** Findings beyond those that `doctor` makes for every provider. */
  examine?(settings: Settings): Reads<Finding[]>;
  /** What the operator needs of one live object. Asked again afterwards, it must have no actions. */
  handBack?(object: AnyObject, settings: Settings): Reads<HandBack>;
}

export interface HandBack {
  /** The operator's own, which take the place of Hawser's once the actions have run. */
  finalizers: string[];
  actions?: Action<object>[];
  /** What is left for a person, such as a change to the manifests. */
  notes?: string[];
}
