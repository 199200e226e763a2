import type { Importer } from '../sdk/importer.ts';
import type { Provider } from '../sdk/provider.ts';
import { armada } from './armada/index.ts';
import { SETTINGS as INSTACLUSTR_SETTINGS } from './instaclustr/settings.ts';
import { rabbitmq } from './rabbitmq/index.ts';
import { redpanda } from './redpanda/index.ts';

/** What the command line needs of a provider before it knows which are chosen. */
export interface Listing extends Pick<Provider, 'name' | 'settings'> {
  importer?: Pick<Importer, 'settings'>;
  load(this: void): Promise<Provider>;
}

const loaded = (provider: Provider): Listing => ({ ...provider, load: () => Promise.resolve(provider) });

export const CATALOGUE: Listing[] = [
  loaded(rabbitmq),
  // It has the most kinds, and making their schemas would slow every start.
  {
    name: 'instaclustr',
    settings: INSTACLUSTR_SETTINGS,
    importer: { settings: [] },
    load: async () => (await import('./instaclustr/index.ts')).instaclustr,
  },
  loaded(redpanda),
  loaded(armada),
];

export const loadProviders = (listings: Listing[]): Promise<Provider[]> =>
  Promise.all(listings.map(({ load }) => load()));
