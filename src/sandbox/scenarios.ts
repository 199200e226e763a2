import { SettingError } from '../sdk/provider.ts';
import { serveSimulator, type Served, type Simulator } from './simulator.ts';
import type { Scenario } from './stage.ts';

const SCENARIOS: Record<string, () => Promise<{ scenario: Scenario }>> = {
  rabbitmq: () => import('./rabbitmq/scenario.ts'),
  instaclustr: () => import('./instaclustr/scenario.ts'),
  redpanda: () => import('./redpanda/scenario.ts'),
  armada: () => import('./armada/scenario.ts'),
};

export async function scenarioOf(provider: string): Promise<Scenario> {
  const load = SCENARIOS[provider];
  if (!load) throw new SettingError(`The provider ${provider} has no simulator`);
  return (await load()).scenario;
}

/** Serves the providers' simulators, on consecutive ports from `firstPort`, or on free ones if that is 0. */
export async function openSandbox(
  providers: readonly string[],
  firstPort: number,
): Promise<{ guide: string; close(this: void): Promise<void> }> {
  const served: Served[] = [];
  const close = async (): Promise<void> => {
    await Promise.all(served.map((one) => one.close()));
  };
  async function serve(simulator: Simulator): Promise<string> {
    const port = firstPort && firstPort + served.length;
    const server = await serveSimulator(simulator, { port }).catch(
      async ({ code }: NodeJS.ErrnoException) => {
        await close();
        throw new SettingError(`Cannot listen on port ${port} (${code})`);
      },
    );
    served.push(server);
    return server.url;
  }
  const sections: string[] = [];
  for (const provider of providers) {
    const lines = await (await scenarioOf(provider)).sandbox?.(serve);
    if (lines) sections.push([provider, ...lines.map((line) => `  ${line}`)].join('\n'));
  }
  if (sections.length === 0)
    throw new SettingError(`There is no simulator to serve for ${providers.join(', ')}`);
  return {
    guide: [...sections, 'These are simulators, and forget everything on Ctrl-C.'].join('\n\n'),
    close,
  };
}
