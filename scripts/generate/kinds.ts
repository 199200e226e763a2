import { kindsOf, type Provider, type ServedKind } from '../../src/sdk/provider.ts';
import { readSettings } from '../../src/sdk/settings.ts';

export function defaultKinds(providers: readonly Provider[]): ServedKind[] {
  return kindsOf(providers, readSettings(providers.flatMap(({ settings }) => settings)));
}
