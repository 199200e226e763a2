import { spawn } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, it, onTestFinished } from 'vitest';
import { toYaml, toYamlStream } from '../../src/manifests/yaml.ts';
import { AWKWARD_NAMES } from '../commands/graph/names.ts';
import { bound, shop } from '../commands/graph/shop.ts';
import { manifest, named } from '../providers/rabbitmq/manifests.ts';
import { folderWith, hawser } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { lacks, programPath, ROOT } from '../support/needs.ts';
import { run } from '../support/process.ts';

// Mermaid and jsdom are too large for `npm ci`, so .ci/tools installs them beside the language server.
const SERVER = 'yaml-language-server';
const beside = () => createRequire(realpathSync(programPath(SERVER)));

/** In a process of its own, since Mermaid needs a global window. */
async function parsedByMermaid(input) {
  const [jsdom, mermaid] = ['jsdom', 'mermaid'].map((name) => pathToFileURL(beside().resolve(name)).href);
  const script = `
    globalThis.window = new (await import('${jsdom}')).JSDOM().window;
    globalThis.document = window.document;
    const { default: mermaid } = await import('${mermaid}');
    const text = (await import('node:fs')).readFileSync(0, 'utf8');
    await mermaid.parse(text);
    const { db } = await mermaid.mermaidAPI.getDiagramFromText(text);
    console.log(JSON.stringify([[...db.getVertices().values()], db.getEdges()].map((all) => all.map((one) => one.text))));`;
  const { stdout, stderr } = await run(process.execPath, ['--input-type=module', '-e', script], { input });
  expect(stderr).toBe('');
  // It keeps a code in this form until it draws.
  const decoded = (text) =>
    text.replaceAll(/ﬂ°°(\d+)¶ß/g, (_, code) => String.fromCodePoint(code)).replaceAll('\u200B', '');
  const [nodes, edges] = JSON.parse(stdout).map((texts) => texts.map(decoded));
  return { nodes, edges };
}

describe.skipIf(lacks(SERVER))("Mermaid's parser", () => {
  it('reads every name as text', async () => {
    const objects = AWKWARD_NAMES.flatMap((name, at) => [
      named('Queue', `q${at}`, { name }),
      manifest('Binding', `b${at}`, bound('amq.topic', name, name).spec),
    ]);
    const { nodes, edges } = await parsedByMermaid(
      (await hawser(['graph', '-f', '-'], { input: toYamlStream(objects) })).stdout,
    );
    expect(new Set(edges)).toEqual(new Set(AWKWARD_NAMES));
    expect(nodes).toEqual(expect.arrayContaining(AWKWARD_NAMES.map((name) => `${name}<br>queue`)));
  });

  it('reads a change, with every provider', async () => {
    const examples = ['rabbitmq', 'instaclustr', 'redpanda', 'armada/armadachartgroup.yaml'].map((name) =>
      join(ROOT, 'examples', name),
    );
    const base = folderWith({ 'shop.yaml': toYamlStream(shop(30)) });
    const { nodes, edges } = await parsedByMermaid(
      (await hawser(['graph', '-f', examples.join(), '--base', base])).stdout,
    );
    expect(nodes).toContain('stock.retry<br>queue (removed)');
    expect(edges).toContain('then<br>(added)');
  });
});

it.skipIf(lacks(SERVER))('yaml-language-server chooses by kind, and shows the descriptions', async () => {
  const folder = folderWith({ 'hawser.json': (await hawser(['manifests', 'schemas'])).stdout });
  const others = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data: {} };
  const objects = [
    named('Queue', 'a', { durabel: true, durable: true }),
    named('Policy', 'a', { pattern: '', definition: {} }),
    others,
  ];
  const text = `# yaml-language-server: $schema=hawser.json\n${objects.map(toYaml).join('---\n')}`;
  const lineOf = (word) => text.split('\n').findIndex((line) => line.includes(word));

  const server = spawn(programPath(SERVER), ['--stdio']);
  onTestFinished(() => void server.kill());
  const { createMessageConnection } = beside()('vscode-jsonrpc/node');
  const editor = createMessageConnection(server.stdout, server.stdin);
  let diagnostics;
  editor.onNotification('textDocument/publishDiagnostics', (said) => (diagnostics = said.diagnostics));
  // Without this it would fetch a catalogue of schemas.
  const yaml = {
    validate: true,
    hover: true,
    schemaStore: { enable: false },
    kubernetesCRDStore: { enable: false },
  };
  editor.onRequest('workspace/configuration', ({ items }) =>
    items.map(({ section }) => (section === 'yaml' ? yaml : {})),
  );
  editor.listen();
  await editor.sendRequest('initialize', {
    capabilities: { workspace: { configuration: true } },
    rootUri: pathToFileURL(folder).href,
  });
  await editor.sendNotification('initialized', {});
  const textDocument = {
    uri: pathToFileURL(join(folder, 'a.yaml')).href,
    languageId: 'yaml',
    version: 1,
    text,
  };
  await editor.sendNotification('textDocument/didOpen', { textDocument });

  await eventually(() =>
    expect(diagnostics).toMatchObject([
      { message: expect.stringContaining('durabel'), range: { start: { line: lineOf('durabel') } } },
    ]),
  );
  const hover = await editor.sendRequest('textDocument/hover', {
    textDocument,
    position: { line: lineOf('durable'), character: 4 },
  });
  expect(hover.contents.value).toContain('survives a restart');
});
