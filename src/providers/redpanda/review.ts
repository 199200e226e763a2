import { isA, type KubeObject } from '../../sdk/kube/objects.ts';
import { inOwnWords, type Reviewer } from '../../sdk/review.ts';
import { specFaults } from './kinds/config/desired.ts';
import type { ConfigSpec } from './kinds/config/spec.ts';
import { REDPANDA_CONFIGS } from './resources.ts';

/** Which properties there are, and what each takes, only a running Redpanda can say. */
export const reviewer: Reviewer = {
  check: (object) =>
    isA(object, REDPANDA_CONFIGS) ? specFaults((object as KubeObject<ConfigSpec>).spec).map(inOwnWords) : [],
};
