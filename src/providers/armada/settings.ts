import type { DeletionPolicy } from '../../sdk/object-options.ts';
import { SettingError, type Setting, type Settings } from '../../sdk/provider.ts';
import { defaultDeletionPolicy } from '../../sdk/settings.ts';

export const SETTINGS: Setting[] = [
  {
    name: 'armada-chart-root',
    type: 'list',
    description: 'a folder that `local` sources may read, and where unresolved dependencies are looked for',
  },
  {
    name: 'armada-service-account',
    type: 'text',
    default: 'armada-deployer',
    shapesManifests: true,
    description: "the ServiceAccount of a chart's namespace that Helm acts as; empty acts as Hawser itself",
  },
  {
    name: 'armada-max-runs',
    type: 'text',
    default: '4',
    description: 'how many Helm processes one replica runs at once; allow about 100 MB for each',
  },
  {
    name: 'armada-settle',
    type: 'duration',
    default: '3s',
    description: 'how long objects that are applied or deleted together may take to arrive',
  },
  {
    name: 'armada-cross-namespace',
    shapesReview: true,
    type: 'switch',
    description: "look for members and dependencies in every namespace, after the referrer's own",
  },
  {
    name: 'armada-target-namespaces',
    shapesReview: true,
    type: 'switch',
    description: "install into a chart's `spec.namespace` instead of the namespace that the object is in",
  },
  {
    name: 'armada-release-prefix',
    type: 'switch',
    description: "start the names of new releases with their manifest's `release_prefix`",
  },
  {
    name: 'armada-v1',
    shapesReview: true,
    type: 'switch',
    shapesManifests: true,
    description:
      "serve the v1 ArmadaChart of airshipit/armada-operator on that operator's CRD, in place of the three v1alpha1 kinds",
  },
  {
    name: 'armada-ssh-key',
    type: 'text',
    description: 'the file of the private key for `git` sources over ssh',
  },
  {
    name: 'armada-ssh-known-hosts',
    type: 'text',
    description: 'the file of the host keys that `git` sources over ssh may present',
  },
];

export interface Options {
  /** Hawser's own, where the Leases are. */
  leaseNamespace: string;
  serviceAccount: string | undefined;
  deletionPolicy: DeletionPolicy;
  maxRuns: number;
  settle: number;
  crossNamespace: boolean;
  targetNamespaces: boolean;
  releasePrefix: boolean;
  /** The cluster has the `v1` ArmadaChart, and so none of the `v1alpha1` kinds. */
  v1: boolean;
}

export function readOptions(settings: Settings): Options {
  const maxRuns = settings.text('armada-max-runs') ?? '';
  if (!/^[1-9]\d*$/.test(maxRuns)) {
    throw new SettingError(`--armada-max-runs must be a whole number above zero, not "${maxRuns}"`);
  }
  const serviceAccount = settings.text('armada-service-account') || undefined;
  if (serviceAccount !== undefined && !/^[a-z\d]([a-z\d.-]*[a-z\d])?$/.test(serviceAccount)) {
    throw new SettingError(
      `--armada-service-account must be a ServiceAccount's name, not "${serviceAccount}"`,
    );
  }
  return {
    leaseNamespace: settings.text('namespace') ?? 'hawser-system',
    serviceAccount,
    deletionPolicy: defaultDeletionPolicy(settings),
    maxRuns: Number(maxRuns),
    settle: settings.duration('armada-settle') ?? 0,
    crossNamespace: settings.switch('armada-cross-namespace'),
    targetNamespaces: settings.switch('armada-target-namespaces'),
    releasePrefix: settings.switch('armada-release-prefix'),
    v1: settings.switch('armada-v1'),
  };
}
