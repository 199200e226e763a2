import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { LIMITS, MIB } from '../../../src/io/helm/limits.ts';
import { eventually } from '../../support/eventually.ts';
import { ROOT } from '../../support/needs.ts';
import { chartYaml, openHelm, serve, tgz, treeOf } from './fixtures.ts';

async function start(diskBytes) {
  const archive = tgz({ 'Chart.yaml': chartYaml('app'), zeros: Buffer.alloc(MIB) });
  const server = await serve({
    '*': ({ headers }, response) =>
      headers['if-none-match']
        ? response.writeHead(304).end()
        : response.writeHead(200, { etag: '"1"' }).end(archive),
  });
  const opened = openHelm({ limits: { diskBytes }, env: { PATH: '/nonexistent' } });
  onTestFinished(() => opened.close().finally(server.close));
  return {
    ...opened,
    at: (name) => treeOf({ type: 'tar', location: `${server.url}/${name}` }),
    downloads: () => server.requests.filter(({ headers }) => !headers['if-none-match']).map(({ url }) => url),
  };
}

test('the least recently used source makes room, and is fetched again when it is needed', async () => {
  const { read, at, onDisk, downloads } = await start(2.5 * MIB);
  for (const name of ['a', 'b', 'a', 'c', 'a', 'b']) expect((await read(at(name))).state).toBe('ready');
  expect(downloads()).toEqual(['/a', '/b', '/c', '/b']);
  await eventually(() => expect(onDisk()).toHaveLength(2));
});

test('a chart whose files were evicted is still there for Helm', async () => {
  const { helm, read, at, downloads } = await start(5.5 * MIB);
  const chart = at('a');
  const { digest } = await read(chart);
  for (const name of 'bcdef') await read(at(name));
  const reply = await helm.run({
    command: 'install',
    release: 'x',
    namespace: 'x',
    timeoutSeconds: 1,
    chart,
    digest,
    values: {},
    labels: {},
  });
  expect(reply.message).toContain('helm could not be started');
  expect(downloads().filter((url) => url === '/a')).toHaveLength(2);
});

test('with no room to make, the limit is named and nothing stays', async () => {
  const { read, at, onDisk } = await start(MIB / 2);
  expect(await read(at('a'))).toEqual({
    state: 'unavailable',
    message: expect.stringContaining('0.5 MiB on disk'),
  });
  expect(onDisk()).toEqual([]);
});

test("the chart's volume is larger than the limit", () => {
  const deployment = readFileSync(join(ROOT, 'charts/hawser/templates/deployment.yaml'), 'utf8');
  expect(/sizeLimit: (\d+)Gi/.exec(deployment)[1] * 1024 * MIB).toBeGreaterThan(LIMITS.diskBytes);
});
