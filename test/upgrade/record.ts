// npx tsx test/upgrade/record.ts RELEASE: plays the stories on this checkout, and keeps what it stored.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Document, visit } from 'yaml';
import { ManualClock } from '../../src/sandbox/clock.ts';
import { KUBERNETES_ORIGIN, TestBed } from '../../src/sandbox/test-bed.ts';
import { CRDS, EVENTS, isA, NAMESPACES } from '../../src/sdk/kube/objects.ts';
import { FIXTURES } from './fixtures.ts';
import { openSite } from './site.ts';
import { STORIES } from './stories.ts';

const [release] = process.argv.slice(2);
if (!release) throw new Error('Name the release, such as 0.2.0');
mkdirSync(join(FIXTURES, release), { recursive: true });

for (const [provider, story] of Object.entries(STORIES)) {
  const text = compactYaml(await record(provider, story));
  const header = `# What release ${release} stored. Written by test/upgrade/record.ts, and never edited.\n`;
  writeFileSync(join(FIXTURES, release, `${provider}.yaml`), header + text);
}
// A story may stop in the middle of a background run.
process.exit(0);

async function record(provider, story) {
  const clock = new ManualClock();
  const site = openSite(provider, clock, (options) => new TestBed(options));
  const time = () => new Date(clock.now()).toISOString();
  const writes = [];
  const keep = ({ origin, method, path, body }) =>
    writes.push({ at: time(), request: `${method} ${origin}${path}`, body: body || undefined });

  site.bed.intercept = async (request, deliver) => {
    const reply = await deliver();
    if (request.method !== 'GET' && request.origin !== KUBERNETES_ORIGIN && reply.status < 300) keep(request);
    return reply;
  };
  await story({ ...site, send: (request) => site.send(request).then(() => keep(request)) });

  const objects = site.bed.cluster
    .list()
    .filter((one) => ![CRDS, EVENTS, NAMESPACES].some((r) => isA(one, r)));
  return { stoppedAt: time(), objects, writes, chosen: site.chosen?.() };
}

/** What a reader looks for has a line of its own, and whatever lies deeper shares one. */
function compactYaml(fixture) {
  const document = new Document(fixture, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Collection(_, node, path) {
      const keys = path.flatMap(({ key }) => key?.value ?? []);
      const isSpread = ['metadata', 'annotations', 'status', 'conditions'].includes(keys.at(-1));
      const isItem = Array.isArray(path.at(-1).items);
      node.flow = keys.length > 1 && (!isSpread || isItem || path.some(({ flow }) => flow));
    },
  });
  return document.toString({ lineWidth: 0, singleQuote: true, flowCollectionPadding: false });
}
