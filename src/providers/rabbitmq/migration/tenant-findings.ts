import { listSome } from '../../../data/words.ts';
import { list } from '../../../sdk/kube/client.ts';
import { nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import type { Finding } from '../../../sdk/predecessor.ts';
import type { Settings } from '../../../sdk/provider.ts';
import { orProblem, type Reads } from '../../../sdk/requests.ts';
import { storedVerdict, type Report } from '../../../sdk/status.ts';
import { Problem } from '../../../sdk/verdict.ts';
import type { AccessRecord } from '../broker/access.ts';
import { hasUsedBroker, requireScopeKept } from '../broker/locate.ts';
import { kinds } from '../kinds/index.ts';
import type { Referring } from '../schema.ts';

type Referrer = KubeObject<Referring, Report & AccessRecord>;

const NAMED_IN_A_FINDING = 15;

/** The objects that a scope refuses, and those that other namespaces will take no account of. */
export function* examineTenants(settings: Settings): Reads<Finding[]> {
  const [refused, unproven]: [Referrer[], Referrer[]] = [[], []];
  for (const { resource } of kinds(settings)) {
    for (const object of yield* list<Referrer>(resource)) {
      if (!object.spec?.rabbitmqClusterReference) continue;
      const fault = yield* orProblem(requireScopeKept(object));
      if (fault instanceof Problem && fault.verdict.reason === 'OutOfScope') refused.push(object);
      if (isLockedOutWithoutRecord(object)) unproven.push(object);
    }
  }
  const findings: [Referrer[], Finding][] = [
    [
      refused,
      {
        severity: 'problem',
        code: 'OutOfScope',
        message:
          'These stall, since the hawser.dev/ annotations of the connection that they borrow refuse them',
        remedy: 'hawser plan gives the cause for each. Correct the object, or hawser.dev/tenant-scope.',
      },
    ],
    [
      unproven,
      {
        severity: 'note',
        code: 'AccessUnproven',
        message: "These cannot log in, so another namespace's deletion does not spare what they name",
        remedy: 'Correct their logins. One successful check records their access.',
      },
    ],
  ];
  return findings
    .filter(([objects]) => objects.length > 0)
    .map(([objects, finding]) => ({
      ...finding,
      message: `${finding.message}: ${listSome(objects.map(nameOf), NAMED_IN_A_FINDING)}`,
    }));
}

function isLockedOutWithoutRecord(object: Referrer): boolean {
  const { status = {} } = object;
  const reason = storedVerdict(status)?.reason ?? '';
  return (
    hasUsedBroker(object) && !status.accessedBroker && ['LoginRefused', 'AccessRefused'].includes(reason)
  );
}
