import { sameJson } from '../../data/json.ts';
import { found, type Call } from './call.ts';
import {
  appOf,
  isKafka,
  isOpenSearch,
  KafkaUpdate,
  OpenSearchUpdate,
  poolsOf,
  type Definition,
  type KafkaDefinition,
  type OpenSearchDefinition,
  type PlainCentre,
  type PlainDefinition,
} from './definition.ts';
import { PLAIN, withReplicas } from './plain-definitions.ts';

/** The one member of a data centre that is promised to survive being left out. */
const SURVIVES = 'tagManagementEnabled';

/** What the cluster is to become by the call's PUT. Throws if that is refused. */
export function resized(call: Call, current: Definition): Definition {
  const { behaviour } = call.io;
  const base = {
    ...current,
    resizeSettings: undefined,
    ...(behaviour.omittedSettings === 'cleared' && { description: undefined, twoFactorDelete: undefined }),
  };
  const target = isKafka(base)
    ? resizedKafka(call, base)
    : isOpenSearch(base)
      ? resizedOpenSearch(call, base)
      : resizedPlain(call, base);

  const [before, after] = [poolsOf(current), poolsOf(target)];
  const nodes = (pools: typeof before): number => pools.reduce((sum, { count }) => sum + count, 0);
  if (nodes(after) < nodes(before)) throw call.badInput('Nodes cannot be removed');
  // A size ends in its disk's gigabytes.
  const disk = (size: string): number => Number(size.split('-').at(-1));
  const isDownsize = after.some(({ roles, size, centre }) =>
    before.some((old) => old.roles[0] === roles[0] && old.centre === centre && disk(size) < disk(old.size)),
  );
  if (
    isDownsize &&
    behaviour.downsizeNeedsAcknowledgement &&
    !target.resizeSettings?.[0]?.downsizeAcknowledged
  )
    throw call.badInput('A smaller node size needs downsizeAcknowledged');
  return target;
}

function resizedKafka(call: Call, current: KafkaDefinition): KafkaDefinition {
  const update = call.body(KafkaUpdate);
  const fixedPart = ({ dataCentres }: Pick<KafkaDefinition, 'dataCentres'>): unknown =>
    dataCentres.map(({ name, region, cloudProvider, network, tags = [] }) => [
      [name, region, cloudProvider, network],
      Object.fromEntries(tags.map(({ key, value }) => [key, value])),
    ]);
  if (!sameJson(fixedPart(update), fixedPart(current))) {
    throw call.badInput("A data centre's name, place, network and tags cannot be changed");
  }
  const [centre = {}] = current.dataCentres;
  const omitted = Object.keys(centre).find(
    (key) => key !== SURVIVES && !(key in (update.dataCentres[0] ?? {})),
  );
  if (omitted && call.io.behaviour.omittedMembers === 'refused')
    throw call.badInput(`The data centre lacks ${omitted}`);

  const surviving = Object.fromEntries(Object.entries(centre).filter(([key]) => key === SURVIVES));
  return {
    ...current,
    ...update,
    dataCentres: update.dataCentres.map((each) => ({ ...surviving, ...each })),
    dedicatedZookeeper: current.dedicatedZookeeper?.map((each) => ({
      ...each,
      ...update.dedicatedZookeeper?.[0],
    })),
    dedicatedKraftController: current.dedicatedKraftController?.map((each) => ({
      ...each,
      ...update.dedicatedKraftController?.[0],
    })),
  };
}

function resizedOpenSearch(call: Call, current: OpenSearchDefinition): OpenSearchDefinition {
  const update = call.body(OpenSearchUpdate);
  const [manager] = update.clusterManagerNodes ?? [];
  if (manager && manager.dedicatedManager !== current.clusterManagerNodes[0]?.dedicatedManager) {
    throw call.badInput('dedicatedManager cannot be changed');
  }
  const [had] = current.opensearchDashboards ?? [];
  const [asked] = update.opensearchDashboards ?? [];
  if (!had || !asked) return { ...current, ...update };
  if (
    (['version', 'oidcProvider'] as const).some((key) => asked[key] !== undefined && asked[key] !== had[key])
  )
    throw call.badInput('Of the dashboards, only nodeSize can be changed');
  return { ...current, ...update, opensearchDashboards: [{ ...had, ...asked }] };
}

function resizedPlain(call: Call, current: PlainDefinition): PlainDefinition {
  const { update: schema, resizes = [], addsDataCentres } = PLAIN[appOf(current)] ?? {};
  const update = call.body(found(schema, 'Endpoint')) as Pick<PlainDefinition, 'dataCentres'>;
  const asked = update.dataCentres.map(withReplicas);
  const kept = current.dataCentres.map((old) => {
    const centre = asked.find(({ name }) => name === old.name);
    if (!centre) throw call.badInput(`Data centre ${old.name} cannot be removed`);
    const comparable = (one: PlainCentre, key: string): unknown =>
      key === 'tags'
        ? Object.fromEntries((one.tags ?? []).map((tag) => [tag.key, tag.value]))
        : one[key as keyof PlainCentre];
    const changed = Object.keys(old).find(
      (key) =>
        key !== SURVIVES &&
        !resizes.includes(key) &&
        !sameJson(comparable(old, key), comparable(centre, key)),
    );
    if (changed) throw call.badInput(`${changed} of data centre ${old.name} cannot be changed`);
    return centre;
  });
  const added = asked.filter((centre) => !kept.includes(centre));
  if (added.length > 0 && !addsDataCentres) throw call.badInput('No data centre can be added');
  const isResized = !sameJson(poolsOf({ ...current, dataCentres: kept }), poolsOf(current));
  if (added.length + Number(isResized) > 1 && !call.io.behaviour.addsAndResizesAtOnce)
    throw call.badInput('Only one operation can be asked for at a time');
  return { ...current, ...update, dataCentres: [...kept, ...added] };
}
