import type { AnyKind } from '../../../sdk/kind.ts';
import type { Settings } from '../../../sdk/provider.ts';
import { readOptions } from '../settings.ts';
import { chartKind } from './chart/kind.ts';
import { groupKind, manifestKind } from './order/kinds.ts';
import { v1ChartKind } from './v1/kind.ts';

export function allKinds(settings: Settings): AnyKind[] {
  const options = readOptions(settings);
  if (options.v1) return [v1ChartKind(options)];
  return [manifestKind(options), groupKind(options), chartKind(options)];
}
