import { parseJson, stringifyJson } from '../data/json.ts';
import type { Provider } from '../sdk/provider.ts';
import { startService, type Service } from '../server/service.ts';
import { ManualClock } from './clock.ts';
import { scenarioOf } from './scenarios.ts';
import { portray } from './stage.ts';
import { TestBed } from './test-bed.ts';

/** Each provider's scene, with every hook call sent over HTTP to the real server. */
export async function playDemo(providers: readonly Provider[], print: (line: string) => void): Promise<void> {
  print('The Hawser server below is the real one, on loopback. Kubernetes, Metacontroller, the clock');
  print('and the external systems are simulated.');
  let calls = 0;

  for (const provider of providers) {
    const scenario = await scenarioOf(provider.name);
    const clock = new ManualClock();
    const told = new Set<string>();
    let bed: TestBed | undefined;
    let service: Service | undefined;
    let step = 0;
    const note = (text: string): void => print(`   ${text}`);

    print(`\n${scenario.title}\n${'='.repeat(scenario.title.length)}`);
    try {
      await scenario.play({
        clock,
        note,
        say: (text) => print(`\n${++step}. ${text}`),
        show: (...refs) => refs.forEach((ref) => bed && portray(bed, ref, told).forEach(note)),
        async start(options) {
          bed = new TestBed({ ...options, providers: [provider], clock });
          const { io, defaults, log } = bed.runtime;
          const listen = { host: '127.0.0.1', port: 0 };
          const { url } = (service = await startService({
            kinds: bed.kinds,
            io: () => io,
            defaults,
            log,
            listen,
          }));
          bed.driver.post = (path, body) => (calls++, post(url + path, body));
          return bed;
        },
      });
    } finally {
      await service?.stop();
    }
  }
  print(`\nThat was ${calls} hook calls.`);
}

async function post(url: string, body: unknown): Promise<unknown> {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(url, { method: 'POST', headers, body: stringifyJson(body) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${await response.text()}`);
  return parseJson(await response.text());
}
