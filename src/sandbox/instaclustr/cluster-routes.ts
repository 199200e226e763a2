import Type from 'typebox';
import { sameJson, textIn } from '../../data/json.ts';
import { valueAt } from '../../data/paths.ts';
import { found, Refusal, type Answer, type Call, type Routes } from './call.ts';
import { SimulatedCluster, type MaintenanceEvent } from './cluster.ts';
import {
  APPLICATIONS,
  appOf,
  KafkaDefinition,
  objectionTo,
  OpenSearchDefinition,
  poolsOf,
  TwoFactorDelete,
  versionKeyOf,
  type App,
  type Definition,
  type PlainDefinition,
} from './definition.ts';
import { PLAIN, withReplicas } from './plain-definitions.ts';
import { resized } from './resize.ts';

const Settings = Type.Object({
  description: Type.Optional(Type.String()),
  twoFactorDelete: Type.Optional(TwoFactorDelete),
});

export const clusterRoutes: Routes = {
  'POST /resources/applications/kafka/clusters/v2'(call) {
    const definition = call.body(KafkaDefinition);
    const sinceKraft = definition.kafkaVersion.localeCompare('3.6.1', 'en', { numeric: true }) >= 0;
    if (call.io.behaviour.defaultsToKraft && sinceKraft && !definition.dedicatedZookeeper?.length) {
      definition.kraft = [{ controllerNodeCount: 3 }];
    }
    return create(call, definition);
  },

  'POST /resources/applications/opensearch/clusters/v2': (call) =>
    create(call, call.body(OpenSearchDefinition)),

  'POST /resources/applications/*/clusters/v2'(call, app) {
    const definition = call.body(
      found(PLAIN[app as App], 'Application').create,
    ) as unknown as PlainDefinition;
    const isNamed = call.io.behaviour.extensionForm === 'names';
    if (definition.extensions?.some((one) => (typeof one === 'string') !== isNamed))
      throw call.badInput('The extensions are not in the expected form');
    return create(call, { ...definition, dataCentres: definition.dataCentres.map(withReplicas) });
  },

  'GET /provisioning/v1/*'(call, id) {
    const { app, defaultUserPassword } = call.cluster(id);
    if (!call.io.behaviour.showsV1Clusters) throw new Refusal(404, 'No such endpoint');
    return [202, { id, username: `ic${app.replace('-', '')}`, instaclustrUserPassword: defaultUserPassword }];
  },

  'GET /resources/applications/*/clusters/v2/*': (call, app, id) => [200, call.cluster(id, app).describe()],

  'PUT /resources/applications/*/clusters/v2/*'(call, app, id) {
    const cluster = call.cluster(id, app);
    const target = resized(call, cluster.definition);
    if (cluster.state !== 'RUNNING' || cluster.operation === 'OPERATION_IN_PROGRESS') {
      throw new Refusal(call.io.behaviour.busyStatus, 'The cluster is not ready to resize');
    }
    const objection = objectionTo(target);
    if (objection) throw call.badInput(objection);
    cluster.definition.description = target.description;
    cluster.definition.twoFactorDelete = target.twoFactorDelete;
    if (sameJson(poolsOf(target), poolsOf(cluster.definition))) cluster.definition = target;
    else cluster.resize(target);
    return [202, cluster.describe()];
  },

  'DELETE /resources/applications/*/clusters/v2/*'(call, app, id) {
    const cluster = call.cluster(id, app);
    const { behaviour } = call.io;
    if (!cluster.definition.twoFactorDelete?.length) {
      cluster.delete();
      return [204];
    }
    if (cluster.awaitingConfirmation && behaviour.repeatedTwoFactorDelete === 'refused') {
      throw call.badInput('A deletion is already waiting for confirmation');
    }
    cluster.askForConfirmation();
    return [behaviour.twoFactorDeleteStatus];
  },

  'PUT /operations/clusters/v2/*/change-settings/v2'(call, id) {
    const { definition } = call.cluster(id);
    const settings = call.body(Settings);
    definition.description = settings.description;
    if (settings.twoFactorDelete) definition.twoFactorDelete = [settings.twoFactorDelete];
    else if (call.io.behaviour.omittedSettings === 'cleared') definition.twoFactorDelete = undefined;
    return [202, settings];
  },

  'GET /data-sources/clusters/v2'(call) {
    const { behaviour } = call.io;
    const terms = behaviour.searchTerms === 'ignored' ? [] : (call.query.get('search')?.match(/\S+/g) ?? []);
    const combine = behaviour.searchTerms === 'any-may-match' && terms.length > 0 ? 'some' : 'every';
    const clusters = call.account.clusters
      .filter((each) => each.state !== 'DELETED' && call.io.now() >= each.createdAt + behaviour.listingDelay)
      .filter((each) => terms[combine]((term) => matches(each, term)))
      .map(({ id, application }) => ({ id, application }));
    return [200, [{ accountId: call.account.username, clusters }]];
  },

  'GET /data-sources/applications/*/versions/v2'(call, app) {
    const [application] = found(APPLICATIONS[app as App], 'Application');
    return [200, [{ applicationVersions: [{ application, versions: versionsOf(call, app as App) }] }]];
  },

  'PUT /operations/maintenance-events/*/v2/reschedule-maintenance-event/v2'(call, id) {
    const events = call.account.clusters.flatMap(({ maintenance }) => maintenance);
    const event = found(
      events.find((each) => each.id === id),
      'Maintenance event',
    );
    const { scheduledStartTime } = call.body(Type.Object({ scheduledStartTime: Type.String() }));
    const start = Date.parse(scheduledStartTime);
    if (!(Math.min(start, event.start) > call.io.now()))
      throw call.badInput('It can be moved only within the future');
    Object.assign(event, { start, end: start + event.end - event.start });
    return [200, { id, scheduledStartTime }];
  },

  'GET /data-sources/cluster/*/maintenance-events/v2/*/v2'(call, clusterId, period) {
    const now = call.io.now();
    const periodOf = ({ start, end }: MaintenanceEvent): string =>
      now < start ? 'upcoming' : now < end ? 'in-progress' : 'past';
    const maintenanceEvents = call
      .cluster(clusterId)
      .maintenance.filter((event) => periodOf(event) === period)
      .map(({ id, description, start, end }) => {
        const [startTime, endTime] = [start, end].map((time) => new Date(time).toISOString());
        const times =
          period === 'upcoming'
            ? { scheduledStartTime: startTime, scheduledEndTime: endTime, isFinalized: true }
            : { startTime, ...(period === 'past' && { endTime, outcome: 'COMPLETED' }) };
        return { id, description, clusterId, ...times };
      });
    return [200, maintenanceEvents.length > 0 ? [{ maintenanceEvents }] : []];
  },

  'GET /data-sources/cluster-data-centres/v2/*/resize/operations/v2'(call, id) {
    const owner = call.account.clusters.find((each) => each.dataCentreIds.includes(id));
    return [200, { operations: call.cluster(found(owner, 'Data centre').id).activeResizes(id) }];
  },
};

function versionsOf(call: Call, app: App): string[] {
  const isRetired = (app === 'redis' || app === 'zookeeper') && !call.io.behaviour.offersRedisAndZookeeper;
  return isRetired ? [] : APPLICATIONS[app][1].split(' ');
}

function create(call: Call, definition: Definition): Answer {
  const app = appOf(definition);
  const version = textIn(valueAt(definition, versionKeyOf(app)));
  const objection = versionsOf(call, app).includes(version)
    ? objectionTo(definition)
    : `Version ${version} is not available`;
  if (objection) throw call.badInput(objection);
  // Names are not unique and nothing is idempotent: each request is another cluster on the bill.
  const cluster = new SimulatedCluster(definition, call.io);
  call.account.clusters.push(cluster);
  return [202, cluster.describe()];
}

function matches({ id, application, definition }: SimulatedCluster, term: string): boolean {
  const holds = (text: string | undefined, part: string): boolean =>
    (text ?? '').toLowerCase().includes(part.toLowerCase());
  const fields = new Map([
    ['name', definition.name],
    ['id', id],
    ['desc', definition.description],
    ['app', application],
  ]);
  const [field = '', ...rest] = term.split(':');
  if (field === 'tag') {
    const tags = definition.dataCentres.flatMap((centre) => centre.tags ?? []);
    return tags.some(({ key, value }) => key === rest[0] && holds(value, rest.slice(1).join(':')));
  }
  if (fields.has(field) && rest.length > 0) return holds(fields.get(field), rest.join(':'));
  return [definition.name, id, definition.description].some((text) => holds(text, term));
}
