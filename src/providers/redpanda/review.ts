import { stringifyJson } from '../../data/json.ts';
import { isA, type KubeObject } from '../../sdk/kube/objects.ts';
import { inOwnWords, warning, type Objection, type Reviewer } from '../../sdk/tooling/review.ts';
import { specFaults } from './kinds/config/desired.ts';
import type { ConfigSpec } from './kinds/config/spec.ts';
import type { Redpanda } from './kinds/redpanda/spec.ts';
import { REDPANDA_CONFIGS, REDPANDAS } from './resources.ts';

const EMPTY = ['0', '""', '[]', 'null'];
/** As JSON, the values that the chart leaves out under each key of `config`. */
const DROPPED = { cluster: EMPTY, tunable: [...EMPTY, 'false'] };

/** Which properties there are, and what each takes, only a running Redpanda can say. */
export const reviewer: Reviewer = {
  check(object) {
    if (isA(object, REDPANDAS)) return droppedValues(object as Redpanda);
    return isA(object, REDPANDA_CONFIGS)
      ? specFaults((object as KubeObject<ConfigSpec>).spec).map(inOwnWords)
      : [];
  },
};

/** Only warnings, since such a value may be Redpanda's default anyway. */
function droppedValues({ spec }: Redpanda): Objection[] {
  const config = spec.clusterSpec?.config ?? {};
  const overridden = Object.keys(config.extraClusterConfiguration ?? {});
  return (['cluster', 'tunable'] as const).flatMap((key) =>
    Object.entries(config[key] ?? {})
      .filter(([name, value]) => DROPPED[key].includes(stringifyJson(value)) && !overridden.includes(name))
      .map(([name, value]) =>
        warning(
          ['spec', 'clusterSpec', 'config', key, name],
          `is ${stringifyJson(value)}, which the chart drops; set it in config.extraClusterConfiguration`,
        ),
      ),
  );
}
