import { randomBytes } from 'node:crypto';
import type { Io } from '../engine/io.ts';
import type { Helm } from '../sdk/helm/requests.ts';
import { failed, Problem } from '../sdk/verdict.ts';
import { systemClock, type Clock } from './clock.ts';
import { HttpClient, type Meter } from './http/client.ts';
import { Sessions } from './http/sessions.ts';
import type { Transport } from './http/transport.ts';
import { KubernetesClient, type ApiServer } from './kube/client.ts';
import { readTextFile } from './text.ts';

interface IoParts {
  transport: Transport;
  apiServer: ApiServer;
  helm?: Helm;
  clock?: Clock;
  meter?: Meter;
  /** Is handed what has to be done before the process ends. */
  atEnd?(this: void, task: () => Promise<void>): void;
}

export function createIo({ transport, apiServer, helm, clock = systemClock, meter, atEnd }: IoParts): Io {
  const http = new HttpClient(transport, clock, meter);
  const kubernetes = new KubernetesClient(apiServer, clock, meter);
  const sessions = new Sessions(http, clock);
  atEnd?.(() => sessions.close());
  return {
    now: clock.now,
    random: Math.random,
    randomBytes,
    async perform(request, options) {
      switch (request.type) {
        case 'http-read':
          return request.session
            ? sessions.logIn(request, request.session, options)
            : http.perform(request, options);
        case 'http-write':
          return http.perform(request, options);
        case 'kube-read':
        case 'kube-write':
          return kubernetes.perform(request, options);
        case 'chart':
        case 'chart-crds':
        case 'chart-render':
        case 'helm':
          if (!helm) throw new Error('This Io has no Helm');
          if (request.type === 'chart-render') return helm.render(request);
          if (request.type === 'chart-crds') return helm.readCrds(request);
          return request.type === 'chart' ? helm.read(request) : helm.run(request, options.signal);
        case 'pause':
          return clock.sleep(request.milliseconds);
        case 'clock':
          return clock.now();
        case 'match':
          return (await import('./patterns.ts')).matchPatterns(request);
        case 'file-read':
          return readTextFile(request.path, (message) => new Problem(failed('UnreadableFile', message)));
      }
    },
  };
}
