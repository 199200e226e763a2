import type { Resource } from '../../../../sdk/kube/objects.ts';
import * as kinds from '../../resources.ts';

/** What a kind of cluster is called. */
export interface Identity {
  /** In the API's paths. */
  name: string;
  /** In the API's lists, which is not always `name` in capitals. */
  application: string;
  resource: Resource;
}

export const IDENTITIES = {
  Kafka: { name: 'kafka', application: 'KAFKA', resource: kinds.KAFKAS },
  OpenSearch: { name: 'opensearch', application: 'OPENSEARCH', resource: kinds.OPENSEARCHES },
  Cassandra: { name: 'cassandra', application: 'APACHE_CASSANDRA', resource: kinds.CASSANDRAS },
  PostgreSQL: { name: 'postgresql', application: 'POSTGRESQL', resource: kinds.POSTGRESQLS },
  Redis: { name: 'redis', application: 'REDIS', resource: kinds.REDISES },
  KafkaConnect: { name: 'kafka-connect', application: 'KAFKA_CONNECT', resource: kinds.KAFKA_CONNECTS },
  Cadence: { name: 'cadence', application: 'CADENCE', resource: kinds.CADENCES },
  Zookeeper: { name: 'zookeeper', application: 'APACHE_ZOOKEEPER', resource: kinds.ZOOKEEPERS },
} satisfies Record<string, Identity>;
