import { once } from 'node:events';
import http2 from 'node:http2';
import { connect } from 'node:net';
import Fastify from 'fastify';
import { describe, expect, it } from 'vitest';
import { graceful } from '../../src/server/graceful.ts';

describe.concurrent('a server that stops', () => {
  it('sends an HTTP/2 caller away, and answers the call that is under way', async () => {
    const app = Fastify({ http2: true }).get('/', async () => {
      void close();
      await once(session, 'goaway');
      return 'ok';
    });
    const close = graceful(app);
    const session = http2.connect(await app.listen({ host: '127.0.0.1', port: 0 }));
    const closed = once(app.server, 'close');
    expect((await session.request({ ':path': '/' }).toArray()).join('')).toBe('ok');
    await closed;
  });

  it('is not kept open by a caller that went silent in the middle of a call', async () => {
    const app = Fastify();
    const close = graceful(app);
    await app.listen({ host: '127.0.0.1', port: 0 });
    const socket = connect(app.server.address().port, '127.0.0.1').on('error', () => {});
    await once(app.server, 'connection');
    socket.resume().write('GET / HTTP/1.1\r\n');
    await Promise.all([close(), once(socket, 'close')]);
    expect(socket.destroyed).toBe(true);
  });
});
