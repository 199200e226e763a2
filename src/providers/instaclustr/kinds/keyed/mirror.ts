import Type from 'typebox';
import { isObject, sameJson, textIn, type Json, type JsonObject } from '../../../../data/json.ts';
import { byText } from '../../../../data/lists.ts';
import { valueAt } from '../../../../data/paths.ts';
import { timestamp } from '../../../../sdk/kube/objects.ts';
import { markSecret } from '../../../../sdk/requests.ts';
import {
  flag,
  integer,
  integerOrString,
  objectOf,
  optionalInteger,
  optionalList,
  optionalText,
  text,
} from '../../../../sdk/schema.ts';
import { inGroup, KAFKAS } from '../../resources.ts';
import { choiceBy } from '../../schema.ts';
import { KAFKA_CONNECT } from '../applications/kafka-connect.ts';
import { KAFKA } from '../applications/kafka.ts';
import { requireConsent } from '../consent.ts';
import { key, type Collection } from './collection.ts';

const PROPERTIES = 'sourceCluster[0].externalCluster[0].sourceConnectionProperties';
export const SOURCE_ID = 'sourceCluster[0].managedCluster[0].sourceKafkaClusterId';
/** A refusal may quote one of these alone. */
const PASSWORDS = /(?:password|secret)[\w.]*\s*[=:]\s*(?:"([^"]*)|(.*))/gi;
/** The averages move at each read, and each change would cost a write of the status. */
const MEASURES_MAX_AGE = 3_600_000;

const Source = Type.Object({
  alias: text('A name for the source, which starts the names of renamed topics.'),
  managedCluster: optionalList(
    'A Kafka cluster of this account. One entry.',
    Type.Object({
      sourceKafkaClusterId: text("Its id. Another namespace's needs `hawser.dev/allowed-namespaces`."),
      usePrivateIps: flag('Reaches it by its private addresses.'),
    }),
  ),
  externalCluster: optionalList(
    'Any other Kafka cluster. One entry.',
    Type.Object({
      sourceConnectionProperties: text("A Kafka client's properties. Sent at creation and never compared."),
    }),
  ),
});

export const MIRRORS: Collection = {
  resource: inGroup('kafkamanagement', 'Mirror', 'mirrors'),
  noun: 'mirror',
  spec: objectOf('Copies topics into the target of a Kafka Connect cluster at Instaclustr.', {
    ...choiceBy('kafkaConnectClusterId'),
    sourceCluster: Type.Array(Source, { description: 'Where the messages come from. One entry.' }),
    topicsRegex: text('The topics to copy.'),
    renameMirroredTopics: flag("Puts the source's alias before each topic's name."),
    maxTasks: integer('The most tasks that Kafka Connect runs for it.', 'int32'),
    targetLatency: integer(
      'Milliseconds, at least 1000, above which it counts as out of sync. Can change.',
      'int32',
    ),
  }),
  status: {
    status: optionalText("Instaclustr's word for its state."),
    connectorName: optionalText('The name of its connector.'),
    targetLatency: optionalInteger('As Instaclustr has it.', 'int32'),
    connectors: optionalList(
      'Its connectors.',
      Type.Object({
        name: optionalText('The name.'),
        status: optionalText('The state.'),
        config: optionalText('Left out, since it may hold a password.'),
      }),
    ),
    mirroredTopics: optionalList(
      'The topics, with averages that are refreshed once an hour.',
      Type.Object({
        name: optionalText('The name.'),
        averageLatency: Type.Optional(integerOrString({ description: 'In milliseconds.' })),
        averageRate: Type.Optional(integerOrString({ description: 'Records a second.' })),
      }),
    ),
    measuredAt: optionalText('When `mirroredTopics` last changed.'),
  },
  columns: { Status: 'status', ConnectorName: 'connectorName' },
  parent: 'kafkaConnectClusterId',
  apps: [KAFKA_CONNECT],
  access: [{ resource: KAFKAS, verbs: ['list'] }],
  path: 'applications/kafka_connect/mirrors/v2',
  list: ['kafka_connect_cluster/{id}/mirrors/v2/', 'mirrors'],
  fields: [
    key('sourceCluster[0].alias'),
    key('topicsRegex'),
    { spec: SOURCE_ID },
    { spec: 'sourceCluster[0].managedCluster[0].usePrivateIps' },
    { spec: PROPERTIES, compare: 'never', secret: true },
    { spec: 'renameMirroredTopics', default: false },
    { spec: 'maxTasks' },
    { spec: 'targetLatency', update: true },
  ],
  isFinal: 'a new one could copy every message a second time',
  fault(spec) {
    const sources = entriesIn(spec.sourceCluster).flatMap((one) => [
      ...entriesIn(one.managedCluster),
      ...entriesIn(one.externalCluster),
    ]);
    if (sources.length !== 1 || entriesIn(spec.sourceCluster).length !== 1)
      return 'spec.sourceCluster needs one entry, with one managedCluster or externalCluster';
    return Number(spec.targetLatency) < 1000 ? 'spec.targetLatency must be at least 1000' : undefined;
  },
  *prepare({ object, spec }, options) {
    yield* markSecret(
      ...[...textIn(valueAt(spec, PROPERTIES)).matchAll(PASSWORDS)].map((match) => match[1] ?? match[2]),
    );
    // Whoever mirrors a cluster can read it.
    const source = textIn(valueAt(spec, SOURCE_ID));
    if (source) yield* requireConsent(options, [KAFKA], object, source);
    return { spec };
  },
  *report({ object, now }, remote) {
    const before = { ...object.status } as JsonObject;
    const quantity = (value: Json | undefined): string | undefined =>
      typeof value === 'number' ? String(value) : undefined;
    const topics = entriesIn(remote.mirroredTopics).map(({ name, averageLatency, averageRate }) => ({
      name,
      averageLatency: quantity(averageLatency),
      averageRate: quantity(averageRate),
    }));
    const names = (list: Json | undefined): Json => entriesIn(list).map(({ name }) => textIn(name));
    const isRecent =
      now < Date.parse(textIn(before.measuredAt)) + MEASURES_MAX_AGE &&
      sameJson(names(before.mirroredTopics), names(topics));
    const stands = isRecent || sameJson(before.mirroredTopics, topics);
    return {
      status: {
        connectors: entriesIn(remote.connectors).map(({ name, status }) => ({ name, status })),
        mirroredTopics: stands ? before.mirroredTopics : topics,
        measuredAt: stands ? before.measuredAt : timestamp(now),
      },
    };
  },
  identify: (remote) =>
    valueAt(remote, SOURCE_ID) ? {} : { unfit: "its source's connection properties hold a password" },
};

/** In an order that does not change from read to read. */
function entriesIn(list: Json | undefined): JsonObject[] {
  return (Array.isArray(list) ? list.filter(isObject) : []).sort(byText(({ name }) => textIn(name)));
}
