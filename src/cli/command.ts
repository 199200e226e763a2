import { printable } from '../data/words.ts';
import type { Setting, Settings } from '../sdk/provider.ts';

export interface Command {
  name: string;
  summary: string;
  argument?: { name: string; description: string; choices: string[] };
  /** The list that takes whatever follows the flags, as a git hook passes its files. */
  operands?: string;
  settings: CommandSetting[];
  /** Flags that it takes with a note and does not offer, so that a script can give it those of `serve`. */
  ignores?: Setting[];
  /** Resolves to the exit code. */
  run(settings: Settings, argument: string): Promise<number>;
}

export interface CommandSetting extends Setting {
  short?: string;
}

export const FILES_SETTING: CommandSetting = {
  name: 'filename',
  short: 'f',
  type: 'list',
  description: "manifest files or folders; - is standard input (default: the cluster's own objects)",
};

export const OUTPUT_SETTING: CommandSetting = {
  name: 'output',
  short: 'o',
  type: 'text',
  default: 'text',
  description: 'text or json',
};

export function complain(message: string): void {
  process.stderr.write(`hawser: ${printable(message)}\n`);
}

/** Resolves when the process is asked to stop. Asking twice ends it at once. */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    const stop = (signal: NodeJS.Signals): void => {
      process.off('SIGTERM', stop).off('SIGINT', stop);
      resolve(signal);
    };
    process.on('SIGTERM', stop).on('SIGINT', stop);
  });
}
