import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { stringifyJson } from '../data/json.ts';
import type { Login } from '../sdk/requests.ts';

export interface SimulatedRequest {
  method: string;
  /** As on the wire: still percent-encoded, with its query. */
  path: string;
  /** Names in lower case; `host` is always there. */
  headers: Record<string, string | undefined>;
  body: string;
}

export interface SimulatedReply {
  status: number;
  headers?: Record<string, string>;
  body?: string;
}

/** An upstream with state. Tests call it in memory; `serveSimulator` puts it on a port. */
export interface Simulator {
  /** Throwing breaks the connection, as a crash or a lost reply would. */
  handle(request: SimulatedRequest): SimulatedReply | Promise<SimulatedReply>;
}

export interface Served {
  url: string;
  port: number;
  close(): Promise<void>;
}

export function jsonReply(status: number, body: unknown): SimulatedReply {
  return { status, headers: { 'content-type': 'application/json' }, body: stringifyJson(body) };
}

export function basicCredentials(request: SimulatedRequest): Login | undefined {
  const encoded = /^Basic (.+)$/i.exec(request.headers.authorization ?? '')?.[1];
  const pair = Buffer.from(encoded ?? '', 'base64').toString();
  const colon = pair.indexOf(':');
  return colon === -1 ? undefined : { username: pair.slice(0, colon), password: pair.slice(colon + 1) };
}

export async function serveSimulator(
  simulator: Simulator,
  { port = 0, tls }: { port?: number; tls?: https.ServerOptions } = {},
): Promise<Served> {
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on('request', (request: http.IncomingMessage, response: http.ServerResponse) => {
    answer(simulator, request, response).catch(() => response.destroy());
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const bound = (server.address() as AddressInfo).port;
  return {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${bound}`,
    port: bound,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
    },
  };
}

async function answer(
  simulator: Simulator,
  request: http.IncomingMessage,
  response: http.ServerResponse,
): Promise<void> {
  const reply = await simulator.handle({
    method: request.method ?? 'GET',
    path: request.url ?? '/',
    headers: Object.fromEntries(
      Object.entries(request.headers).map(([name, value]) => [name, String(value)]),
    ),
    body: await text(request),
  });
  response.writeHead(reply.status, reply.headers).end(reply.body);
}
