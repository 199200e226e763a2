import type { Command } from './command.ts';
import { chosenProviders, PROVIDERS_SETTING } from './shared-settings.ts';

export const demo: Command = {
  name: 'demo',
  summary: 'watch Hawser at work against simulators, with no cluster',
  settings: [PROVIDERS_SETTING],

  async run(settings) {
    const { playDemo } = await import('../sandbox/demo.ts');
    await playDemo(await chosenProviders(settings), (line) => process.stdout.write(`${line}\n`));
    return 0;
  },
};
