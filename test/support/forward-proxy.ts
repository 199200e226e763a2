import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { pipeline } from 'node:stream';
import { onTestFinished } from 'vitest';

/** Go's clients never proxy loopback. They do proxy this, which is the same machine if one goes directly. */
export const offLoopback = (url) => url.replace('127.0.0.1', '0.0.0.0');

/**
 * An HTTP proxy for one test. Whatever host it is asked for, it connects to that port on loopback.
 * `asked` has each request's method and target. `login` is the `user:password` that it requires.
 */
export async function startForwardProxy({ login = '', tls = null, refuseWith = 0 } = {}) {
  const asked = [];
  const refusalOf = ({ method, url, headers }) => {
    asked.push(`${method} ${url}`);
    return login && headers['proxy-authorization'] !== `Basic ${btoa(login)}` ? 407 : refuseWith;
  };
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on('request', (request, response) => {
    const refusal = refusalOf(request);
    if (refusal) return void response.writeHead(refusal).end();
    const { origin, port } = new URL(request.url);
    const { 'proxy-authorization': _, ...headers } = request.headers;
    const path = request.url.slice(origin.length);
    const onward = http.request({ host: '127.0.0.1', port, path, method: request.method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  });
  server.on('connect', (request, client) => {
    const refusal = refusalOf(request);
    client.write(`HTTP/1.1 ${refusal || 200} \r\n\r\n`);
    if (refusal) client.end();
    else splice(client, Number(request.url.split(':').at(-1)));
  });
  return { asked, url: `${tls ? 'https' : 'http'}://127.0.0.1:${await listen(server)}` };
}

/** The same for SOCKS 5 (RFC 1928), without a login and for names only. */
export async function startSocksProxy() {
  const asked = [];
  const server = net.createServer((client) =>
    client.once('data', () => {
      client.write(Buffer.from([5, 0]));
      client.once('data', (request) => {
        const port = request.readUInt16BE(request.length - 2);
        asked.push(`${request.subarray(5, -2).toString()}:${port}`);
        client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
        splice(client, port);
      });
    }),
  );
  return { asked, url: `socks5://127.0.0.1:${await listen(server)}` };
}

/** A port that leads each new connection to `relay.to`, as a name does whose owner can change it. */
export async function startRelay(to) {
  const relay = { to, port: await listen(net.createServer((client) => splice(client, relay.to))) };
  return relay;
}

const splice = (client, port) => pipeline(client, net.connect(port, '127.0.0.1'), client, () => {});

async function listen(server) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}
