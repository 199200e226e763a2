import { describe, expect, it } from 'vitest';
import { parseJson } from '../../../src/data/json.ts';
import { SimulatedBroker } from '../../../src/sandbox/rabbitmq/broker.ts';
import { TAKE_ALL } from '../../providers/rabbitmq/manifests.ts';
import { failingNodeContract, noCollectorContract, versionContract } from './cluster-contract.ts';

function simulate(size, settings = {}) {
  let clock = 0;
  const broker = Object.assign(new SimulatedBroker({ now: () => clock }), settings);
  broker.nodes.growTo(size);
  const apiAs = (username, password) => (method, path) => {
    const headers = { authorization: `Basic ${btoa(`${username}:${password}`)}` };
    const { status, body } = broker.handle({ method, path: `/api/${path}`, headers, body: '' });
    return { status, body: body && parseJson(body) };
  };
  return {
    broker,
    nodes: broker.nodes.all.map(({ name }, at) => ({
      name,
      api: (method, path, body) => broker.api(method, path, body, at + 1),
      apiAs,
    })),
    kill: (number) => broker.nodes.kill(number),
    cutOff: (number) => broker.nodes.cutOff(number),
    heal: () => broker.nodes.heal(),
    stopVhost: (name) => broker.stopVhost(name),
    consume(vhost, name) {
      const { body } = broker.api('POST', `queues/${vhost}/${name}/get`, TAKE_ALL);
      broker.attach(vhost, name, { consumers: 1, unacknowledged: body.length });
    },
    eventually: (check) => {
      clock += 10_000;
      return check();
    },
  };
}

describe('three simulated nodes', () => {
  const cluster = simulate(3);
  failingNodeContract(() => cluster);
});

describe('two simulated nodes without the metrics collector', () => {
  const cluster = simulate(2, { hasCollector: false });
  noCollectorContract(() => cluster);
});

describe.each(['3.13.7', '4.1.3', '4.2.5'])('a simulated %s', (version) => {
  const cluster = simulate(1, { version });
  versionContract(version, () => cluster);
});

// No test can meet these on a real broker: the moment is too short, or the version is not to be had.
describe('the simulated broker', () => {
  it('lists no queue with totals as it starts, and then all of them', () => {
    const { broker } = simulate(1);
    const read = (path) => broker.api('GET', path).body;
    const totals = 'queues/%2F?disable_stats=true&enable_queue_totals=true';
    broker.api('PUT', 'queues/%2F/q', { durable: true });
    broker.nodes.start(1);
    expect(read('vhosts/%2F').cluster_state).toEqual([]);
    expect(read('queues/%2F?disable_stats=true')).toMatchObject([{ state: 'down' }]);
    expect(read(totals)).toEqual([]);
    expect(read(totals)).toMatchObject([{ state: 'running', messages: 0 }]);
  });

  it('has a node that is connected again see its peers before it knows what they did', () => {
    const { broker, eventually } = simulate(3);
    const ask = (method, path) => broker.api(method, path, {}, 3);
    broker.nodes.cutOff(3);
    broker.api('PUT', 'vhosts/newer', {});
    broker.nodes.reconnect(3);
    expect(ask('GET', 'nodes').body.map(({ running }) => running)).toEqual([true, true, true]);
    expect([ask('GET', 'vhosts/newer').status, ask('DELETE', 'vhosts/newer').status]).toEqual([404, 404]);
    eventually(() => expect(ask('GET', 'vhosts/newer').status).toBe(200));
  });

  it('refuses a vhost with a 404 of its own from 4.2.9 on', () => {
    const { broker, nodes } = simulate(1, { version: '4.2.10' });
    broker.api('PUT', 'users/tenant', { tags: 'policymaker', password: 'p' });
    expect(nodes[0].apiAs('tenant', 'p')('GET', 'queues/%2F/q')).toEqual({
      status: 404,
      body: { error: 'not_found', reason: 'Not Found' },
    });
  });

  it('leaves a client waiting for a write through a node that is cut off', () => {
    const { broker, nodes } = simulate(3);
    broker.nodes.cutOff(1);
    expect(() => nodes[0].apiAs('guest', 'guest')('PUT', 'vhosts/v')).toThrow('did not answer in time');
  });
});
