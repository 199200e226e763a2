import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { ManualClock } from '../../src/sandbox/clock.ts';
import { KUBERNETES_ORIGIN } from '../../src/sandbox/test-bed.ts';
import { openBed } from '../support/bed.ts';
import { ROOT } from '../support/needs.ts';
import { openSite } from './site.ts';

export const FIXTURES = join(ROOT, 'test/fixtures/releases');
export const releases = () => readdirSync(FIXTURES);

/**
 * This version, about to make its first call on what a release left. An upstream is kept as the writes that it
 * accepted, in its own protocol, so that a simulator can change and the fixtures stay.
 */
export async function upgradedFrom(release, provider) {
  const fixture = parse(readFileSync(join(FIXTURES, release, `${provider}.yaml`), 'utf8'));
  const clock = new ManualClock();
  const site = openSite(provider, clock, openBed);
  const { bed, helm } = site;
  const skipTo = (time) => clock.advance(Date.parse(time) - clock.now());

  for (const { at, request, body } of fixture.writes) {
    const [, method, origin, path] = /^(\w+) (\w+:\/\/[^/]+)(.*)$/.exec(request);
    skipTo(at);
    await site.send({ origin, method, path, body });
    impose(site.choosers?.() ?? [], fixture.chosen);
  }
  skipTo(fixture.stoppedAt);
  bed.cluster.restore(fixture.objects);

  const sent = [];
  bed.intercept = (request, deliver) => {
    const { origin, method, path } = request;
    if (method !== 'GET' && origin !== KUBERNETES_ORIGIN) sent.push(`${method} ${path}`);
    return deliver();
  };
  const stored = (title) =>
    fixture.objects.find(({ kind, metadata }) => `${kind}/${metadata.name}` === title);
  return {
    ...site,
    objects: fixture.objects,
    stored,
    now: (title) => bed.cluster.find(stored(title)),
    edit: (title, changes) => bed.cluster.patch(stored(title), changes),
    /** All that this version has written outside. */
    writes: () => [...sent, ...(helm?.runs ?? []).map((run) => `helm ${run.command} ${run.release}`)],
  };
}

/** Gives what exists so far the ids and passwords that the upstream drew at random the first time. */
function impose(things, chosen) {
  for (const [index, thing] of things.entries()) {
    for (const [key, value] of Object.entries(chosen[index])) {
      if (Array.isArray(value)) impose(thing[key], value);
      else thing[key] = value;
    }
  }
}
