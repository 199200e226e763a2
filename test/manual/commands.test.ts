import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { toYamlStream } from '../../src/manifests/yaml.ts';
import { BROKER, RABBITMQ } from '../commands/sites.ts';
import { install, kubeconfigOf } from '../commands/support.ts';
import { annotated, conditionOf, manifest, message, named, secret } from '../providers/rabbitmq/manifests.ts';
import { folderWith, NO_CLUSTER } from '../support/cli.ts';
import { parseManifests } from '../support/kube-api.ts';
import { onLoopback } from '../support/loopback.ts';
import { blocksOf, PAGES, pathWithHawser } from '../support/manual.ts';
import { run } from '../support/process.ts';

const [ORDERS] = parseManifests(blocksOf('README.md', { language: 'yaml' })[0]);
const CAP = named('Policy', 'cap', { pattern: '^orders$', definition: { 'max-length': 5000 } });
const REMOVED = [
  named('Queue', 'invoices'),
  named('Exchange', 'billing'),
  manifest('Binding', 'invoices', { source: 'billing', destination: 'invoices', destinationType: 'queue' }),
];
const MISSPELT = `apiVersion: rabbitmq.com/v1beta1
kind: Queue
metadata: { name: orders }
spec:
  name: orders
  type: quorom
  durabel: true
  rabbitmqClusterReference: { name: production }
`;

/** Exit code 2 only says that there are differences. */
const WORKED = { code: expect.toBeOneOf([0, 2]) };

/** The reader's world: a cluster and a broker, both simulated, and a branch that changes their topology. */
async function world() {
  const { bed, broker } = RABBITMQ.start();
  install(bed);
  await bed.apply(
    secret('rabbitmq', { uri: BROKER, username: 'guest', password: 'guest' }),
    ORDERS,
    CAP,
    ...REMOVED,
  );
  await bed.advance();
  const publish = (queue) => broker.api('POST', 'exchanges/%2F/amq.default/publish', message(queue));
  for (let count = 0; count < 120; count++) publish('invoices');
  await bed.advance();
  broker.api('PUT', 'policies/%2F/cap', { pattern: '^orders$', definition: { 'max-length': 10 } });
  broker.api('PUT', 'queues/%2F/tap', { durable: true });
  broker.api('PUT', 'users/intruder', { password: 'secret', tags: 'administrator' });

  const folder = folderWith({
    'main/topology/all.yaml': toYamlStream([ORDERS, CAP, ...REMOVED]),
    'branch/topology/all.yaml': toYamlStream([ORDERS, CAP, named('Queue', 'refunds')]),
    'branch/queue.yaml': toYamlStream([ORDERS]),
    'branch/orders.yaml': MISSPELT,
    'branch/password': 'guest\n',
  });
  const address = new URL((await onLoopback(broker)).url).host;
  const env = {
    ...NO_CLUSTER,
    ...(await kubeconfigOf(bed.api)),
    PATH: pathWithHawser(),
    HAWSER_CONNECT_TO: `${new URL(BROKER).host}:${address}`,
  };
  const sh = (command) =>
    run('sh', ['-c', command.replace('127.0.0.1:15672', address)], { cwd: join(folder, 'branch'), env });
  return { bed, publish, sh };
}

/** Each `hawser` command of a page, up to a pipe, with the output that the page shows for it. */
function commandsOf(page) {
  const shown = blocksOf(page, { language: 'console' }).map(
    (block) => /^\$ (?<line>.*)\n(?<output>[^]*)/.exec(block).groups,
  );
  const lines = blocksOf(page, { language: 'sh' }).flatMap((block) =>
    block.replaceAll('\\\n', '').split('\n'),
  );
  // Those two run for minutes or for ever, and the tests with real programs have them.
  const brief = lines.filter((line) => /^hawser (?!serve|rotate)/.test(line));
  return [...shown, ...brief.map((line) => ({ line: line.split(' | ')[0] }))];
}

describe("the manual's commands", () => {
  const pages = PAGES.filter((page) => /^(README|docs\/guides\/)/.test(page) && commandsOf(page).length > 0);

  it.each(pages)('work as %s prints them', async (page) => {
    const { sh } = await world();
    for (const { line, output } of commandsOf(page)) {
      const result = await sh(line);
      expect(result, `${line}\n${result.stderr}`).toMatchObject(output ? { stdout: output } : WORKED);
    }
  });
});

describe("the manual's messages", () => {
  const shownIn = (page) => blocksOf(page, { language: 'text' })[0];

  it('are those of a queue that has vanished', async () => {
    const { bed } = await world();
    await bed.apply(annotated(ORDERS, 'drift-policy', 'report'));
    bed.upstreams[BROKER].api('DELETE', 'queues/%2F/orders');
    await bed.advance(120_000);
    expect(shownIn('README.md')).toContain(`   ${conditionOf(bed.cluster.get(ORDERS), 'Ready').message}   `);
  });

  it('are those of a deletion that is held', async () => {
    const { bed, publish } = await world();
    publish('orders');
    await bed.delete(ORDERS);
    expect(shownIn('docs/guides/held-deletion.md')).toBe(
      `${conditionOf(bed.cluster.get(ORDERS), 'Ready').message}\n`,
    );
  });
});
