import type { Provider } from '../sdk/provider.ts';
import type { Importer } from '../sdk/tooling/importer.ts';
import { SETTINGS as ARMADA_SETTINGS } from './armada/settings.ts';
import { SETTINGS as INSTACLUSTR_SETTINGS } from './instaclustr/settings.ts';
import { rabbitmq } from './rabbitmq/index.ts';
import {
  IMPORT_SETTINGS as REDPANDA_IMPORT_SETTINGS,
  SETTINGS as REDPANDA_SETTINGS,
} from './redpanda/settings.ts';

/** What the command line needs of a provider before it knows which are chosen. */
export interface Listing extends Pick<Provider, 'name' | 'settings'> {
  importer?: Pick<Importer, 'settings'>;
  load(this: void): Promise<Provider>;
}

/** The others are loaded only when they are chosen, so that they cost neither time nor memory. */
export const CATALOGUE: Listing[] = [
  { ...rabbitmq, load: () => Promise.resolve(rabbitmq) },
  {
    name: 'instaclustr',
    settings: INSTACLUSTR_SETTINGS,
    importer: { settings: [] },
    load: async () => (await import('./instaclustr/index.ts')).instaclustr,
  },
  {
    name: 'redpanda',
    settings: REDPANDA_SETTINGS,
    importer: { settings: REDPANDA_IMPORT_SETTINGS },
    load: async () => (await import('./redpanda/index.ts')).redpanda,
  },
  {
    name: 'armada',
    settings: ARMADA_SETTINGS,
    importer: { settings: [] },
    load: async () => (await import('./armada/index.ts')).armada,
  },
];

export const loadProviders = (listings: Listing[]): Promise<Provider[]> =>
  Promise.all(listings.map(({ load }) => load()));
