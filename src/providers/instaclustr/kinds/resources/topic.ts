import Type from 'typebox';
import type { Static } from 'typebox';
import { isObject } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import { listSome } from '../../../../data/words.ts';
import { differences, field, isHeld, pathTo, type Field } from '../../../../sdk/fields.ts';
import type { Action, Decision, Snapshot } from '../../../../sdk/kind.ts';
import { remember, type Reads } from '../../../../sdk/requests.ts';
import { optionalText, text } from '../../../../sdk/schema.ts';
import { failed, Problem, ready } from '../../../../sdk/verdict.ts';
import { listed, path, unreadable } from '../../api.ts';
import { TOPICS } from '../../resources.ts';
import { ClusterChoice } from '../../schema.ts';
import { KAFKA } from '../applications/kafka.ts';
import { memberKind } from './kind.ts';
import type { Seen } from './member.ts';
import { readList, type ParentCluster } from './parent-cluster.ts';

type Configs = Record<string, string>;

interface TopicStatus {
  id: string;
  configs: Configs;
}

interface RemoteTopic {
  partitions: unknown;
  replicationFactor: unknown;
  configs: Configs;
}

/**
 * A reply may leave out a config that is at its default, and each cluster has defaults of its own. So
 * what is known of the manifest's values is remembered.
 */
interface ConfigFacts {
  /** Written, and never seen since. While one does not show, the topic has it. */
  defaults?: Configs;
  /** Seen at some time, and so no default. */
  shown?: Configs;
}

const configs = (description: string) =>
  Type.Optional(Type.Record(Type.String(), Type.String(), { description }));

const TopicSpec = Type.Object(
  {
    ...ClusterChoice.properties,
    topic: text("The topic's name."),
    partitions: Type.Integer({ format: 'int32', description: 'Can grow.' }),
    replicationFactor: Type.Integer({ format: 'int32', description: 'Fixed at creation.' }),
    configs: configs('Kafka topic configs. One that is left out, or removed, keeps the value that it has.'),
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

export const topicKind = memberKind<typeof TopicSpec, TopicStatus, RemoteTopic>(TopicSpec, {
  resource: TOPICS,
  apps: [KAFKA],
  crd: {
    status: Type.Object({
      id: optionalText('`<cluster id>_<topic>`.'),
      configs: configs('The configs that Instaclustr shows, which may leave out those at their defaults.'),
    }),
    columns: [{ name: 'ID', type: 'string', jsonPath: '.status.id' }],
  },
  holdsData: true,
  keyFields: ['spec.topic'],
  keyOf: ({ topic }) => topic,
  describe,
  formerId: ({ status }) => status?.id,
  read: readTopic,
  decide,
  remove: (parent, name) => parent.api.delete(`delete ${describe(name)}`, topicPath(parent, name)),
});

function decide(
  { object: { spec }, memory }: Snapshot<Static<typeof TopicSpec>>,
  { parent, remote, isStrangers }: Seen<RemoteTopic>,
): Decision<TopicStatus> {
  const { topic, partitions, replicationFactor } = spec;
  const id = `${parent.id}_${topic}`;
  const known = memory.facts as ConfigFacts;
  const wanted = Object.entries(spec.configs ?? {});
  const shown = wanted.filter(([key, value]) => [remote?.configs[key], known.shown?.[key]].includes(value));
  const unseen = wanted.filter((entry) => !shown.includes(entry));
  // One that the manifest has since changed is still what the topic has, until the edit is written.
  const defaults = Object.entries(known.defaults ?? {}).filter(([key]) =>
    unseen.some(([name]) => name === key),
  );
  const actual = new Map(remote ? [...defaults, ...Object.entries(remote.configs)] : []);

  // Configs that the manifest leaves out are recorded too, so that adding one counts as an edit.
  const settings = [...new Map([...actual, ...wanted])].map(([key, value]) =>
    field(configPath(key), value, actual.get(key)),
  );
  const count = field('spec.partitions', partitions, remote?.partitions);
  const fields = [
    count,
    field('spec.replicationFactor', replicationFactor, remote?.replicationFactor),
    ...settings,
  ];
  // It cannot be undone, and sends keys to other partitions, so finding a topic is not reason enough.
  const grows = partitions > Number(remote?.partitions) && !isStrangers;

  /** A write may replace the whole list, so each has all that was read, with the manifest's on top. */
  function allConfigs(held: readonly Field[]): { key: string; value: string }[] {
    const all = new Map([
      ...Object.entries(remote?.configs ?? {}),
      ...wanted.filter(([key]) => !isHeld(held, configPath(key))),
    ]);
    return [...all].map(([key, value]) => ({ key, value }));
  }
  const create: Action<never> = {
    summary: `create ${describe(topic)}`,
    event: 'Created',
    fixes: differences(settings),
    *run(held) {
      const body = {
        clusterId: parent.id,
        topic,
        partitions,
        replicationFactor,
        configs: unlessEmpty(allConfigs(held)),
      };
      yield* parent.api.send(create.summary, 'POST', TOPICS_PATH, body);
    },
  };
  const update: Action<never> = {
    summary: `${grows ? 'add partitions to' : 'configure'} ${describe(topic)}`,
    event: 'Updated',
    fixes: differences(grows ? [count, ...settings] : settings),
    *run(held) {
      const body = { configs: allConfigs(held) };
      yield* grows && !isHeld(held, count.path)
        ? parent.api.send(update.summary, 'PUT', path`/resources/applications/kafka/topics/v3/${id}`, {
            ...body,
            partitions,
          })
        : parent.api.send(
            update.summary,
            'PUT',
            path`/operations/applications/kafka/topics/v2/${id}/modify-configs/v2`,
            body,
          );
      const written = unseen.filter(([key]) => !isHeld(held, configPath(key)));
      yield* remember({ facts: { defaults: asFact([...defaults, ...written]) } });
    },
  };

  const presumed = unseen.filter(([key, value]) => actual.get(key) === value).map(([key]) => key);
  const note = `Instaclustr does not show ${listSome(presumed)}, so the value is taken to be the cluster's default`;
  return {
    verdict: ready('InSync', presumed.length > 0 ? note : ''),
    fields,
    conflict:
      isStrangers && partitions > Number(remote?.partitions)
        ? `the topic was there before this object. Make the spec match, or to add the partitions annotate the object hawser.dev/adopt=${topic}`
        : "partitions can only be added, the API cannot change a replication factor, and Hawser never deletes a topic to make it fit. Make the spec match, or use Kafka's tools",
    actions: remote ? (update.fixes?.length ? [update] : []) : [create],
    remember: { facts: { defaults: asFact(defaults), shown: asFact(shown) } },
    status: remote && { id, configs: remote.configs },
  };
}

const configPath = (key: string): string => pathTo('spec.configs', key);
const asFact = (entries: [string, string][]): Configs | null =>
  unlessEmpty(Object.fromEntries(entries)) ?? null;

export function* listTopics(parent: ParentCluster): Reads<string[]> {
  const purpose = `list the topics of cluster ${parent.id}`;
  const body = yield* readList(parent, purpose, path`/data-sources/kafka_cluster/${parent.id}/topics/v2`);
  if (!Array.isArray(body) || !body.every(isObject)) throw unreadable(purpose);
  const names = body.flatMap(({ topicNames }) => topicNames ?? []);
  if (!names.every((name) => typeof name === 'string')) throw unreadable(purpose);
  return names;
}

export function* readTopic(parent: ParentCluster, name: string): Reads<RemoteTopic | undefined> {
  const purpose = `read ${describe(name)}`;
  const body = yield* parent.api.lookUp(purpose, topicPath(parent, name));
  if (body === undefined) {
    if (!(yield* listTopics(parent)).includes(name)) return undefined;
    throw new Problem(
      failed('InstaclustrError', `Instaclustr lists ${describe(name)}, but does not show it`),
    );
  }
  if (!isObject(body) || body.topic !== name) throw unreadable(purpose);
  const entries = listed<{ key: string; value?: string }>(purpose, [body], 'configs');
  const { partitions, replicationFactor } = body;
  return {
    partitions,
    replicationFactor,
    configs: Object.fromEntries(entries.map(({ key, value }) => [key, `${value ?? ''}`])),
  };
}
