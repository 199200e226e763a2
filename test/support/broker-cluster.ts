import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BROKER_NEEDS, createNode, startErlang } from './broker.ts';
import { eventually } from './eventually.ts';

/** For `describe.skipIf(lacks(...BROKER_CLUSTER_NEEDS))`. */
export const BROKER_CLUSTER_NEEDS = [...BROKER_NEEDS, 'erl'];

/** For `settings`: a broker that keeps no statistics. */
export const WITHOUT_COLLECTOR = { 'management_agent.disable_metrics_collector': true };

/**
 * `size` real RabbitMQ nodes on loopback, with the options of `startBroker`. Each of `nodes` is like
 * such a broker, and can be killed, shut down and started again.
 */
export async function startBrokerCluster({ size = 3, programs = '', settings = {}, ...options } = {}) {
  const erlang = await startErlang(programs);
  const names = Array.from({ length: size }, (_, at) => `rabbit${at + 1}@localhost`);
  const formation = {
    'cluster_formation.peer_discovery_backend': 'classic_config',
    ...Object.fromEntries(names.map((name, at) => [`cluster_formation.classic_config.nodes.${at}`, name])),
  };
  const nodes = await Promise.all(
    names.map((name) => createNode(name, erlang, { ...options, settings: { ...formation, ...settings } })),
  );
  const stop = () => Promise.all([...nodes.map((node) => node.dispose()), erlang.stop()]);
  const peersOf = (node) => `[${names.filter((name) => name !== node.name).join()}]`;

  const untilWhole = () =>
    eventually(async () => {
      for (const node of nodes) {
        const seen = await node.evaluate('length(rabbit_nodes:list_running())');
        if (Number(seen) !== size) throw new Error(`${node.name} sees ${seen} of ${size} nodes`);
      }
    });

  /** Starts the nodes that are down, ends every cut, and waits until each node sees all others. */
  async function heal() {
    for (const node of nodes.filter((each) => each.running())) {
      await node.evaluate(
        `[{erlang:set_cookie(Peer, erlang:get_cookie()), net_adm:ping(Peer)} || Peer <- ${peersOf(node)}]`,
      );
    }
    await Promise.all(nodes.filter((node) => !node.running()).map((node) => node.start()));
    await untilWhole();
  }

  await heal().catch(async (error) => {
    await stop();
    throw error;
  });
  return {
    nodes,
    /** Parts a node from its peers, by a cookie that they do not share. Its clients still reach it. */
    cutOff: (node) =>
      node.evaluate(
        `[{erlang:set_cookie(Peer, cut_off), erlang:disconnect_node(Peer)} || Peer <- ${peersOf(node)}]`,
      ),
    heal,
    stop,
  };
}

/**
 * Restarts a node with a file where each vhost's message store belongs, so that these fail to start
 * there. Gives the function that puts the stores back and starts them.
 */
export async function breakVhosts(node, ...vhosts) {
  await node.shutDown();
  const root = join(node.dataFolder, 'msg_stores/vhosts');
  const stores = readdirSync(root)
    .filter((id) => vhosts.includes(readFileSync(join(root, id, '.vhost'), 'utf8')))
    .map((id) => join(root, id, 'msg_store_persistent'));
  for (const store of stores) {
    renameSync(store, `${store}.aside`);
    writeFileSync(store, '');
  }
  await node.start();
  return async () => {
    for (const store of stores) {
      rmSync(store);
      renameSync(`${store}.aside`, store);
    }
    for (const vhost of vhosts) {
      const { status } = await node.api('POST', `vhosts/${encodeURIComponent(vhost)}/start/${node.name}`);
      if (status !== 204) throw new Error(`Starting the vhost ${vhost} was answered with ${status}`);
    }
  };
}

/**
 * Consumes from a queue and never acknowledges, through the AMQP client that every broker carries.
 * Gives the function that disconnects, which puts the messages back.
 */
export async function consume(node, vhost, queue) {
  const consumer = `'consumer of ${vhost} ${queue}'`;
  const andWait = 'receive done -> ok after 60000 -> error(timeout) end';
  await node.evaluate(`Caller = self(),
    register(${consumer}, spawn(fun() ->
      {ok, Address} = amqp_uri:parse("${node.amqpUri(vhost)}"),
      {ok, Connection} = amqp_connection:start(Address),
      {ok, Channel} = amqp_connection:open_channel(Connection),
      amqp_channel:call(Channel, {'basic.consume', 0, <<"${queue}">>, <<>>, false, false, false, false, []}),
      Caller ! done,
      receive {stop, Stopper} -> amqp_connection:close(Connection), Stopper ! done end
    end)),
    ${andWait}`);
  return () => node.evaluate(`${consumer} ! {stop, self()}, ${andWait}`);
}
