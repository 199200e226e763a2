import { SettingError } from '../sdk/provider.ts';
import type { Command } from './command.ts';
import { NAMESPACE_SETTING } from './shared-settings.ts';

export const rotate: Command = {
  name: 'rotate',
  summary: "replace the hook's generated token and certificate, with no failed call",
  settings: [
    NAMESPACE_SETTING,
    { name: 'secret', type: 'text', default: 'hawser-hook', description: 'the Secret that holds them' },
    {
      name: 'wait',
      type: 'duration',
      default: '2m',
      description: 'how long each of three steps may take to reach every Pod',
    },
  ],

  async run(settings) {
    const wait = settings.duration('wait');
    if (wait === undefined) throw new SettingError('--wait is empty');
    const [rotation, { openIo }] = await Promise.all([import('../commands/rotate.ts'), import('./io.ts')]);
    const say = (line: string): void => void process.stdout.write(`${line}\n`);
    await rotation.rotate({
      secret: { namespace: settings.text('namespace') ?? '', name: settings.text('secret') ?? '' },
      wait,
      io: (await openIo(settings)).io(),
      say,
    });
    say('Rotated.');
    return 0;
  },
};
