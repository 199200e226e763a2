import type { ProviderReference } from '../../../sdk/reference.ts';

export const reference: ProviderReference = { title: 'Redpanda', kinds: {}, reasons: {} };
