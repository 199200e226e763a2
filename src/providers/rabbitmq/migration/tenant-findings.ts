import { listAcross } from '../../../sdk/kube/client.ts';
import { nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import type { Settings } from '../../../sdk/provider.ts';
import { orProblem, type Reads } from '../../../sdk/requests.ts';
import { storedVerdict, type Report } from '../../../sdk/status.ts';
import { about, note, problem, type Finding } from '../../../sdk/tooling/findings.ts';
import { Problem } from '../../../sdk/verdict.ts';
import type { AccessRecord } from '../broker/access.ts';
import { hasUsedBroker, requireScopeKept } from '../broker/locate.ts';
import { kinds } from '../kinds/index.ts';
import type { Referring } from '../schema.ts';

type Referrer = KubeObject<Referring, Report & AccessRecord>;

const OUT_OF_SCOPE = problem(
  'OutOfScope',
  'These stall, since the hawser.dev/ annotations of the connection that they borrow refuse them',
  'hawser plan gives the cause for each. Correct the object, or hawser.dev/tenant-scope.',
);

const UNPROVEN = note(
  'AccessUnproven',
  "These cannot log in, so another namespace's deletion does not spare what they name",
  'Correct their logins. One successful check records their access.',
);

/** The objects that a scope refuses, and those that other namespaces will take no account of. */
export function* examineTenants(settings: Settings): Reads<Finding[]> {
  const [refused, unproven]: [string[], string[]] = [[], []];
  for (const object of yield* listAcross<Referrer>(kinds(settings).map(({ resource }) => resource))) {
    if (!object.spec?.rabbitmqClusterReference) continue;
    const fault = yield* orProblem(requireScopeKept(object));
    if (fault instanceof Problem && fault.verdict.reason === 'OutOfScope') refused.push(nameOf(object));
    if (isLockedOutWithoutRecord(object)) unproven.push(nameOf(object));
  }
  return [...about(refused, OUT_OF_SCOPE), ...about(unproven, UNPROVEN)];
}

function isLockedOutWithoutRecord(object: Referrer): boolean {
  const { status = {} } = object;
  const reason = storedVerdict(status)?.reason ?? '';
  return (
    hasUsedBroker(object) && !status.accessedBroker && ['LoginRefused', 'AccessRefused'].includes(reason)
  );
}
