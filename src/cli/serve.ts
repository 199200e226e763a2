import { networkInterfaces } from 'node:os';
import { SettingError, type Settings } from '../sdk/provider.ts';
import type { Address } from '../server/service.ts';
import { stopSignal, type Command } from './command.ts';
import { keepMemoryLow } from './memory-use.ts';
import { choice, chosenDefaults, chosenKinds, ENGINE_SETTINGS, INTERVAL_SETTING } from './shared-settings.ts';

const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;

export const serve: Command = {
  name: 'serve',
  summary: "answer Metacontroller's hooks",
  settings: [
    { name: 'listen', type: 'text', default: '127.0.0.1:8080', description: 'HOST:PORT for the hooks' },
    {
      name: 'probe-listen',
      type: 'text',
      description: 'HOST:PORT for a plain port with only probes and metrics',
    },
    {
      name: 'token-file',
      type: 'list',
      description: 'files of bearer tokens, one a line; needed unless --listen is a loopback address',
    },
    { name: 'tls-cert', type: 'text', description: 'PEM certificate; with it, HTTP/2 is offered' },
    { name: 'tls-key', type: 'text', description: 'its PEM key' },
    {
      name: 'bootstrap-secret',
      type: 'text',
      description: 'a Secret to fill with a token and certificate, and use until those files exist',
    },
    { name: 'bootstrap-host', type: 'text', description: 'the host name in that certificate' },
    { name: 'log-level', type: 'text', default: 'info', description: LOG_LEVELS.join(', ') },
    INTERVAL_SETTING,
    ...ENGINE_SETTINGS,
  ],

  async run(settings) {
    const stopped = stopSignal();
    keepMemoryLow();
    const [{ default: pino }, { openIo }, { announceStart, hookAccess }, { startService }] =
      await Promise.all([
        import('pino'),
        import('./io.ts'),
        import('./hook-access.ts'),
        import('../server/service.ts'),
      ]);
    const log = pino({
      level: choice(settings, 'log-level', LOG_LEVELS),
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    });
    const kinds = await chosenKinds(settings);
    const { cluster, io } = await openIo(settings, 'hook');

    const service = await startService({
      kinds,
      log,
      io,
      defaults: chosenDefaults(settings),
      listen: address(settings, 'listen'),
      probeListen: settings.text('probe-listen') ? address(settings, 'probe-listen') : undefined,
      ...(await hookAccess(settings, io())),
    });
    const providers = [...new Set(kinds.map(({ provider }) => provider))];
    log.info({ url: service.url, providers, cluster: cluster?.cluster.server }, 'Listening');
    if (!cluster)
      log.warn({}, 'No Kubernetes cluster is configured, so nothing can be overwritten or deleted');
    const announcement = cluster && settings.text('tls-cert') ? announceStart(io(), log) : undefined;

    log.info({ signal: await stopped }, 'Stopping');
    clearTimeout(announcement);
    await service.stop();
    return 0;
  },
};

function address(settings: Settings, name: string): Address {
  const text = settings.text(name) ?? '';
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]*)):(\d{1,5})$/.exec(text) ?? [];
  if (!port || Number(port) > 65_535) throw new SettingError(`--${name} must be HOST:PORT, not "${text}"`);
  return { host: bracketed ?? (plain || everyInterface()), port: Number(port) };
}

/** `::` covers IPv4 too, but a kernel without IPv6 refuses it. */
function everyInterface(): string {
  const addresses = Object.values(networkInterfaces()).flat();
  return addresses.some((one) => one?.family === 'IPv6') ? '::' : '0.0.0.0';
}
