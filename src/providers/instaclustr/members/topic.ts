import Type from 'typebox';
import { differences, field, isHeld, pathTo } from '../../../engine/fields.ts';
import type { Field } from '../../../engine/fields.ts';
import { isObject } from '../../../engine/json.ts';
import type { Action } from '../../../engine/kind.ts';
import type { Reads, Script } from '../../../engine/requests.ts';
import { optionalText, text } from '../../../engine/schema.ts';
import { ready } from '../../../engine/verdict.ts';
import { listed, path, unreadable } from '../api.ts';
import { KAFKA } from '../clusters/applications.ts';
import { TOPICS } from '../resources.ts';
import { ClusterChoice } from '../schema.ts';
import type { Host } from './host.ts';
import { memberKind } from './kind.ts';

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

const configs = (description: string) =>
  Type.Optional(Type.Record(Type.String(), Type.String(), { description }));

const TopicSpec = Type.Object(
  {
    ...ClusterChoice.properties,
    topic: text("The topic's name."),
    partitions: Type.Integer({ format: 'int32', description: 'Fixed at creation.' }),
    replicationFactor: Type.Integer({ format: 'int32', description: 'Fixed at creation.' }),
    configs: configs('Kafka topic configs. One that is left out, or removed, keeps the value that it has.'),
  },
  { description: 'A topic of a Kafka cluster at Instaclustr. Deleting the object deletes its messages.' },
);

const TOPICS_PATH = '/resources/applications/kafka/topics/v2/';
const topicPath = (host: Host, name: string): string => TOPICS_PATH + path`${`${host.id}_${name}`}`;
const describe = (name: string): string => `topic "${name}"`;

export const topicKind = memberKind<typeof TopicSpec, TopicStatus, RemoteTopic>(TopicSpec, {
  resource: TOPICS,
  apps: [KAFKA],
  crd: {
    status: Type.Object({
      id: optionalText('`<cluster id>_<topic>`.'),
      configs: configs("All of the topic's configs."),
    }),
    columns: [{ name: 'ID', type: 'string', jsonPath: '.status.id' }],
  },
  keyFields: ['spec.topic'],
  keyOf: ({ topic }) => topic,
  describe,
  formerId: ({ status }) => status?.id,
  read: readTopic,

  decide({ object: { spec } }, host, remote) {
    const { topic, partitions, replicationFactor } = spec;
    const status = { id: `${host.id}_${topic}`, configs: remote?.configs };
    // Configs that the manifest leaves out are recorded too, so that adding one counts as an edit.
    const settings = Object.entries({ ...remote?.configs, ...spec.configs }).map(([key, value]) => ({
      ...field(pathTo('spec.configs', key), value, remote?.configs[key]),
      key,
    }));
    const changes = differences(settings) as typeof settings;

    function* configure(held: readonly Field[]): Script<void> {
      const sent = changes.filter((one) => !isHeld(held, one.path));
      if (sent.length === 0) return;
      const target = path`/operations/applications/kafka/topics/v2/${status.id}/modify-configs/v2`;
      yield* host.api.send(`configure ${describe(topic)}`, 'PUT', target, {
        configs: sent.map(({ key, desired }) => ({ key, value: desired })),
      });
    }
    const create: Action<TopicStatus> = {
      summary: `create ${describe(topic)}`,
      fixes: changes,
      event: 'Created',
      *run(held) {
        yield* host.api.send(create.summary, 'POST', TOPICS_PATH, {
          clusterId: host.id,
          topic,
          partitions,
          replicationFactor,
        });
        yield* configure(held);
        return { status };
      },
    };
    const update = {
      summary: `configure ${describe(topic)}`,
      fixes: changes,
      event: 'Updated',
      run: configure,
    };

    return {
      verdict: ready(),
      fields: [
        field('spec.partitions', partitions, remote?.partitions),
        field('spec.replicationFactor', replicationFactor, remote?.replicationFactor),
        ...settings,
      ],
      conflict:
        "this API cannot change it, and Hawser never deletes a topic to make it fit. Change it with Kafka's tools, or make the spec match",
      actions: remote ? (changes.length > 0 ? [update] : []) : [create],
      status: remote && status,
    };
  },

  remove: (host, name) => host.api.delete(`delete ${describe(name)}`, topicPath(host, name)),
});

export function* listTopics({ api, id }: Host): Reads<string[]> {
  const purpose = `list the topics of cluster ${id}`;
  const body = yield* api.read(purpose, path`/data-sources/kafka_cluster/${id}/topics/v2`);
  if (!Array.isArray(body) || !body.every(isObject)) throw unreadable(purpose);
  const names = body.flatMap(({ topicNames }) => topicNames ?? []);
  if (!names.every((name) => typeof name === 'string')) throw unreadable(purpose);
  return names;
}

export function* readTopic(host: Host, name: string): Reads<RemoteTopic | undefined> {
  const purpose = `read ${describe(name)}`;
  const body = yield* host.api.find(purpose, topicPath(host, name));
  if (body === undefined) return undefined;
  if (!isObject(body) || body.topic !== name) throw unreadable(purpose);
  const entries = listed<{ key: string; value?: string }>(purpose, [body], 'configs');
  const { partitions, replicationFactor } = body;
  return {
    partitions,
    replicationFactor,
    configs: Object.fromEntries(entries.map(({ key, value }) => [key, `${value ?? ''}`])),
  };
}
