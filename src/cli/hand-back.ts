import { counted, printable } from '../data/words.ts';
import { CATALOGUE, loadProviders } from '../providers/catalogue.ts';
import { kindsOf } from '../sdk/provider.ts';
import { complain, type Command } from './command.ts';
import { ENGINE_SETTINGS, NETWORK_SETTINGS, PROVIDER_NAMES, PROVIDERS_SETTING } from './shared-settings.ts';

/** These say which kinds there are, what is retained, and how to reach a broker. No other upstream is asked. */
const USED = ENGINE_SETTINGS.filter(
  (setting) =>
    NETWORK_SETTINGS.includes(setting) ||
    setting.name.startsWith('rabbitmq-') ||
    ['armada-v1', 'default-deletion-policy', 'cluster-domain'].includes(setting.name),
);

export const handBack: Command = {
  name: 'hand-back',
  summary: "remove a provider's controllers, and leave its objects as the old operator needs them",
  argument: { name: 'provider', description: 'whose objects', choices: PROVIDER_NAMES },
  settings: [
    {
      name: 'dry-run',
      type: 'switch',
      description: 'rehearse every change with the API server, and make none',
    },
    ...USED,
  ],
  ignores: ENGINE_SETTINGS.filter((setting) => setting !== PROVIDERS_SETTING && !USED.includes(setting)),

  async run(settings, name) {
    const [migration, { openIo }] = await Promise.all([
      import('../commands/hand-back.ts'),
      import('./io.ts'),
    ]);
    const providers = await loadProviders(CATALOGUE.filter((provider) => provider.name === name));
    const dryRun = settings.switch('dry-run');
    const { isRehearsal, steps, notes, failures } = await migration.handBack({
      kinds: kindsOf(providers, settings),
      predecessor: providers[0]?.predecessor,
      settings,
      io: (await openIo(settings)).io(),
      dryRun,
    });
    const lines = [
      ...[...steps].sort(),
      ...[...notes].sort().map((note) => `Note: ${note}`),
      `${isRehearsal ? 'Would make' : 'Made'} ${counted(steps.size, 'change')}.`,
    ];
    process.stdout.write(`${lines.map(printable).join('\n')}\n`);
    if (failures.size === 0) return 0;
    [...failures].sort().forEach(complain);
    complain(
      isRehearsal
        ? 'Nothing was changed. Mend these first.'
        : 'It is not finished. Mend these, and run it again.',
    );
    return 1;
  },
};
