import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './needs.ts';

/** The instructions of each stage, as `[name, rest of the line]`. */
export const stages = readFileSync(join(ROOT, 'Dockerfile'), 'utf8')
  .replaceAll('\\\n', '')
  .split(/^(?=FROM )/m)
  .map((stage) => [...stage.matchAll(/^([A-Z]+) (.*)$/gm)].map(([, name, rest]) => [name, rest]));
export const given = (stage, wanted) => stage.filter(([name]) => name === wanted).map(([, rest]) => rest);

export function imageEnvironment() {
  const pairs = given(stages.at(-1), 'ENV')
    .join(' ')
    .matchAll(/(\w+)=(?:"([^"]*)"|(\S*))/g);
  return Object.fromEntries([...pairs].map(([, name, quoted, bare]) => [name, quoted ?? bare]));
}

/** What the image gives Node before the script. */
export const imageFlags = () =>
  JSON.parse(given(stages.at(-1), 'ENTRYPOINT')[0]).filter((word) => /^--./.test(word));
