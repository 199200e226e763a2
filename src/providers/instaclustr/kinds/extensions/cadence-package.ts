import type { Access, Decision } from '../../../../sdk/kind.ts';
import { get } from '../../../../sdk/kube/client.ts';
import { isA, nameOf, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { memoryOf } from '../../../../sdk/memory.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { waiting } from '../../../../sdk/verdict.ts';
import { namedId } from '../../ownership.ts';
import { CADENCES, CONTROLLED_BY_LABEL } from '../../resources.ts';
import type { Application } from '../applications/application.ts';
import type { CadenceSpec } from '../applications/cadence.ts';
import { CASSANDRA } from '../applications/cassandra.ts';
import { KAFKA } from '../applications/kafka.ts';
import { OPENSEARCH } from '../applications/opensearch.ts';
import type { ClusterObject, Context } from '../clusters/context.ts';

// A packaged Cadence runs on clusters that have objects of their own. Those have no owner reference, or
// a foreground deletion would take the Cadence's data before its own deletion was confirmed or retained.

export const PACKAGE: Application[] = [CASSANDRA, KAFKA, OPENSEARCH];

export interface Member {
  app: Application;
  name: string;
  namespace: string;
}

/** @param all also those that it no longer asks for, but may have made. */
export function membersOf({ metadata: { name, namespace }, spec }: KubeObject, all = false): Member[] {
  const [packaged] = (spec as CadenceSpec | undefined)?.packagedProvisioning ?? [];
  const apps = packaged ? PACKAGE.slice(0, all || packaged.useAdvancedVisibility ? undefined : 1) : [];
  return apps.map((app) => ({ app, name: `${app.name}-${name}`, namespace }));
}

export const packageMemberAccess = (app: Application): Access[] =>
  PACKAGE.includes(app) ? [{ resource: CADENCES, verbs: ['get'] }] : [];

/** The name of the Cadence whose package the object is of, by its label and its own name. */
export function cadenceNameOf(object: KubeObject): string | undefined {
  const { name, labels } = object.metadata;
  const owner = labels?.[CONTROLLED_BY_LABEL];
  return PACKAGE.some((app) => isA(object, app.resource) && name === `${app.name}-${owner}`)
    ? owner
    : undefined;
}

/** A member outlasts its Cadence's cluster, also when their namespace is deleted. */
export function* holdForCadence({ object }: Context): Reads<Decision<never> | undefined> {
  const owner = cadenceNameOf(object);
  if (!owner) return undefined;
  const cadence = yield* get<ClusterObject>(CADENCES, object.metadata.namespace, owner);
  if (!cadence || cadence.status?.state === 'DELETED') return undefined;
  const mayRun = namedId(cadence) !== undefined || memoryOf(cadence).claims.create?.state === 'open';
  if (!mayRun || membersOf(cadence).length === 0) return undefined;
  return { verdict: waiting('StillAttached', `${nameOf(cadence)} runs on this cluster; delete it first`) };
}
