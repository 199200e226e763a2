import type { Application } from './application.ts';
import { CADENCE } from './cadence.ts';
import { CASSANDRA } from './cassandra.ts';
import { KAFKA } from './kafka.ts';
import { KAFKA_CONNECT } from './kafka-connect.ts';
import { OPENSEARCH } from './opensearch.ts';
import { POSTGRESQL } from './postgresql.ts';
import { REDIS } from './redis.ts';
import { ZOOKEEPER } from './zookeeper.ts';

export const APPLICATIONS: Application[] = [
  KAFKA,
  OPENSEARCH,
  CASSANDRA,
  POSTGRESQL,
  REDIS,
  KAFKA_CONNECT,
  CADENCE,
  ZOOKEEPER,
];
