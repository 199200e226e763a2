import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { withoutValues } from '../../../src/providers/armada/kinds/chart/secrecy.ts';
import { chartYaml, openHelm, serve, tgz, treeOf, under, writeFiles } from '../../io/helm/fixtures.ts';
import { startCluster } from '../../support/cluster.ts';
import { lacks } from '../../support/needs.ts';
import { temporaryFolder } from '../../support/process.ts';

const json = JSON.stringify;
const NEEDS_PORT = { type: 'object', required: ['port'] };
const SECRETS = { digits: '73914628', text: 'Swordfish! and chips', short: 'x!z' };

describe.skipIf(lacks('etcd', 'kube-apiserver', 'kubectl', 'helm'))('a chart under the real Helm', () => {
  let cluster, server, opened, ours;
  let count = 0;
  beforeAll(async () => {
    cluster = await startCluster();
    server = await serve();
    opened = openHelm({ env: { ...process.env, KUBECONFIG: cluster.kubeconfig } });
    const folder = writeFiles(temporaryFolder(), { 'ours.json': json(NEEDS_PORT) });
    ours = pathToFileURL(join(folder, 'ours.json')).href;
    await cluster.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'db', namespace: 'default' },
      stringData: SECRETS,
    });
  });
  afterAll(() => Promise.all([opened?.close(), server?.close(), cluster?.stop()]));

  /** `ok`, or Helm's words. */
  async function install(files, values = {}, serverSide = true) {
    const release = `release-${++count}`;
    server.routes[`/${release}.tgz`] = tgz(under('app', { 'Chart.yaml': chartYaml('app'), ...files }));
    const chart = treeOf({ type: 'tar', location: `${server.url}/${release}.tgz`, subpath: 'app' });
    const { digest } = await opened.read(chart);
    const request = { type: 'helm', command: 'install', release, namespace: 'default', timeoutSeconds: 60 };
    const reply = await opened.helm.run({ ...request, chart, digest, values, labels: {}, serverSide });
    return reply.ok ? 'ok' : reply.message;
  }
  const withSchema = (schema) => ({ 'values.schema.json': json(schema) });
  const subchart = (name, files) => under(name, { 'Chart.yaml': chartYaml(name), ...files });

  test.each(
    Object.entries({
      'by its URL': () => withSchema({ $ref: ours }),
      'that does not exist': () => withSchema({ $ref: `${ours}.gone` }),
      'by a relative path': () => withSchema({ $ref: new URL(ours).pathname.slice(1) }),
      'through an $id': () => withSchema({ $id: new URL('x.json', ours).href, $ref: 'ours.json' }),
      'as its draft': () => withSchema({ $schema: ours }),
      'from outside any keyword': () => withSchema({ $ref: '#/default', default: { $ref: ours } }),
      'in a subchart': () => under('charts', subchart('db', withSchema({ $ref: ours }))),
      "in a packaged subchart's subchart": () => ({
        'charts/db-1.0.0.tgz': tgz(
          subchart('db', { 'charts/in.tgz': tgz(subchart('in', withSchema({ $ref: ours }))) }),
        ),
      }),
      'in a schema packed on Windows': () => ({ 'x\\values.schema.json': json({ $ref: ours }) }),
      'from a fetched schema': () => {
        server.routes['/onward.json'] = json({ $ref: ours });
        return withSchema({ $ref: `${server.url}/onward.json` });
      },
    }),
  )('cannot refer to a file %s', async (_, files) => {
    expect(await install(files())).toMatch(/^values.schema.json refers to a file, which is refused/);
  });

  test('has a URL fetched by Hawser, and its values held against it', async () => {
    server.routes['/schemas/first.json'] = json({ $defs: { all: { $ref: 'second.json' } } });
    server.routes['/schemas/second.json'] = json(NEEDS_PORT);
    const files = withSchema({ $ref: `${server.url}/schemas/first.json#/$defs/all` });
    expect([await install(files), await install(files, { port: 1 })]).toEqual([
      expect.stringContaining("missing property 'port'"),
      'ok',
    ]);
    expect(new Set(server.requests.map(({ headers }) => headers['user-agent']))).toEqual(new Set(['hawser']));
    expect(await install(withSchema({ $ref: `${server.url}/none.json` }))).toMatch(
      /the server answered 404$/,
    );
  });

  test.each([
    {
      $schema: 'http://json-schema.org/draft-07/schema#',
      $ref: '#/definitions/a',
      definitions: { a: NEEDS_PORT },
    },
    { $id: 'https://charts.test/app', $ref: 'https://charts.test/app#/$defs/a', $defs: { a: NEEDS_PORT } },
    { $ref: 'https://charts.test/a', $defs: { a: { $id: 'https://charts.test/a', ...NEEDS_PORT } } },
  ])('may refer within its schema (%#)', async (schema) => {
    expect(await install(withSchema(schema))).toContain("missing property 'port'");
  });

  test('is not failed by the schema of a subchart that is off', async () => {
    const files = {
      'Chart.yaml': `${chartYaml('app')}dependencies: [{ name: db, version: 1.0.0, condition: db.on }]\n`,
      'charts/db-1.0.0.tgz': tgz(subchart('db', withSchema({ $ref: ours }))),
    };
    expect(await install(files, { db: { on: false } })).toBe('ok');
  });

  const looked = (key) => `(index (lookup "v1" "Secret" "default" "db").data "${key}" | b64dec)`;
  const object = (kind, metadata, rest = '') => ({
    'templates/it.yaml': `apiVersion: v1\nkind: ${kind}\nmetadata: { name: it, ${metadata} }\n${rest}`,
  });
  describe.each([true, false])('applied on the server: %s', (serverSide) => {
    test.each([
      ['digits', object('Secret', '', `stringData: { pin: {{ ${looked('digits')} }} }`), 'string'],
      ['text', object('ConfigMap', `labels: { a: {{ ${looked('text')} | quote }} }`), 'metadata.labels'],
      ['short', object('ConfigMap', `labels: { a: {{ ${looked('short')} | quote }} }`), 'metadata.labels'],
      ['digits', object('Service', '', `spec: { ports: [{ port: {{ ${looked('digits')} }} }] }`), 'port'],
      ['text', object('Service', '', `spec: { ports: [{ port: {{ ${looked('text')} }} }] }`), 'port'],
      ['text', object('ConfigMap', '', `data: { a: [{{ ${looked('text')} }}] }`), 'data'],
      [
        'text',
        {
          'templates/it.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: {{ ${looked('text')} }} }`,
        },
        'metadata.name',
      ],
    ])('shows no rejected value that it looked up: %s (%#)', async (key, files, cause) => {
      const said = withoutValues(await install(files, {}, serverSide), {}, ['default']);
      expect(said).toContain(cause);
      expect(said).not.toContain(SECRETS[key].slice(0, 6));
    });
  });
});
