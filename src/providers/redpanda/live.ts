import { isObject, stringsIn, type Json } from '../../data/json.ts';
import { orProblem, type Reads } from '../../sdk/requests.ts';
import { Problem, waiting } from '../../sdk/verdict.ts';
import {
  CONFIG_PATH,
  failOver,
  mostTelling,
  numberAt,
  read,
  requireEntitlement,
  STATUS_PATH,
  type Broker,
} from './api.ts';
import { parseSchema, propertiesOf, type Properties, type Schema } from './schema.ts';

/** A cluster's configuration, from a node that is not behind. */
export interface Live {
  /** The one that answered. */
  broker: Broker;
  schema: Schema;
  /** With defaults. */
  values: Properties;
  version: number;
  /** The ids of the nodes that must restart for a change to take effect. */
  awaitingRestart: number[];
  /** The names that a node marks as invalid or unknown. */
  invalid: string[];
}

interface NodeStatus {
  id: number;
  version: number;
  restart: boolean;
  invalid: string[];
}

interface Witness {
  broker: Broker;
  id: number;
  leads: boolean;
  rows: NodeStatus[];
}

/** Versions are read before values, so the values are at least as new as the version says. */
export function* readLive(brokers: readonly Broker[]): Reads<Live> {
  const witnesses = yield* askUpToLeader(brokers);
  const rows = witnesses.flatMap((witness) => witness.rows);
  const version = rows.reduce((highest, row) => Math.max(highest, row.version), 0);
  // An older row is a node that is catching up, or one decommissioned long ago: neither speaks for today.
  const current = rows.filter((row) => row.version === version);
  const trusted = witnesses.filter(({ id }) => rows.length === 0 || current.some((row) => row.id === id));
  if (trusted.length === 0) {
    const message = 'No broker that answers has applied the newest configuration yet';
    throw new Problem(waiting('BrokersBehind', message, 2000));
  }

  const restarting = new Set(current.filter(({ restart }) => restart).map(({ id }) => id));
  return yield* failOver(trusted.map(({ broker }) => broker).toReversed(), function* (broker) {
    return {
      broker,
      schema: yield* readSchema(broker),
      values: yield* read(broker, CONFIG_PATH, parseValues),
      version,
      awaitingRestart: [...restarting].sort((a, b) => a - b),
      invalid: [...new Set(current.flatMap(({ invalid }) => invalid))],
    };
  });
}

export function readSchema(broker: Broker): Reads<Schema> {
  return read(broker, `${CONFIG_PATH}/schema`, parseSchema);
}

/** The properties that differ from their defaults. */
export function readOverrides(broker: Broker): Reads<Properties> {
  return read(broker, `${CONFIG_PATH}?include_defaults=false`, parseValues);
}

/** A follower that is behind does not know it: its copy of the status is as old as its values. */
function* askUpToLeader(brokers: readonly Broker[]): Reads<Witness[]> {
  const witnesses: Witness[] = [];
  const problems: Problem[] = [];
  for (const broker of brokers) {
    const outcome = yield* orProblem(ask(broker));
    if (outcome instanceof Problem) problems.push(outcome);
    else witnesses.push(outcome);
    if (witnesses.at(-1)?.leads) break;
  }
  if (witnesses.length === 0) throw mostTelling(problems);
  return witnesses;
}

function* ask(broker: Broker): Reads<Witness> {
  yield* requireEntitlement(broker);
  const rows = yield* read(broker, STATUS_PATH, parseStatus);
  const id = yield* read(broker, '/v1/node_config', numberAt('node_id'));
  const leader = yield* read(broker, '/v1/partitions/redpanda/controller/0', numberAt('leader_id'));
  return { broker, id, leads: id === leader, rows };
}

function parseValues(body: Json | undefined): Properties | undefined {
  return isObject(body) ? propertiesOf(body) : undefined;
}

function parseStatus(body: Json | undefined): NodeStatus[] | undefined {
  if (!Array.isArray(body)) return undefined;
  const rows: NodeStatus[] = [];
  for (const row of body) {
    if (!isObject(row) || typeof row.node_id !== 'number' || typeof row.config_version !== 'number') {
      return undefined;
    }
    const invalid = [...stringsIn(row.invalid), ...stringsIn(row.unknown)];
    rows.push({ id: row.node_id, version: row.config_version, restart: row.restart === true, invalid });
  }
  return rows;
}
