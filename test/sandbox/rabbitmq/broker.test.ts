import { beforeEach, describe, expect, it } from 'vitest';
import { parseJson, stringifyJson } from '../../../src/data/json.ts';
import { SimulatedBroker } from '../../../src/sandbox/rabbitmq/broker.ts';
import { brokerContract } from './contract.ts';
import { shovelContract } from './shovel-contract.ts';

let clock, simulator;

const apiAs = (username, password) => (method, path, body, headers) => {
  const reply = simulator.handle({
    method,
    path: `/api/${path}`,
    headers: { host: 'broker', authorization: `Basic ${btoa(`${username}:${password}`)}`, ...headers },
    body: body === undefined ? '' : stringifyJson(body),
  });
  return { status: reply.status, body: reply.body && parseJson(reply.body) };
};
const api = apiAs('guest', 'guest');

describe('the simulated broker', () => {
  beforeEach(() => {
    clock = 0;
    simulator = new SimulatedBroker({ now: () => clock });
  });

  describe('keeps the contract', () => {
    const broker = () => ({
      api,
      apiAs,
      amqpUri: (vhost, login = 'guest:guest') => `amqp://${login}@broker/${encodeURIComponent(vhost)}`,
      eventually(check) {
        clock += 10_000;
        return check();
      },
    });
    brokerContract(broker);
    shovelContract(broker);
  });

  it('has no counters at first, and then ones that trail the truth', () => {
    const counters = () => api('GET', 'queues/%2F/q?columns=messages,consumers').body;
    api('PUT', 'queues/%2F/q', {});
    expect(counters()).toEqual([]);
    clock += 5000;
    simulator.attach('/', 'q', { consumers: 1, unacknowledged: 2 });
    expect(counters()).toEqual({ messages: 0, consumers: 0 });
    clock += 5000;
    expect(counters()).toEqual({ messages: 2, consumers: 1 });
  });

  it('overlooks unacknowledged messages under if-empty, but not consumers under if-unused', () => {
    api('PUT', 'queues/%2F/q', {});
    simulator.attach('/', 'q', { consumers: 1, unacknowledged: 2 });
    expect(api('DELETE', 'queues/%2F/q?if-unused=true').status).toBe(400);
    expect(api('DELETE', 'queues/%2F/q?if-empty=true').status).toBe(204);
  });

  it('logs the writes of its clients, and not those made by hand', () => {
    api('GET', 'vhosts');
    api('PUT', 'vhosts/a', {});
    simulator.api('PUT', 'vhosts/b', {});
    expect(simulator.writes).toMatchObject([{ method: 'PUT', path: '/api/vhosts/a' }]);
  });
});
