import { appOf } from '../../../src/sandbox/instaclustr/definition.ts';
import { InstaclustrSimulator, SANDBOX_ACCOUNT } from '../../../src/sandbox/instaclustr/simulator.ts';
import { violations } from './openapi.ts';

export const MINUTE = 60_000;

export const accepted = ({ method }) => ({ status: method === 'DELETE' ? 204 : 202, headers: {}, body: '' });

/** The simulator as tests use it: it records each exchange, holds it to the OpenAPI document, and fails on cue. */
export class Vendor extends InstaclustrSimulator {
  calls = [];
  violations = [];
  #interceptors = [];

  constructor(options = {}) {
    super({ requestsPerSecond: Infinity, ...options });
  }

  /**
   * `act(serve, request)` answers in place of the simulator, `times` times, where "METHOD path body" matches.
   * Returns a function that ends it.
   */
  intercept(pattern, act, times = 1) {
    const interceptor = { pattern, act, times };
    this.#interceptors.push(interceptor);
    return () => void (interceptor.times = 0);
  }

  loseReply(pattern) {
    this.intercept(pattern, (serve) => {
      serve();
      throw new Error('The reply was lost');
    });
  }

  /** Accepts the writes, and carries none of them out. */
  ignore(pattern, noted = () => {}) {
    return this.intercept(pattern, (_, request) => (noted(), accepted(request)), Infinity);
  }

  fail(pattern, status, times = Infinity) {
    const body = JSON.stringify({ errors: [{ name: 'Error', message: 'Simulated failure' }] });
    return this.intercept(
      pattern,
      () => ({ status, headers: { 'content-type': 'application/json' }, body }),
      times,
    );
  }

  handle(request) {
    const line = `${request.method} ${request.path} ${request.body}`;
    this.calls.push({ ...request, line });
    const serve = () => {
      const reply = super.handle(request);
      this.violations.push(...violations(request, reply));
      return reply;
    };
    const interceptor = this.#interceptors.find(({ pattern, times }) => times > 0 && pattern.test(line));
    if (!interceptor) return serve();
    interceptor.times--;
    return interceptor.act(serve, request);
  }

  sent(pattern) {
    return this.calls.filter(({ line }) => pattern.test(line));
  }

  get writes() {
    return this.sent(/^(?!GET)/);
  }

  named(name, username) {
    return this.everCreated(username).filter(({ definition }) => definition.name === name);
  }

  /** A request by someone else, as from the vendor's console. It is not recorded. */
  console(method, path, body, { username, apiKey } = SANDBOX_ACCOUNT) {
    const request = {
      method,
      path: path.startsWith('/provisioning') ? path : `/cluster-management/v2${path}`,
      headers: {
        authorization: `Basic ${btoa(`${username}:${apiKey}`)}`,
        'content-type': 'application/json',
      },
      body: body ? JSON.stringify(body) : '',
    };
    const reply = super.handle(request);
    if (reply.status < 400) this.violations.push(...violations(request, reply));
    return { status: reply.status, body: reply.body && JSON.parse(reply.body) };
  }

  /** A cluster that was there before, already running. */
  existing(body, account) {
    const app = appOf(body);
    const reply = this.console('POST', `/resources/applications/${app}/clusters/v2`, body, account);
    if (reply.status !== 202) throw new Error(JSON.stringify(reply.body));
    const cluster = this.everCreated(account?.username).at(-1);
    cluster.createdAt -= this.operationTime + this.behaviour.listingDelay;
    return cluster;
  }
}

const shared = { slaTier: 'NON_PRODUCTION', pciComplianceMode: false, privateNetworkCluster: false };
const centre = { name: 'main', region: 'US_EAST_1', cloudProvider: 'AWS_VPC', network: '10.0.0.0/16' };

export const kafkaBody = (more = {}, moreCentre = {}) => ({
  ...shared,
  name: 'orders',
  kafkaVersion: '3.9.2',
  defaultReplicationFactor: 3,
  defaultNumberOfPartitions: 3,
  allowDeleteTopics: true,
  autoCreateTopics: false,
  clientToClusterEncryption: true,
  dataCentres: [{ ...centre, nodeSize: 'KFK-DEV-t4g.small-5', numberOfNodes: 3, ...moreCentre }],
  ...more,
});

export const openSearchBody = (more = {}, moreCentre = {}) => ({
  ...shared,
  name: 'search',
  opensearchVersion: '2.19.5',
  clusterManagerNodes: [{ nodeSize: 'SRH-DEV-t4g.small-5', dedicatedManager: false }],
  dataCentres: [{ ...centre, numberOfRacks: 3, ...moreCentre }],
  ...more,
});

export const postgresqlBody = (more = {}) => ({
  ...shared,
  name: 'books',
  postgresqlVersion: '17.5.0',
  synchronousModeStrict: false,
  dataCentres: [
    {
      ...centre,
      nodeSize: 'PGS-DEV-t4g.small-5',
      numberOfNodes: 2,
      clientToClusterEncryption: true,
      intraDataCentreReplication: [{ replicationMode: 'SYNCHRONOUS' }],
    },
  ],
  ...more,
});
