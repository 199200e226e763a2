import type { ProviderReference } from '../../../sdk/reference.ts';

export const reference: ProviderReference = { title: 'Armada', kinds: {}, reasons: {} };
