import type { AnyKind } from '../kind.ts';
import { nameOf, type KubeObject } from '../kube/objects.ts';
import type { Settings } from '../provider.ts';
import { orProblem, type Reads } from '../requests.ts';
import { Problem } from '../verdict.ts';
import type { Found } from './inventory.ts';

/** All that an audit shows of an external resource: names, and never a value. */
export interface ResourceName {
  /** As a manifest would have it. */
  kind: string;
  name: string;
  vhost?: string;
  cluster?: string;
  namespace?: string;
}

export interface Audited extends Found {
  /** Absent where Hawser has no kind for it. */
  kind?: AnyKind;
  shown: ResourceName;
  isDeclared: boolean;
  /** An object says that it may stay undeclared. */
  isIgnored?: boolean;
}

export interface AuditFinding {
  code: string;
  message: string;
}

export interface AuditSource {
  settings: Settings;
  /** The objects are those of files, and so perhaps not all that there are. */
  isFromFiles: boolean;
  hasCluster: boolean;
}

/** One broker, account or cluster, compared with the objects that refer to it. */
export interface Audit {
  /** For messages: `the broker of Secret shop/rabbitmq`. */
  system: string;
  /** Where a manifest with the listed specs finds the system. */
  namespace?: string;
  resources: Audited[];
  findings?: AuditFinding[];
  notes?: string[];
  /** What could not be read, and so is missing from `resources`. */
  errors?: string[];
}

/** A system that cannot be read is an error of its own, and hides none of the others. */
export function* auditOrError(object: KubeObject, audit: Reads<Audit>): Reads<Audit> {
  const result = yield* orProblem(audit);
  return result instanceof Problem ? failedAudit(object, result) : result;
}

export function failedAudit(object: KubeObject, { message }: Problem): Audit {
  return { system: `what ${nameOf(object)} refers to`, resources: [], errors: [message] };
}
