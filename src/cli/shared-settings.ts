import { CATALOGUE, loadProviders } from '../providers/catalogue.ts';
import {
  DEFAULT_DELETION_POLICY,
  DEFAULT_INTERVAL,
  DELETION_POLICIES,
  MIN_INTERVAL,
  type Defaults,
} from '../sdk/object-options.ts';
import {
  kindsOf,
  SettingError,
  type Provider,
  type ServedKind,
  type Setting,
  type Settings,
} from '../sdk/provider.ts';

export const PROVIDER_NAMES = CATALOGUE.map(({ name }) => name);

export const PROVIDERS_SETTING: Setting = {
  name: 'providers',
  type: 'list',
  description: `which of ${PROVIDER_NAMES.join(', ')} to include (default: all)`,
};

// No declared default, so that a provider can tell that it was not given.
export const INTERVAL_SETTING: Setting = {
  name: 'interval',
  type: 'duration',
  description: 'time between two checks of an object (default: 60s)',
};

export const NAMESPACE_SETTING: Setting = {
  name: 'namespace',
  type: 'text',
  default: 'hawser-system',
  description: "Hawser's own namespace",
};

export const NETWORK_SETTINGS: Setting[] = [
  { name: 'ca-file', type: 'text', description: 'PEM file of roots to trust beside the usual ones' },
  {
    name: 'connect-to',
    type: 'list',
    description: 'HOST:PORT:HOST2:PORT2, as in curl; HOST may start with *.',
  },
];

/** Whatever runs the kinds takes these. */
export const ENGINE_SETTINGS: Setting[] = [
  PROVIDERS_SETTING,
  NAMESPACE_SETTING,
  {
    name: 'default-drift-policy',
    type: 'text',
    description: "correct, report or block, for objects that do not say (default: each kind's own)",
  },
  {
    name: 'default-deletion-policy',
    type: 'text',
    default: DEFAULT_DELETION_POLICY,
    description: 'guarded, delete or retain, for objects that do not say',
  },
  ...NETWORK_SETTINGS,
  { name: 'cluster-domain', type: 'text', description: "the cluster's DNS domain, such as cluster.local" },
  ...CATALOGUE.flatMap(({ settings }) => settings),
];

export function chosenProviders(settings: Settings): Promise<Provider[]> {
  const names = settings.list('providers');
  const unknown = names.find((name) => !PROVIDER_NAMES.includes(name));
  if (unknown)
    throw new SettingError(`--providers has "${unknown}"; the choices are ${PROVIDER_NAMES.join(', ')}`);
  return loadProviders(CATALOGUE.filter(({ name }) => names.length === 0 || names.includes(name)));
}

export async function chosenKinds(settings: Settings): Promise<ServedKind[]> {
  return kindsOf(await chosenProviders(settings), settings);
}

export function chosenInterval(settings: Settings): number {
  const interval = settings.duration('interval') ?? DEFAULT_INTERVAL;
  if (interval < MIN_INTERVAL) throw new SettingError('--interval must be 1s or more');
  return interval;
}

export function chosenDefaults(settings: Settings): Defaults {
  return {
    interval: chosenInterval(settings),
    driftPolicy: choice(settings, 'default-drift-policy', ['correct', 'report', 'block']),
    deletionPolicy: choice(settings, 'default-deletion-policy', DELETION_POLICIES) ?? DEFAULT_DELETION_POLICY,
  };
}

export function choice<const T extends string>(
  settings: Settings,
  name: string,
  choices: readonly T[],
): T | undefined {
  const value = settings.text(name);
  if (value === undefined || choices.includes(value as T)) return value as T | undefined;
  throw new SettingError(`--${name} is "${value}"; the choices are ${choices.join(', ')}`);
}
