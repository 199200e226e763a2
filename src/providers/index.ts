import type { Provider } from '../engine/provider.ts';

export const PROVIDERS: Provider[] = [];
