import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Passes each request, unchanged, to the next of `ports()`. By request and not by connection, so that
 * consecutive calls for one object are sure to meet different replicas. Each request is kept for `delay` first.
 */
export async function startProxy(
  ports,
  { port: ownPort = 0, tls, delay = 0, onRequest = (_request) => {} } = {},
) {
  const protocol = tls ? https : http;
  let turn = 0;
  // RabbitMQ closes an idle connection after 5 s, and a request sent at that moment would be lost.
  const agent = new protocol.Agent({ keepAlive: true, timeout: 2000, ca: tls?.ca });

  async function forward(request, response) {
    const body = await buffer(request);
    onRequest(request);
    if (delay > 0) await sleep(delay);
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

/** Accepts every request and answers none. */
export async function startSilentServer() {
  let requests = 0;
  const server = http.createServer(() => requests++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests: () => requests,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
