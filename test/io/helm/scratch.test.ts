import { existsSync, mkdirSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { Scratch } from '../../../src/io/helm/scratch.ts';
import { temporaryFolder } from '../../support/process.ts';

test("a sweep removes what a killed process left, and nobody else's files", async () => {
  const parent = temporaryFolder();
  const [ours, killed, running] = [new Scratch(parent), new Scratch(parent), new Scratch(parent)];
  const folders = await Promise.all(
    [ours, killed, running].map(async (one) => dirname(await one.newFolder('run'))),
  );
  const unrelated = join(parent, 'unrelated');
  mkdirSync(unrelated);
  for (const old of [folders[0], folders[1], unrelated]) utimesSync(old, 0, 0);
  await ours.sweep();
  expect([...folders, unrelated].map(existsSync)).toEqual([true, false, true, true]);
});
