import { PROVIDERS } from '../../src/providers/index.ts';
import { readyForCharts, webChart } from '../../src/sandbox/armada/setup.ts';
import { InstaclustrSimulator, SANDBOX_ACCOUNT } from '../../src/sandbox/instaclustr/simulator.ts';
import { SimulatedBroker } from '../../src/sandbox/rabbitmq/broker.ts';
import { RedpandaSimulator } from '../../src/sandbox/redpanda/cluster.ts';

export const MINUTE = 60_000;
export const BROKER = 'http://rabbitmq.messaging.svc:15672';
export const adminUrl = (host) => `http://${host}:9644`;
export const OPERATED = 'payments-0.payments.default.svc.cluster.local.';
const VENDOR = 'https://instaclustr.test';

/**
 * Each provider with blank upstreams. The settings are those that a release was recorded with, so one that has
 * to be added here is an upgrade step for the changelog.
 */
const SITES = {
  rabbitmq(makeBed, now) {
    const broker = new SimulatedBroker({ now });
    return { bed: makeBed({ upstreams: { [BROKER]: broker } }), broker, login: 'guest:guest' };
  },

  instaclustr(makeBed, now) {
    const { username, apiKey } = SANDBOX_ACCOUNT;
    // As the simulator answered when the first release was recorded.
    const behaviour = { topicConfigsShown: 'all' };
    const vendor = new InstaclustrSimulator({
      now,
      operationTime: MINUTE,
      requestsPerSecond: Infinity,
      behaviour,
    });
    const bed = makeBed({
      upstreams: { [VENDOR]: vendor },
      settings: {
        'instaclustr-url': VENDOR,
        'instaclustr-rate': '100',
        kubevirt: true,
        'instaclustr-namespaces': 'default',
      },
      env: { HAWSER_INSTACLUSTR_USERNAME: username, HAWSER_INSTACLUSTR_API_KEY: apiKey },
    });
    const chosen = () =>
      vendor.everCreated().map(({ id, dataCentreId, defaultUserPassword, nodes, firewallRules }) => ({
        id,
        dataCentreId,
        defaultUserPassword,
        nodes: nodes.map((node) => ({ id: node.id })),
        firewallRules: firewallRules.map((rule) => ({ id: rule.id })),
      }));
    return { bed, vendor, login: `${username}:${apiKey}`, chosen, choosers: () => vendor.everCreated() };
  },

  redpanda(makeBed, now) {
    const simulate = (host) => new RedpandaSimulator({ now, hosts: [host], values: { cluster_id: host } });
    const hosts = [OPERATED, 'corrected', 'reported', 'blocked'];
    const clusters = Object.fromEntries(hosts.map((host) => [host, simulate(host)]));
    const upstreams = Object.fromEntries(hosts.map((host) => [adminUrl(host), clusters[host]]));
    return {
      bed: makeBed({ upstreams, settings: { 'redpanda-hosts': 'corrected,reported,blocked' } }),
      clusters,
    };
  },

  armada(makeBed) {
    const bed = readyForCharts(makeBed({}));
    const { helm } = bed;
    helm.charts.set('/charts', webChart());
    return { bed, helm };
  },
};

/** @param open makes the bed: `openBed`, except where no test is running. */
export function openSite(name, clock, open) {
  const providers = PROVIDERS.filter((provider) => provider.name === name);
  const site = SITES[name]((options) => open({ providers, clock, ...options }), clock.now);
  return {
    ...site,
    /** A write by someone other than the Hawser under test. */
    async send({ origin, method, path, body = '' }) {
      const headers = {
        host: new URL(origin).host,
        'content-type': 'application/json',
        authorization: site.login && `Basic ${btoa(site.login)}`,
      };
      const reply = await site.bed.upstreams[origin].handle({ method, path, headers, body });
      if (reply.status >= 300) throw new Error(`${method} ${path}: ${reply.status} ${reply.body}`);
    },
  };
}
