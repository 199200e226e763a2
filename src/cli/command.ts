import type { Setting, Settings } from '../engine/provider.ts';

export interface Command {
  name: string;
  summary: string;
  argument?: { name: string; description: string; choices: string[] };
  settings: CommandSetting[];
  /** Resolves to the exit code. */
  run(settings: Settings, argument: string): Promise<number>;
}

export interface CommandSetting extends Setting {
  short?: string;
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
