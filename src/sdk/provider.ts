import type { AnyKind } from './kind.ts';
import type { KubeObject } from './kube/objects.ts';
import { COMMON_REASONS, type Reasons } from './reasons.ts';
import type { Reads } from './requests.ts';
import type { Audit, AuditSource } from './tooling/audit.ts';
import type { Finding } from './tooling/findings.ts';
import type { Importer } from './tooling/importer.ts';
import type { Predecessor } from './tooling/predecessor.ts';
import type { Reviewer } from './tooling/review.ts';

export interface Provider {
  name: string;
  settings: Setting[];
  /** Throws `SettingError` for a value that it cannot use. */
  kinds(settings: Settings): AnyKind[];
  scheduling?(settings: Settings): Scheduling;
  /** Those that its kinds share. Its `reference/` explains them. */
  reasons?: Reasons;
  reviewer?(settings: Settings): Reviewer;
  importer?: Importer;
  /** For `hawser audit`: all that is in the systems that these objects of its kinds refer to. */
  audit?(objects: readonly KubeObject[], source: AuditSource): Reads<Audit[]>;
  predecessor?: Predecessor;
  /** For `doctor`: the objects that its settings would refuse. */
  examine?(settings: Settings): Reads<Finding[]>;
}

/** Which of a provider's objects are checked, and how often. */
interface Scheduling {
  /** An object that is ignored is left wholly alone, also when it is deleted. */
  ignores?(this: void, object: KubeObject): boolean;
  /** Milliseconds between checks, in place of the service's default. */
  interval?: number;
  /**
   * No check waits for the status of the one before, so storing a status need not bring a call. The upstream
   * also bears the checks of all objects at once, so Metacontroller's period makes them, and no timers.
   */
  ignoresStatusChanges?: boolean;
}

/** Given as `--<name>` or as `HAWSER_<NAME>`. */
export interface Setting {
  name: string;
  description: string;
  /** A `list` is comma-separated or repeated. A `secret` has no flag, since any process can read those. */
  type: 'text' | 'list' | 'duration' | 'switch' | 'secret';
  default?: string;
  /** It changes the CRDs, controllers or RBAC, so `hawser manifests` takes it too. */
  shapesManifests?: boolean;
  /** The provider's reviewer reads it, so `hawser validate` and `hawser graph` take it too. */
  shapesReview?: boolean;
}

/** The provider's own settings, and the shared ones such as `cluster-domain` and `namespace` (Hawser's own). */
export interface Settings {
  text(name: string): string | undefined;
  /** @param isWhole spares an entry from being split at its commas, such as the path of a file that exists. */
  list(name: string, isWhole?: (entry: string) => boolean): string[];
  /** How the user gave it. Undefined where it has its default. */
  source(name: string): 'flag' | 'variable' | undefined;
  /** In milliseconds. */
  duration(name: string): number | undefined;
  switch(name: string): boolean;
  /** A variable under the name that the replaced operator gave it. */
  env(name: string): string | undefined;
}

export class SettingError extends Error {}

export type ServedKind = AnyKind &
  Scheduling & { provider: string; predecessor?: Predecessor; reasons: Reasons; reviewer?: Reviewer };

export function kindsOf(providers: readonly Provider[], settings: Settings): ServedKind[] {
  return providers.flatMap((provider) => {
    const shared = {
      ...provider.scheduling?.(settings),
      provider: provider.name,
      predecessor: provider.predecessor,
      reviewer: provider.reviewer?.(settings),
    };
    return provider.kinds(settings).map((kind) => ({
      ...kind,
      ...shared,
      interval: kind.interval ?? shared.interval,
      reasons: { ...COMMON_REASONS, ...provider.reasons, ...kind.reasons },
    }));
  });
}
