import type { Decision } from '../../../../sdk/kind.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { ready } from '../../../../sdk/verdict.ts';
import { compareWith, readBaseline } from '../../baseline.ts';
import { chartBaselineIn, readUndeclared } from '../../chart.ts';
import { readLive } from '../../live.ts';
import { conditionsFor, remarksOn } from '../../notices.ts';
import type { Options } from '../../settings.ts';
import { brokersOf, type Config } from './desired.ts';
import { OWNS_NOTHING } from './ownership.ts';
import type { ConfigStatus } from './spec.ts';
import { statusOf } from './status.ts';

/** Applying is the work of the chart's Job, so this has no action. */
export function* reportOnChart(
  config: Config,
  name: string,
  options: Options,
): Reads<Decision<ConfigStatus>> {
  const { baseline } = yield* readBaseline(config.metadata.namespace, name, chartBaselineIn);
  const live = yield* readLive(yield* brokersOf(config, options));
  const { merged, fields, unverifiable } = yield* compareWith(baseline, live);
  const notices = { ...live, ...merged, unverifiable, undeclared: yield* readUndeclared(baseline, live) };
  const conditions = conditionsFor(notices);
  return {
    verdict: ready(),
    fields,
    // What it wrote before is the chart's now, and must not be reset if it is given properties again.
    remember: OWNS_NOTHING,
    conditions,
    remarks: remarksOn(conditions),
    status: statusOf(live, notices),
  };
}
