import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';

/**
 * Stands in for a Service: each request goes to the next of `ports()`. By request and not by connection,
 * so that consecutive calls for one object are sure to meet different replicas.
 */
export async function startRoundRobin(ports, { port: ownPort = 0, tls } = {}) {
  const protocol = tls ? https : http;
  let turn = 0;
  const agent = new protocol.Agent({ keepAlive: true, ca: tls?.ca });

  async function forward(request, response) {
    const body = await buffer(request);
    const candidates = ports();
    if (candidates.length === 0) throw new Error('No replica is running');
    const port = candidates[turn++ % candidates.length];
    const { method, url: path, headers } = request;
    const onward = protocol.request({ host: '127.0.0.1', port, method, path, headers, agent });
    const [reply] = await once(onward.on('error', () => response.destroy()).end(body), 'response');
    response.writeHead(reply.statusCode, reply.headers).end(await buffer(reply));
  }

  const server = protocol.createServer({ cert: tls?.cert, key: tls?.key }, (request, response) => {
    forward(request, response).catch(() => response.destroy());
  });
  await once(server.listen(ownPort, '127.0.0.1'), 'listening');
  return {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`,
    close() {
      server.close();
      server.closeAllConnections();
      agent.destroy();
    },
  };
}
