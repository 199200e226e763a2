import type { Static, TSchema } from 'typebox';
import Value from 'typebox/value';
import { isObject, type JsonObject } from '../../data/json.ts';
import type { Io } from './behaviour.ts';
import type { SimulatedCluster } from './cluster.ts';

export interface Account {
  username: string;
  apiKey: string;
  readOnlyKey?: string;
  /** Every cluster it ever had. */
  clusters: SimulatedCluster[];
  /** Every member that its collections ever had. */
  members: Member[];
}

/** A peering, a mirror, a certificate or the like. */
export interface Member {
  /** The name of its schema in the vendor's document. */
  schema: string;
  id: string;
  /** As it was asked for. Change it to play a change made elsewhere: it wins over what is filled in. */
  body: JsonObject;
  createdAt: number;
  deletedAt?: number;
}

export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export type Answer = [status: number, body?: unknown];

/** The key is a method and a path, in which `*` stands for one segment, and `(a|b)` for one of those. */
export type Routes = Record<string, (call: Call, ...segments: string[]) => Answer>;

/** One authenticated request, with the checks that routes share. */
export class Call {
  readonly io: Io;
  readonly account: Account;
  readonly query: URLSearchParams;
  readonly #text: string;

  constructor(io: Io, account: Account, query: URLSearchParams, text: string) {
    this.io = io;
    this.account = account;
    this.query = query;
    this.#text = text;
  }

  body<T extends TSchema>(schema: T): Static<T> {
    let body: unknown;
    try {
      // A null member is an absent one: Go clients send them for empty lists.
      body = JSON.parse(this.#text, (_, value: unknown) =>
        isObject(value)
          ? Object.fromEntries(Object.entries(value).filter(([, each]) => each !== null))
          : value,
      );
    } catch {
      throw this.badInput('The body is not JSON');
    }
    const [error] = Value.Errors(schema, body);
    if (error) throw this.badInput(`${error.instancePath || 'The body'} ${error.message}`);
    return body as Static<T>;
  }

  badInput(message: string): Refusal {
    return new Refusal(this.io.behaviour.badInputStatus, message);
  }

  cluster(id: string, application?: string): SimulatedCluster {
    const cluster = this.account.clusters.find((each) => each.id === id);
    if (!cluster || cluster.forgotten || (application && cluster.app !== application.replace('_', '-'))) {
      throw new Refusal(404, 'Cluster not found');
    }
    cluster.settle();
    return cluster;
  }

  /** What lives inside a cluster can be reached only while it runs. */
  runningCluster(id: string, application?: string): SimulatedCluster {
    const cluster = this.cluster(id, application);
    if (cluster.state === 'DELETED') throw new Refusal(404, 'Cluster not found');
    if (cluster.state !== 'RUNNING')
      throw new Refusal(this.io.behaviour.busyStatus, 'The cluster is not running');
    return cluster;
  }

  /** The id of a topic, a user or an ACL is its cluster's, an underscore, and its name. */
  inCluster(id: string, application = 'kafka'): [SimulatedCluster, string] {
    const [clusterId = '', ...name] = id.split('_');
    return [this.runningCluster(clusterId, application), name.join('_')];
  }

  /** For a route whose document defines no 404. */
  notFound(name: string): Answer {
    if (this.io.behaviour.notFoundHasBody) throw new Refusal(404, `${name} not found`);
    return [404];
  }
}

export function found<T>(thing: T | undefined, name: string): T {
  if (thing === undefined) throw new Refusal(404, `${name} not found`);
  return thing;
}
