import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, it } from 'vitest';
import { valuesSchema } from '../../scripts/generate/chart-values.ts';
import { COMMANDS } from '../../src/cli/program.ts';
import { PROVIDERS } from '../../src/providers/index.ts';
import { hawser } from '../support/cli.ts';
import { parseManifests } from '../support/kube-api.ts';
import { blocksOf, PAGES, read } from '../support/manual.ts';
import { ROOT } from '../support/needs.ts';

const found = (text, pattern) => [...new Set([...text.matchAll(pattern)].map((match) => match[1]))];
const missingFrom = (text, names) => names.filter((name) => !text.includes(`\`${name}\``));
const section = (path, heading) => read(path).split(`\n## ${heading}\n`)[1].split('\n## ')[0];
const withoutCode = (text) => text.replaceAll(/^( *)```\w+\n.*?^\1```$/gms, '');

/** Where a page's links lead within the repository. */
const linksOf = (page) =>
  found(withoutCode(read(page)), /\]\((?!https?:)([^)\s]+)\)/g).map((link) => {
    const [file, anchor] = link.split('#');
    return { link, anchor, target: file ? join(dirname(page), file) : page };
  });

const manual = PAGES.map(read).join('\n');
const FLAG = /(?<![\w-])(--[a-z][\w-]*)/g;

describe('the manual', () => {
  it.each(COMMANDS.map(({ name }) => name))(
    'has the flags of `hawser %s --help`, and gives it no other',
    async (name) => {
      const flags = found((await hawser([name, '--help'])).stdout, /^ {2}(?:-\w, )?(--[\w-]+)/gm);
      expect(missingFrom(section('docs/reference/commands.md', `hawser ${name}`), flags)).toEqual(['--help']);

      const uses = found(
        manual.replaceAll('\\\n', ''),
        new RegExp(`(?<!(?:install|upgrade|get) )hawser ${name} ([^\`|&\n]*)`, 'g'),
      );
      expect(found(uses.join(' '), FLAG).filter((flag) => !flags.includes(flag))).toEqual([]);
    },
  );

  it('sets only values that the chart accepts', () => {
    const ajv = new Ajv({ strict: false });
    const nested = (assignment) => {
      const [path, value] = assignment.split('=');
      return path.split('.').reduceRight((inner, key) => ({ [key]: inner }), parseManifests(value)[0]);
    };
    const examples = [
      ...found(manual, /```yaml\n# values\.yaml\n([^`]*)/g).flatMap(parseManifests),
      ...found(manual, /--set ([\w.-]+=[\w./:-]+)/g).map(nested),
    ];
    expect(examples.length).toBeGreaterThan(3);
    expect(examples.filter((values) => !ajv.validate(valuesSchema(PROVIDERS), values))).toEqual([]);
  });

  it('shows only manifests that are valid', async () => {
    const isManifest = (block) => /^apiVersion: /m.test(block);
    for (const page of PAGES.filter(
      (one) => one !== 'docs/contributing.md' && !one.includes('/reference/'),
    )) {
      const applied = found(read(page), /<<EOF\n(.*?)^EOF$/gms);
      // One at a time, since a page may show two versions of one object.
      for (const block of [...blocksOf(page, { language: 'yaml' }), ...applied].filter(isManifest)) {
        const flags = block.includes('armada.airshipit.org/v1\n') ? ['--armada-v1'] : [];
        const { code, stdout, stderr } = await hawser(['validate', '-f', '-', ...flags], { input: block });
        expect(code, `${page}\n${stdout}${stderr}`).toBe(0);
      }
    }
  }, 180_000);

  it('explains the code of every finding', () => {
    const source = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((name) => name.endsWith('.ts'));
    const codes = found(
      source.map((name) => read(join('src', name))).join(),
      /\b(?:problem|note)\(\s*'([A-Z]\w+)'/g,
    );
    expect(codes).toContain('OldWebhooks');
    expect(missingFrom(manual, codes)).toEqual([]);
  });

  it("shows in the README what the tutorial's test runs", () => {
    const under = (heading, language) => blocksOf('docs/tutorial.md', { heading, language })[0];
    const [, manifest] = /<<EOF\n([^]*)EOF/.exec(under('4. Declare a queue', 'sh'));
    for (const text of [under('2. Install the chart', 'sh'), manifest, under('5. See a drift', 'text')])
      expect(read('README.md')).toContain(text);
  });

  it('has no broken link', () => {
    const anchorsOf = (path) =>
      found(withoutCode(read(path)), /^#+ (.*)$/gm).map((title) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
    const isBroken = ({ target, anchor }) =>
      !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
    const broken = PAGES.flatMap((page) =>
      linksOf(page)
        .filter(isBroken)
        .map(({ link }) => `${page}: ${link}`),
    );
    expect(broken).toEqual([]);
  });

  it('has no page that the README does not lead to', () => {
    const reached = new Set(['README.md']);
    for (const page of reached)
      for (const { target } of linksOf(page)) if (PAGES.includes(target)) reached.add(target);
    expect(PAGES.filter((page) => !reached.has(page))).toEqual([]);
  });
});

it('the chart and the manual name the version of the package', () => {
  const { version } = JSON.parse(read('package.json'));
  expect(parseManifests(read('charts/hawser/Chart.yaml'))).toMatchObject([{ version, appVersion: version }]);
  expect(found(manual, /hawser[:-](\d+\.\d+\.\d+)/g)).toEqual([version]);
});
