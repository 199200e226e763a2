import type { EventEmitter } from 'node:events';
import type { ServerHttp2Session } from 'node:http2';
import type { Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';

/** Metacontroller has given up on a call by then. */
const CALL_TIMEOUT = 10_000;

/** Returns what closes the server so that no call fails, and so that no caller can keep it open. */
export function graceful(app: FastifyInstance): () => Promise<void> {
  const sockets = whileOpen<Socket>(app.server, 'connection');
  const sessions = whileOpen<ServerHttp2Session>(app.server, 'session');

  return async function close(): Promise<void> {
    // Again and again, for those that are now in a handshake or, over HTTP/1.1, in a call.
    const sweep = setInterval(() => {
      sessions.forEach((session) => session.close());
      app.server.closeIdleConnections?.();
    }, 50);
    // Neither ends a connection whose caller died in the middle of a call.
    const cutOff = setTimeout(() => sockets.forEach((socket) => socket.destroy()), CALL_TIMEOUT);
    await app.close().finally(() => {
      clearInterval(sweep);
      clearTimeout(cutOff);
    });
  };
}

function whileOpen<T extends EventEmitter>(server: EventEmitter, event: string): ReadonlySet<T> {
  const open = new Set<T>();
  server.on(event, (item: T) => open.add(item.once('close', () => open.delete(item))));
  return open;
}
