import { SettingError } from '../sdk/provider.ts';
import { stopSignal, type Command } from './command.ts';
import { chosenProviders, PROVIDERS_SETTING } from './shared-settings.ts';

export const sandbox: Command = {
  name: 'sandbox',
  summary: 'serve the simulators on loopback, to try Hawser without an account',
  settings: [
    PROVIDERS_SETTING,
    {
      name: 'port',
      type: 'text',
      default: '0',
      description: 'the first of consecutive ports; 0 takes free ones',
    },
  ],

  async run(settings) {
    const stopped = stopSignal();
    const port = settings.text('port') ?? '';
    if (!/^\d+$/.test(port) || Number(port) > 65_500)
      throw new SettingError(`--port must be a port, not "${port}"`);
    const { openSandbox } = await import('../sandbox/scenarios.ts');
    const names = (await chosenProviders(settings)).map(({ name }) => name);
    const { guide, close } = await openSandbox(names, Number(port));
    process.stdout.write(`${guide}\n`);
    await stopped;
    await close();
    return 0;
  },
};
