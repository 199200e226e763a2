import { once } from 'node:events';
import { createServer } from 'node:http';

/** Accepts every request and answers none. */
export async function startSilentServer() {
  let requests = 0;
  const server = createServer(() => requests++);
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
