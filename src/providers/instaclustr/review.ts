import { isA, type KubeObject } from '../../sdk/kube/objects.ts';
import { annotation } from '../../sdk/object-options.ts';
import type { Reads } from '../../sdk/requests.ts';
import {
  inOwnWords,
  objectThing,
  type Link,
  type Objection,
  type Reference,
  type Reviewer,
} from '../../sdk/review.ts';
import { APPLICATIONS } from './kinds/applications/all.ts';
import type { ClusterObject } from './kinds/clusters/context.ts';
import { unusable } from './kinds/clusters/fields.ts';
import { creationFaults } from './kinds/clusters/rules.ts';
import { COLLECTIONS } from './kinds/keyed/all.ts';
import { faultOf } from './kinds/resources/acl.ts';
import { KAFKA_ACLS } from './resources.ts';
import { givenId, type ClusterChoice } from './schema.ts';

// An object that names its cluster by `clusterRef` relates it, and so has the usual outline.

export const reviewer: Reviewer = {
  check,
  outline: (object) =>
    applicationOf(object) || clusterIdOf(object)
      ? { declares: [objectThing(object, object.metadata)], refers: usersOf(object) }
      : undefined,
  links,
};

const applicationOf = (object: KubeObject) => APPLICATIONS.find(({ resource }) => isA(object, resource));

function check(object: KubeObject): Objection[] {
  const app = applicationOf(object);
  const cluster = object as ClusterObject;
  const fault = app ? unusable(app, cluster.spec) : isA(object, KAFKA_ACLS) && faultOf(object.spec as never);
  // A cluster that exists is whatever Instaclustr says, and a file does not tell whether it does.
  const doubts = app && !annotation(object, 'adopt') ? creationFaults(app, cluster) : [];
  const doubt = COLLECTIONS.find(({ resource }) => isA(object, resource))?.fault?.(object.spec as never);
  if (doubt) doubts.push(doubt);
  return [
    ...(fault ? [inOwnWords(fault)] : []),
    ...doubts.map((message) => ({ ...inOwnWords(message), isWarning: true, isAboutCreation: true })),
  ];
}

const clusterIdOf = ({ spec }: KubeObject): string | undefined => givenId(spec as ClusterChoice);

function usersOf(object: KubeObject): Reference[] {
  const users = applicationOf(object)?.users;
  if (!users) return [];
  return ((object as ClusterObject).spec.userRefs ?? []).map((place, index) => ({
    thing: objectThing(users, place),
    keys: ['spec', 'userRefs', `${index}`],
  }));
}

function* links(objects: readonly KubeObject[]): Reads<Link[]> {
  const clusters = (objects as ClusterObject[]).filter(applicationOf);
  return objects.flatMap((object): Link[] => {
    const own = objectThing(object, object.metadata);
    const id = object.spec ? clusterIdOf(object) : undefined;
    if (!id) return usersOf(object).map(({ thing }) => ({ from: own, to: thing, object }));
    const cluster = clusters.find((one) => (one.status?.id ?? annotation(one, 'adopt')) === id);
    const from = cluster
      ? objectThing(cluster, cluster.metadata)
      : { type: 'Instaclustr cluster', scope: '', name: id };
    return [{ from, to: own, object }];
  });
}
