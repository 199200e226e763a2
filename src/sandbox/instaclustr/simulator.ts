import {
  basicCredentials,
  jsonReply,
  type SimulatedReply,
  type SimulatedRequest,
  type Simulator,
} from '../simulator.ts';
import { backupRoutes } from './backup-routes.ts';
import { LIKELY, type Behaviour, type Io } from './behaviour.ts';
import { Call, Refusal, type Account, type Answer, type Member } from './call.ts';
import type { SimulatedCluster } from './cluster.ts';
import { clusterRoutes } from './cluster-routes.ts';
import { collectionRoutes } from './collection-routes.ts';
import { firewallRoutes } from './firewall-routes.ts';
import { kafkaRoutes } from './kafka-routes.ts';
import { userRoutes } from './user-routes.ts';
import { postgresqlRoutes } from './postgresql-routes.ts';
import { topicRoutes } from './topic-routes.ts';

export const SANDBOX_ACCOUNT = { username: 'sandbox', apiKey: 'sandbox-api-key' };

interface InstaclustrOptions {
  now?: () => number;
  operationTime?: number;
  behaviour?: Partial<Behaviour>;
  /** For each account, over a sliding second. */
  requestsPerSecond?: number;
}

const ROUTES = Object.entries({
  ...clusterRoutes,
  ...backupRoutes,
  ...postgresqlRoutes,
  ...kafkaRoutes,
  ...topicRoutes,
  ...userRoutes,
  ...firewallRoutes,
  ...collectionRoutes,
}).map(([route, answer]) => {
  const full = route.replace(/ (?!\/provisioning)/, ' /cluster-management/v2');
  return { pattern: new RegExp(`^${full.replaceAll('*', '([^/]+)')}/?$`), answer };
});

/** The part of Instaclustr's API that Hawser uses. */
export class InstaclustrSimulator implements Simulator, Io {
  readonly now: () => number;
  readonly behaviour: Behaviour;
  operationTime: number;
  requestsPerSecond: number;
  readonly #accounts = new Map<string, Account & { recent: number[] }>();

  constructor(options: InstaclustrOptions = {}) {
    this.now = options.now ?? Date.now;
    this.behaviour = { ...LIKELY, ...options.behaviour };
    this.operationTime = options.operationTime ?? 15 * 60_000;
    this.requestsPerSecond = options.requestsPerSecond ?? 35;
    this.addAccount(SANDBOX_ACCOUNT);
  }

  addAccount(credentials: Omit<Account, 'clusters' | 'members'>): void {
    this.#accounts.set(credentials.username, { ...credentials, clusters: [], members: [], recent: [] });
  }

  /** Every cluster that was ever created, and so billed. */
  everCreated(username = SANDBOX_ACCOUNT.username): SimulatedCluster[] {
    const clusters = this.#accounts.get(username)?.clusters ?? [];
    for (const cluster of clusters) cluster.settle();
    return [...clusters];
  }

  clusters(username?: string): SimulatedCluster[] {
    return this.everCreated(username).filter(({ state }) => state !== 'DELETED');
  }

  /** Every member that the account's collections ever had. */
  members(username = SANDBOX_ACCOUNT.username): Member[] {
    return this.#accounts.get(username)?.members ?? [];
  }

  handle(request: SimulatedRequest): SimulatedReply {
    try {
      const [status, body] = this.#route(request);
      return body === undefined ? { status } : jsonReply(status, body);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const { status, message } = error;
      const isV1 = request.path.startsWith('/provisioning');
      return jsonReply(status, isV1 ? { status, message } : { errors: [{ name: 'Error', message }] });
    }
  }

  #route(request: SimulatedRequest): Answer {
    const account = this.#admit(request);
    const [path, query] = request.path.split('?');
    for (const { pattern, answer } of ROUTES) {
      const segments = pattern.exec(`${request.method} ${path}`)?.slice(1);
      if (!segments) continue;
      if (request.body && !request.headers['content-type']?.startsWith('application/json')) {
        throw new Refusal(415, 'Unsupported media type');
      }
      const call = new Call(this, account, new URLSearchParams(query), request.body);
      return answer(call, ...segments.map(decodeURIComponent));
    }
    throw new Refusal(404, 'No such endpoint');
  }

  #admit(request: SimulatedRequest): Account {
    const { username = '', password = '' } = basicCredentials(request) ?? {};
    const account = this.#accounts.get(username);
    if (!account || ![account.apiKey, account.readOnlyKey].includes(password)) {
      throw new Refusal(this.behaviour.badCredentialsStatus, 'Bad credentials');
    }
    if (password !== account.apiKey && request.method !== 'GET')
      throw new Refusal(403, 'The key is read-only');
    const now = this.now();
    account.recent = account.recent.filter((time) => now - time < 1000);
    if (account.recent.length >= this.requestsPerSecond) throw new Refusal(429, 'Rate Limit Exceeded');
    account.recent.push(now);
    return account;
  }
}
