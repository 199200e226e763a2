import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { Io } from '../engine/io.ts';
import type { Helm } from '../sdk/helm/requests.ts';
import { failed, Problem } from '../sdk/verdict.ts';
import { systemClock, type Clock } from './clock.ts';
import { encodingOf } from './encoding.ts';
import { HttpClient, type Meter } from './http/client.ts';
import { Sessions } from './http/sessions.ts';
import type { Transport } from './http/transport.ts';
import { KubernetesClient, type ApiServer } from './kube/client.ts';

interface WorldParts {
  transport: Transport;
  apiServer: ApiServer;
  helm?: Helm;
  clock?: Clock;
  meter?: Meter;
  /** Is handed what has to be done before the process ends. */
  atEnd?(this: void, task: () => Promise<void>): void;
}

export function createIo({ transport, apiServer, helm, clock = systemClock, meter, atEnd }: WorldParts): Io {
  const http = new HttpClient(transport, clock, meter);
  const kubernetes = new KubernetesClient(apiServer, clock, meter);
  const sessions = new Sessions(http, clock);
  atEnd?.(() => sessions.close());
  return {
    now: clock.now,
    randomBytes: pooledRandomBytes(),
    perform(request, terms) {
      switch (request.type) {
        case 'http-read':
          return request.session
            ? sessions.logIn(request, request.session, terms)
            : http.perform(request, terms);
        case 'http-write':
          return http.perform(request, terms);
        case 'kube-read':
        case 'kube-write':
          return kubernetes.perform(request, terms);
        case 'chart':
        case 'chart-crds':
        case 'helm':
          if (!helm) throw new Error('This world has no Helm');
          if (request.type === 'chart-crds') return helm.readCrds(request);
          return request.type === 'chart' ? helm.read(request) : helm.run(request, terms.signal);
        case 'pause':
          return clock.sleep(request.milliseconds);
        case 'file-read':
          return readText(request.path);
      }
    },
  };
}

const POOL_SIZE = 4096;

/** Every check draws a byte for its jitter, and a call into OpenSSL for each would be a fiftieth of its cost. */
function pooledRandomBytes(): Io['randomBytes'] {
  let pool = Buffer.alloc(0);
  return (length) => {
    if (pool.length < length) pool = randomBytes(Math.max(length, POOL_SIZE));
    const drawn = pool.subarray(0, length);
    pool = pool.subarray(length);
    return drawn;
  };
}

async function readText(path: string): Promise<string> {
  const bytes = await readFile(path).catch(({ code }: NodeJS.ErrnoException) => {
    throw new Problem(failed('UnreadableFile', `Cannot read ${path} (${code})`));
  });
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}
