import type { Server as HttpsServer } from 'node:https';
import { BlockList, isIP } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { Engine } from '../engine/engine.ts';
import type { Log, Io } from '../engine/io.ts';
import type { Meter } from '../io/http/client.ts';
import type { Defaults } from '../sdk/object-options.ts';
import { SettingError, type ServedKind } from '../sdk/provider.ts';
import { createApp, createProbeApp } from './app.ts';
import type { Authorize, KeyPair, Reloading } from './credentials.ts';
import { graceful } from './graceful.ts';
import { Metrics } from './metrics.ts';

const CERTIFICATE_CHECK = 1000;

export interface Address {
  host: string;
  port: number;
}

export interface ServiceOptions {
  kinds: readonly ServedKind[];
  defaults: Defaults;
  log: Log;
  io(meter: Meter): Io;
  listen: Address;
  probeListen?: Address;
  authorize?: Authorize;
  tls?: Reloading<KeyPair>;
}

export interface Service {
  url: string;
  /** Answers the calls under way, and waits for the work that they left behind. */
  stop(): Promise<void>;
}

export async function startService(options: ServiceOptions): Promise<Service> {
  const { kinds, defaults, log, listen, probeListen, authorize, tls } = options;
  if (!authorize && !isLoopback(listen.host)) {
    throw new SettingError(
      `Refusing to listen on ${listen.host} without --token-file: a hook request is a command with Hawser's rights`,
    );
  }
  const metrics = new Metrics(kinds);
  const engine = new Engine({
    io: options.io(metrics.countRequest),
    defaults,
    log,
    countDrift: metrics.countDrift,
  });
  let stopping = false;
  const probes = { metrics, isReady: (): boolean => !stopping };
  const app = createApp({ ...probes, engine, kinds, log, authorize, tls: tls?.get() });
  const probeApp = probeListen && createProbeApp(probes);
  const close = graceful(app);
  const renewals = tls && followRenewals(app.server as HttpsServer, tls);

  async function stop(): Promise<void> {
    stopping = true;
    clearInterval(renewals);
    await close();
    await engine.stop();
    await probeApp?.close();
  }

  try {
    const url = await listenOn(app, listen);
    if (probeApp) await listenOn(probeApp, probeListen);
    return { url, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

export function isLoopback(host: string): boolean {
  const loopback = new BlockList();
  loopback.addSubnet('127.0.0.0', 8, 'ipv4');
  loopback.addAddress('::1', 'ipv6');
  const family = isIP(host);
  return family === 0 ? host === 'localhost' : loopback.check(host, family === 4 ? 'ipv4' : 'ipv6');
}

async function listenOn(app: FastifyInstance, { host, port }: Address): Promise<string> {
  try {
    return await app.listen({ host, port });
  } catch (error) {
    throw new SettingError(`Cannot listen on ${host}:${port} (${(error as NodeJS.ErrnoException).code})`);
  }
}

function followRenewals(server: HttpsServer, pair: Reloading<KeyPair>): NodeJS.Timeout {
  let inUse = pair.get();
  return setInterval(() => {
    if (pair.reload() !== inUse) server.setSecureContext((inUse = pair.get()));
  }, CERTIFICATE_CHECK);
}
