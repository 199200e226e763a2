import { withoutFinalDot } from '../../data/urls.ts';
import type { Setting, Settings } from '../../sdk/provider.ts';
import { loginSettings } from '../../sdk/tooling/importer.ts';

export const HOSTS = 'redpanda-hosts';

export interface Options {
  /** Globs for the hosts that may be used without a login. */
  hosts: string[];
  clusterDomain: string;
  /** Milliseconds; the interval when absent. */
  settle: number | undefined;
}

export const SETTINGS: Setting[] = [
  {
    name: 'redpanda-settle',
    type: 'duration',
    description:
      'how long to leave a legacy Cluster unchecked after the operator has configured it, so that a change on its way to the brokers is not taken for drift (default: the interval)',
  },
  {
    name: HOSTS,
    type: 'list',
    description:
      "hosts, beside its own namespace's Services, whose Admin API an object may use without a login; * stands for any text, and {namespace} for the object's",
  },
];

export const IMPORT_SETTINGS: Setting[] = [
  { name: 'url', type: 'text', description: "each broker's Admin API, comma-separated" },
  ...loginSettings('a superuser'),
  { name: 'client-cert-file', type: 'text', description: 'a certificate to present, in PEM' },
  { name: 'client-key-file', type: 'text', description: "that certificate's key" },
  { name: 'name', type: 'text', description: 'the name of the RedpandaConfig (default: redpanda)' },
];

export function readOptions(settings: Settings, hosts = settings.list(HOSTS)): Options {
  return {
    hosts: hosts.map((glob) => withoutFinalDot(glob.toLowerCase())),
    clusterDomain: withoutFinalDot(settings.text('cluster-domain') ?? 'cluster.local'),
    settle: settings.duration('redpanda-settle'),
  };
}
