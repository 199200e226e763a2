import type { Provider } from '../sdk/provider.ts';
import { CATALOGUE, loadProviders } from './catalogue.ts';

/** All of them, for the generator and the tests. The command loads only those that are chosen. */
export const PROVIDERS: Provider[] = await loadProviders(CATALOGUE);
