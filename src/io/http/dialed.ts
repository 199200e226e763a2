import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import type { buildConnector } from 'undici';
import Client from 'undici/lib/dispatcher/client.js';
import type { Dialer } from './dialer.ts';
import type { ClientFactory } from './proxy-agent.ts';
import {
  NoAnswer,
  undiciTransport,
  UNRESOLVED,
  type Incoming,
  type Outgoing,
  type Transport,
} from './transport.ts';

const REFUSALS = [401, 403];
const HUNG_UP = 'closed the connection after a request without a login';

/** Sends each request over the dialer's pool or, with `loginRequiredAt`, over a connection of its own. */
export function dialedTransport(dialer: Dialer): Transport {
  const pooled = undiciTransport((...route) => dialer.dispatcher(...route));
  return (request) =>
    (request.loginRequiredAt
      ? whereLoginIsRequired(dialer, request, request.loginRequiredAt)
      : pooled(request)
    ).catch((error: unknown) => suggestNamespace(error, request));
}

/** A bare name is looked up in Hawser's namespace, and not in the object's. */
function suggestNamespace(error: unknown, { origin }: Outgoing): never {
  const { hostname } = new URL(origin);
  if (!(error instanceof NoAnswer) || error.message !== UNRESOLVED || hostname.includes('.')) throw error;
  throw new NoAnswer(`${UNRESOLVED}. Write a Service as ${hostname}.NAMESPACE.svc`, { sent: error.sent });
}

/** A name or an address may lead to another server each time, so only a connection tells who is there. */
async function whereLoginIsRequired(dialer: Dialer, request: Outgoing, path: string): Promise<Incoming> {
  const deadline = performance.now() + request.timeout;
  const connection = new SoleConnection();
  const { dispatcher, end } = dialer.tunnelled(
    connection.client,
    request.tls,
    request.proxy,
    request.addresses,
  );
  const send = undiciTransport(() => dispatcher);
  try {
    const { authorization: _, ...headers } = request.headers;
    const anonymous = { ...request, method: 'GET', path, headers, body: undefined };
    const { status } = await send(anonymous).catch(unsent);
    // A certificate is shown for the whole connection, so a server that requires it has nothing left to refuse.
    const tookCertificate = request.tls?.cert && connection.askedForCertificate;
    if (!REFUSALS.includes(status) && !tookCertificate)
      throw new NoAnswer('did not refuse a request without a login', { sent: false });
    return await send({ ...request, timeout: Math.max(0, deadline - performance.now()) });
  } finally {
    void end('destroy');
  }
}

/** Whatever became of the request without a login, the real one has not left. */
function unsent(error: unknown): never {
  if (!(error instanceof NoAnswer)) throw error;
  throw new NoAnswer(error.message, { sent: false, timedOut: error.timedOut });
}

/** Makes clients that connect once between them, where undici would silently connect again. */
class SoleConnection {
  askedForCertificate = false;
  #isSpent = false;

  readonly client: ClientFactory = (origin, options) => {
    const { connect } = options as { connect: buildConnector.connector };
    return new Client(origin, {
      connect: (target, callback) => {
        if (this.#isSpent) return callback(new NoAnswer(HUNG_UP, { sent: false }), null);
        this.#isSpent = true;
        connect(target, (error, socket) => {
          if (error) return callback(error, null);
          this.askedForCertificate = hasAskedForCertificate(socket);
          callback(null, socket);
        });
      },
    });
  };
}

/** A server names the signature algorithms that it takes only in its CertificateRequest. */
function hasAskedForCertificate(socket: Socket): boolean {
  return socket instanceof TLSSocket && socket.getSharedSigalgs().length > 0;
}
