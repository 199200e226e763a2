import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { defaultKinds } from '../../scripts/generate/kinds.ts';
import { digest } from '../../src/data/digest.ts';
import { crds } from '../../src/manifests/crds.ts';
import { PROVIDERS } from '../../src/providers/index.ts';
import { ManualClock } from '../../src/sandbox/clock.ts';
import { readMemory } from '../../src/sdk/memory.ts';
import { openBed } from '../support/bed.ts';
import { openSite } from './site.ts';
import { STORIES } from './stories.ts';

/** These digests are of a Secret's uid or of an id, which each run draws anew. upgrade.test.ts has recorded ones. */
const DRAWN_ANEW = /password|secret|uri|(Cdc|KafkaCluster|Service)Id$/i;

/** Compares the lines whose first word the file has, so that a new kind needs no entry until it is released. */
async function expectAsPinned(lines, file) {
  const subject = (line) => line.split(' ')[0].trim();
  const pinned = readFileSync(new URL(file, import.meta.url), 'utf8')
    .split('\n')
    .map(subject);
  const released = lines.filter((line) => pinned.includes(subject(line)));
  await expect(released.sort().join('')).toMatchFileSnapshot(file);
}

// A ledger keeps field paths and digests on users' objects. If either changed, the next edit would pass for drift.
describe.each(['rabbitmq', 'instaclustr', 'redpanda'])('%s', (provider) => {
  it('stores the field paths and digests that it always has', async () => {
    const site = openSite(provider, new ManualClock(), openBed);
    await STORIES[provider](site);
    const lines = site.bed.cluster
      .list()
      .flatMap((object) =>
        Object.entries(readMemory(object).ledger?.applied ?? {}).map(
          ([path, digests]) =>
            `${object.kind} ${object.metadata.name} ${path} ${DRAWN_ANEW.test(path) ? '*' : digests.join(' ')}\n`,
        ),
      );
    await expectAsPinned(lines, `pinned/${provider}.txt`);
  });
});

it('a released CRD changes only on purpose, and then only to accept more', async () => {
  const withoutProse = (crd) =>
    JSON.stringify(crd, (key, value) =>
      key === 'description' && typeof value === 'string' ? undefined : value,
    );
  const lines = crds(defaultKinds(PROVIDERS)).map(
    (crd) => `${crd.metadata.name} ${digest(JSON.parse(withoutProse(crd)))}\n`,
  );
  await expectAsPinned(lines, 'pinned/crds.txt');
});
