import type { ProviderReference } from '../../../sdk/reference.ts';

export const reference: ProviderReference = { title: 'Instaclustr', kinds: {}, reasons: {} };
