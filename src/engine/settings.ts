import { parseDuration } from './duration.ts';
import { SettingError } from './provider.ts';
import type { Setting, Settings } from './provider.ts';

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
    list: (name) =>
      (text(name) ?? '')
        .split(',')
        .map((entry) => entry.trim())
        .filter(Boolean),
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
