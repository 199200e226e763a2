import Type from 'typebox';
import type { Static } from 'typebox';
import { isObject, type Json, type JsonObject } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import { listSome } from '../../../../data/words.ts';
import { defineResource } from '../../../../resource/define.ts';
import { remember, type Reads, type Script } from '../../../../sdk/requests.ts';
import { optionalText, optionalTextMap, text } from '../../../../sdk/schema.ts';
import { objectName } from '../../../../sdk/tooling/importer.ts';
import { ready } from '../../../../sdk/verdict.ts';
import { fromPairs, listed, listedButNotShown, path, toPairs, unreadable } from '../../api.ts';
import { TOPICS } from '../../resources.ts';
import { ClusterChoice, ID_COLUMN } from '../../schema.ts';
import { isBuiltIn, listTopics } from '../applications/kafka-topics.ts';
import { KAFKA } from '../applications/kafka.ts';
import type { ListedCluster } from '../inventory.ts';
import { clusterResourceKind } from './kind.ts';
import { readList, type ParentCluster } from './parent-cluster.ts';
import type { InCluster } from './scope.ts';

type Configs = Record<string, string>;
type TopicContext = InCluster<Static<typeof TopicSpec>>;

interface RemoteTopic extends JsonObject {
  topic: string;
  /** With those that it is known to have at their defaults. */
  configs: Json[];
  /** Only those that the reply had. */
  shown: Configs;
}

const TopicSpec = Type.Object(
  {
    ...ClusterChoice.properties,
    topic: text("The topic's name."),
    partitions: Type.Integer({ format: 'int32', description: 'Can grow.' }),
    replicationFactor: Type.Integer({ format: 'int32', description: 'Fixed at creation.' }),
    configs: optionalTextMap(
      'Kafka topic configs. One that is left out, or removed, keeps the value that it has.',
    ),
  },
  {
    description:
      'A topic of a Kafka cluster at Instaclustr. Deleting the object deletes a topic that it made or adopted, with its messages.',
  },
);

const TOPICS_PATH = '/resources/applications/kafka/topics/v2/';
const topicPath = (parent: ParentCluster, name: string): string =>
  TOPICS_PATH + path`${`${parent.id}_${name}`}`;
const describe = (name: string): string => `topic "${name}"`;

const handlers = defineResource<TopicContext, RemoteTopic, ListedCluster>({
  fields: [
    { spec: 'topic', compare: 'key' },
    { spec: 'partitions' },
    { spec: 'replicationFactor' },
    // A write may replace the whole list, so each has all that was read, with the manifest's on top.
    {
      spec: 'configs',
      default: {},
      compare: 'statedKeys',
      toApi: (map) => unlessEmpty(toPairs(map)),
      fromApi: fromPairs,
    },
  ],
  describe: ({ topic }) => describe(topic),
  *get(context) {
    const remote = yield* readTopic(context.parent, context.key);
    return (
      remote && { ...remote, configs: toPairs({ ...recall(context, remote).defaults, ...remote.shown }) }
    );
  },
  *create({ parent, key }, body) {
    yield* parent.api.send(`create ${describe(key)}`, 'POST', TOPICS_PATH, { clusterId: parent.id, ...body });
  },
  updateFor(context, { spec: name }, remote) {
    // It cannot be undone, and sends keys to other partitions, so finding a topic is not reason enough.
    const grows = hasFewer(remote, context) && !context.isStrangers;
    if (grows && name !== 'replicationFactor') return 'add partitions to';
    return name === 'configs' ? 'configure' : undefined;
  },
  update: { 'add partitions to': update, configure: update },
  conflict: (remote, context) =>
    context.isStrangers && hasFewer(remote, context)
      ? `the topic was there before this object. Make the spec match, or to add the partitions annotate the object hawser.dev/adopt=${context.key}`
      : "partitions can only be added, the API cannot change a replication factor, and Hawser never deletes a topic to make it fit. Make the spec match, or use Kafka's tools",
  *report(context, remote) {
    const { defaults, shown, unseen } = recall(context, remote);
    const presumed = unseen
      .filter(([key, value]) => !(key in remote.shown) && defaults[key] === value)
      .map(([key]) => key);
    const note = `Instaclustr does not show ${listSome(presumed)}, so the value is taken to be the cluster's default`;
    return {
      verdict: ready('InSync', presumed.length > 0 ? note : ''),
      remember: { facts: { defaults: unlessEmpty(defaults) ?? null, shown: unlessEmpty(shown) ?? null } },
      status: { id: `${context.parent.id}_${context.key}`, configs: remote.shown },
    };
  },
  delete: ({ parent, key }) => parent.api.delete(`delete ${describe(key)}`, topicPath(parent, key)),
  *contents(_, { partitions }) {
    // The API counts no records.
    return [
      { what: 'partitions', count: typeof partitions === 'number' ? partitions : undefined },
      { what: 'records' },
    ];
  },
  *list(cluster) {
    const topics: (RemoteTopic | undefined)[] = [];
    for (const name of yield* topicsOf(cluster))
      if (!isBuiltIn(name)) topics.push(yield* readTopic(cluster, name));
    return topics.filter((topic) => topic !== undefined);
  },
  identify: ({ topic }, { id, name }) => ({ name: objectName(name, topic), spec: { clusterId: id } }),
});

export const topicKind = clusterResourceKind({
  resource: TOPICS,
  spec: TopicSpec,
  apps: [KAFKA],
  crd: {
    status: Type.Object({
      id: optionalText('`<cluster id>_<topic>`.'),
      configs: optionalTextMap(
        'The configs that Instaclustr shows, which may leave out those at their defaults.',
      ),
    }),
    columns: [ID_COLUMN],
  },
  holdsData: true,
  keyFields: ['spec.topic'],
  keyOf: ({ topic }) => topic,
  describe,
  handlers,
});

const hasFewer = ({ partitions }: RemoteTopic, { spec }: TopicContext): boolean =>
  spec.partitions > Number(partitions);

/**
 * A reply may leave out a config that is at its default, and each cluster has defaults of its own. So
 * what is known of the manifest's values is remembered.
 */
function recall({ spec, memory: { facts } }: TopicContext, remote: RemoteTopic) {
  const wanted = Object.entries(spec.configs ?? {});
  const shown = wanted.filter(([key, value]) => [remote.shown[key], facts.shown?.[key]].includes(value));
  const unseen = wanted.filter((entry) => !shown.includes(entry));
  // One that the manifest has since changed is still what the topic has, until the edit is written.
  const defaults = Object.entries(facts.defaults ?? {}).filter(([key]) =>
    unseen.some(([name]) => name === key),
  );
  return { defaults: Object.fromEntries(defaults), shown: Object.fromEntries(shown), unseen };
}

function* update(
  context: TopicContext,
  { partitions, configs = [] }: JsonObject,
  remote: RemoteTopic,
): Script<void> {
  const { parent, key, isStrangers } = context;
  const id = `${parent.id}_${key}`;
  yield* Number(partitions) > Number(remote.partitions) && !isStrangers
    ? parent.api.send(
        `add partitions to ${describe(key)}`,
        'PUT',
        path`/resources/applications/kafka/topics/v3/${id}`,
        { configs, partitions },
      )
    : parent.api.send(
        `configure ${describe(key)}`,
        'PUT',
        path`/operations/applications/kafka/topics/v2/${id}/modify-configs/v2`,
        { configs },
      );
  const { defaults, unseen } = recall(context, remote);
  const sent = fromPairs(configs);
  const written = Object.fromEntries(unseen.filter(([name, value]) => sent[name] === value));
  yield* remember({ facts: { defaults: unlessEmpty({ ...defaults, ...written }) ?? null } });
}

function topicsOf(parent: ParentCluster): Reads<string[]> {
  return listTopics(parent.id, (purpose, target) => readList(parent, purpose, target));
}

function* readTopic(parent: ParentCluster, name: string): Reads<RemoteTopic | undefined> {
  const purpose = `read ${describe(name)}`;
  const body = yield* parent.api.lookUp(purpose, topicPath(parent, name));
  if (body === undefined) {
    if (!(yield* topicsOf(parent)).includes(name)) return undefined;
    throw listedButNotShown(describe(name));
  }
  if (!isObject(body) || body.topic !== name) throw unreadable(purpose);
  const entries = listed<Json>(purpose, [body], 'configs');
  return { ...body, topic: name, configs: entries, shown: fromPairs(entries) };
}
