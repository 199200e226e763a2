import { parseDuration } from '../data/duration.ts';
import { commaList } from '../data/lists.ts';
import { DEFAULT_DELETION_POLICY, DELETION_POLICIES, type DeletionPolicy } from './object-options.ts';
import { SettingError, type Setting, type Settings } from './provider.ts';

export type SettingValue = string | string[] | boolean | undefined;
type Environment = Record<string, string | undefined>;

export function variableFor(name: string): string {
  return `HAWSER_${name.toUpperCase().replaceAll('-', '_')}`;
}

/** A flag wins over its variable, and that over the default. */
export function readSettings(
  declared: readonly Setting[],
  flags: Record<string, SettingValue> = {},
  environment: Environment = {},
): Settings {
  const raw = (name: string): SettingValue =>
    flags[name] ?? environment[variableFor(name)] ?? declared.find((one) => one.name === name)?.default;
  const text = (name: string): string | undefined => raw(name)?.toString();

  return {
    text,
    env: (name) => environment[name],
    list: (name, isWhole) =>
      [raw(name) ?? []]
        .flat()
        .map(String)
        .flatMap((entry) => (isWhole?.(entry) ? entry : commaList(entry))),
    source(name) {
      if (flags[name] !== undefined) return 'flag';
      return environment[variableFor(name)] === undefined ? undefined : 'variable';
    },
    duration(name) {
      const value = text(name);
      if (!value) return undefined;
      const duration = parseDuration(value);
      if (duration !== undefined) return duration;
      throw new SettingError(`--${name} must be a duration such as 90s or 5m, not "${value}"`);
    },
    switch(name) {
      const value = text(name) ?? '';
      if (/^(true|1)$/i.test(value)) return true;
      if (/^(false|0|)$/i.test(value)) return false;
      throw new SettingError(`${variableFor(name)} must be true or false, not "${value}"`);
    },
  };
}

export function together(settings: Settings, first: string, second: string): [string, string] | undefined {
  const [a, b] = [settings.text(first), settings.text(second)];
  if (a && b) return [a, b];
  if (a || b) throw new SettingError(`--${first} and --${second} go together`);
  return undefined;
}

/** For a provider that must tell another object's policy. */
export function defaultDeletionPolicy(settings: Settings): DeletionPolicy {
  const given = settings.text('default-deletion-policy');
  return DELETION_POLICIES.find((policy) => policy === given) ?? DEFAULT_DELETION_POLICY;
}
