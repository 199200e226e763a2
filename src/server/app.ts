import Fastify from 'fastify';
import type { FastifyError, FastifyInstance, FastifyServerOptions } from 'fastify';
import { JsonError, MAX_BYTES, parseJson, stringifyJson } from '../data/json.ts';
import { hookPath, HOOKS } from '../engine/controller.ts';
import type { Engine } from '../engine/engine.ts';
import type { Log } from '../engine/io.ts';
import type { ServedKind } from '../sdk/provider.ts';
import type { Authorize, KeyPair } from './credentials.ts';
import type { Metrics } from './metrics.ts';
import { handleHook, MalformedRequest } from './wire.ts';

interface Probes {
  metrics: Metrics;
  /** No upstream affects it: one broker's outage must not take the service from the others. */
  isReady(): boolean;
}

interface AppOptions extends Probes {
  engine: Engine;
  kinds: readonly ServedKind[];
  log: Log;
  authorize?: Authorize;
  tls?: KeyPair;
}

const SERVER_OPTIONS: FastifyServerOptions = {
  bodyLimit: MAX_BYTES,
  requestTimeout: 30_000,
  // Longer than Go's 90 s, so that it is the client that closes an idle connection.
  keepAliveTimeout: 120_000,
  // A call that is already on its way while we stop is better answered than retried.
  return503OnClosing: false,
};

// Over HTTP/1.1, Metacontroller opens a connection for about every third call. Over HTTP/2, it leaves a
// connection to a silent replica only when each of its streams is taken by a call that has timed out. So a
// connection has few streams, and those that a burst of calls has opened do not outlast it.
const STREAMS = 2;
const IDLE_SESSION = 1000;

export function createApp(options: AppOptions): FastifyInstance {
  const { engine, kinds, log, metrics, authorize, tls } = options;
  const secure = tls && {
    http2: true,
    http2SessionTimeout: IDLE_SESSION,
    https: { ...tls, allowHTTP1: true, settings: { maxConcurrentStreams: STREAMS } },
  };
  const app: FastifyInstance = Fastify({ ...SERVER_OPTIONS, ...secure } as FastifyServerOptions);
  addProbes(app, options);

  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, async (_: unknown, body: Buffer) =>
    parseJson(body.toString()),
  );
  app.setNotFoundHandler((_, reply) =>
    reply.code(404).send({ error: 'No such route; is its provider in --providers?' }),
  );
  app.setErrorHandler((error: FastifyError, request, reply) => {
    const [status, message] = explain(error);
    const details = { route: request.routeOptions.url, status };
    // Only where it happened: the error's own words were never redacted.
    if (status >= 500) log.error({ ...details, stack: error.stack?.match(/^ +at .*/gm) }, message);
    else log.warn(details, message);
    return reply.code(status).send({ error: message });
  });
  if (authorize) {
    // Before the body is read, so that a stranger costs no memory.
    app.addHook('onRequest', (request, _, done) => {
      const isOpen = request.method !== 'POST' && !request.is404;
      done(isOpen || authorize(request.headers.authorization) ? undefined : new Unauthorized());
    });
  }

  for (const kind of kinds) {
    for (const hook of HOOKS) {
      app.post(hookPath(kind, hook), async (request, reply) => {
        const started = performance.now();
        const response = await handleHook(engine, kind, hook, request.body, (object, resyncAfter) =>
          metrics.noteAudit(kind, object, resyncAfter),
        );
        metrics.countHook(kind, hook, (performance.now() - started) / 1000);
        return reply.type('application/json').send(stringifyJson(response));
      });
    }
  }
  return app;
}

/** For a plain port that the kubelet and Prometheus can reach without reaching the hooks. */
export function createProbeApp(probes: Probes): FastifyInstance {
  const app = Fastify({ return503OnClosing: false });
  addProbes(app, probes);
  return app;
}

function addProbes(app: FastifyInstance, probes: Probes): void {
  const { registry } = probes.metrics;
  app.get('/healthz', (_, reply) => reply.send('ok\n'));
  app.get('/readyz', (_, reply) =>
    probes.isReady() ? reply.send('ok\n') : reply.code(503).send('stopping\n'),
  );
  app.get('/metrics', async (_, reply) => reply.type(registry.contentType).send(await registry.metrics()));
}

class Unauthorized extends Error {}

function explain(error: FastifyError): [status: number, message: string] {
  const { code, name, message, statusCode = 500 } = error;
  if (code === 'FST_ERR_CTP_BODY_TOO_LARGE') return [413, 'The body is over the limit of 32 MiB'];
  if (code === 'FST_ERR_CTP_INVALID_MEDIA_TYPE') return [415, 'The content type must be application/json'];
  if (error instanceof MalformedRequest) return [400, message];
  if (error instanceof JsonError) return [400, `The body ${message}`];
  if (error instanceof Unauthorized) return [401, 'The bearer token is missing or wrong'];
  return statusCode < 500 ? [statusCode, message] : [500, `Internal error (${name})`];
}
