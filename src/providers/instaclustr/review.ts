import type { JsonObject } from '../../data/json.ts';
import { isA, type KubeObject } from '../../sdk/kube/objects.ts';
import { annotation } from '../../sdk/object-options.ts';
import type { Reads } from '../../sdk/requests.ts';
import {
  inOwnWords,
  objectThing,
  stallsOf,
  type Link,
  type Objection,
  type Reference,
  type Reviewer,
} from '../../sdk/tooling/review.ts';
import { EXTENSIONS } from './kinds/all.ts';
import { APPLICATIONS } from './kinds/applications/all.ts';
import type { Application } from './kinds/applications/application.ts';
import type { ClusterObject } from './kinds/clusters/context.ts';
import { unusable } from './kinds/clusters/fields.ts';
import { linkedObjects, linkFaults } from './kinds/clusters/links.ts';
import { creationFaults } from './kinds/clusters/rules.ts';
import { COLLECTIONS } from './kinds/keyed/all.ts';
import { siteFaults } from './kinds/on-premises/machines.ts';
import { timeFaults } from './kinds/operations/maintenance-events.ts';
import { faultOf } from './kinds/resources/acl.ts';
import { applicationOf as referredApplication, whichKinds } from './kinds/resources/parent-cluster.ts';
import { FIREWALL_RULES, KAFKA_ACLS, MAINTENANCE_EVENTS } from './resources.ts';
import { givenId, type ClusterChoice } from './schema.ts';

// An object that names its cluster by `clusterRef` relates it, and so has the usual outline.

export const reviewer: Reviewer = {
  check,
  outline: (object) =>
    applicationOf(object) || clusterIdOf(object)
      ? {
          declares: [objectThing(object, object.metadata)],
          refers: [...usersOf(object), ...clustersNamedBy(object)],
        }
      : undefined,
  links,
};

const applicationOf = (object: KubeObject) => APPLICATIONS.find(({ resource }) => isA(object, resource));

function check(object: KubeObject): Objection[] {
  const app = applicationOf(object);
  if (app) return checkCluster(app, object as ClusterObject);
  if (isA(object, MAINTENANCE_EVENTS)) return errors(...timeFaults(object));
  if (isA(object, KAFKA_ACLS)) return errors(faultOf(object.spec as never));
  if (isA(object, FIREWALL_RULES)) return doubts(errors(kindFault(APPLICATIONS, object)));
  const collection = COLLECTIONS.find(({ resource }) => isA(object, resource));
  if (!collection) return [];
  const { unusable: flaw, fault, apps = APPLICATIONS } = collection;
  const spec = object.spec as JsonObject;
  return [...errors(flaw?.(spec)), ...doubts(errors(fault?.(spec), kindFault(apps, object)))];
}

function checkCluster(app: Application, cluster: ClusterObject): Objection[] {
  const certain = errors(unusable(app, cluster.spec));
  if (annotation(cluster, 'adopt')) return certain;
  const own = errors(
    ...creationFaults(app, cluster),
    ...linkFaults(app, cluster.spec),
    ...siteFaults(cluster),
  );
  // As in the service, a package is worked out only from a spec that has passed.
  return [
    ...certain,
    ...doubts(own.length > 0 ? own : stallsOf(() => EXTENSIONS[app.name]?.check?.(cluster))),
  ];
}

const errors = (...messages: (string | undefined)[]): Objection[] =>
  messages.flatMap((message) => (message ? inOwnWords(message) : []));

/** What exists is whatever Instaclustr says, and a file does not tell whether it does. */
const doubts = (objections: Objection[]): Objection[] =>
  objections.map((objection) => ({ ...objection, isWarning: true, isAboutCreation: true }));

function kindFault(apps: Application[], { spec }: KubeObject): string | undefined {
  const choice = spec as ClusterChoice;
  return choice.clusterRef?.name && !referredApplication(apps, choice) ? whichKinds(apps) : undefined;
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

function clustersNamedBy(object: KubeObject): Reference[] {
  const app = applicationOf(object);
  return (app ? linkedObjects(app, object as ClusterObject) : []).map(({ resource, at, ...place }) => ({
    thing: objectThing(resource, place),
    keys: `spec.${at}.name`.match(/\w+/g) ?? [],
  }));
}

function* links(objects: readonly KubeObject[]): Reads<Link[]> {
  const clusters = (objects as ClusterObject[]).filter(applicationOf);
  return objects.flatMap((object): Link[] => {
    const own = objectThing(object, object.metadata);
    const id = object.spec ? clusterIdOf(object) : undefined;
    if (!id) {
      return [
        ...usersOf(object).map(({ thing }) => ({ from: own, to: thing, object })),
        ...clustersNamedBy(object).map(({ thing }) => ({ from: thing, to: own, object })),
      ];
    }
    const cluster = clusters.find((one) => (one.status?.id ?? annotation(one, 'adopt')) === id);
    const from = cluster
      ? objectThing(cluster, cluster.metadata)
      : { type: 'Instaclustr cluster', scope: '', name: id };
    return [{ from, to: own, object }];
  });
}
