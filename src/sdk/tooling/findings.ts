import { commaList } from '../../data/lists.ts';
import { listSome } from '../../data/words.ts';
import { list } from '../kube/client.ts';
import { DEPLOYMENTS, type KubeObject } from '../kube/objects.ts';
import type { Settings } from '../provider.ts';
import type { Reads } from '../requests.ts';
import { variableFor } from '../settings.ts';

const NAMES_SHOWN = 15;

export interface Finding {
  /** Only a `problem` makes `doctor` exit with 1. */
  severity: 'problem' | 'note';
  /** CamelCase and stable. */
  code: string;
  message: string;
  /** What to do about it. */
  remedy: string;
}

export function problem(code: string, message: string, remedy: string): Finding {
  return { severity: 'problem', code, message, remedy };
}

export function note(code: string, message: string, remedy: string): Finding {
  return { severity: 'note', code, message, remedy };
}

/**
 * One finding for all the names, if there are any.
 * @param most how many are shown. Whoever is asked to vouch for each must see them all.
 */
export function about(names: readonly string[], finding: Finding, most = NAMES_SHOWN): Finding[] {
  return names.length === 0 ? [] : [{ ...finding, message: `${finding.message}: ${listSome(names, most)}` }];
}

export function flagWith(setting: string, entries: readonly string[]): string {
  return `--${setting}=${[...new Set(entries)].sort().join(',')}`;
}

/** The remedy for a provider's allow-list that lacks some of these entries. */
export function howToAllow(provider: string, setting: string, entries: readonly string[]): string {
  return (
    `Put the value of ${flagWith(setting, entries)} into the chart's providers.${provider}.settings.${setting}, as a list. ` +
    `If Hawser has the setting by other means, give it to this command in ${variableFor(setting)}.`
  );
}

type Deployment = KubeObject<{ template?: { spec?: { containers?: { args?: string[] }[] } } }>;

/** For `doctor`: a list as this command was given it, together with what the installed service was. */
export function* givenOrInstalled(settings: Settings, name: string): Reads<string[]> {
  const flag = `--${name}=`;
  const installed = (yield* list<Deployment>(DEPLOYMENTS, { maxAge: 60_000 }))
    .flatMap(({ spec }) => spec.template?.spec?.containers ?? [])
    .flatMap(({ args = [] }) => args.filter((argument) => argument.startsWith(flag)))
    .flatMap((argument) => commaList(argument.slice(flag.length)));
  return [...settings.list(name), ...installed];
}
