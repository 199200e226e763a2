import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, it } from 'vitest';
import { COMMANDS } from '../src/cli/program.ts';
import { valuesSchema } from '../scripts/generate/chart.ts';
import { PROVIDERS } from '../src/providers/index.ts';
import { kindsOf } from '../src/sdk/provider.ts';
import { COMMON_REASONS } from '../src/sdk/reasons.ts';
import { readSettings } from '../src/sdk/settings.ts';
import { Metrics } from '../src/server/metrics.ts';
import { hawser } from './support/cli.ts';
import { parseManifests } from './support/kube-api.ts';
import { ROOT } from './support/needs.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const filesIn = (folder, ending) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((name) => name.endsWith(ending))
    .map((name) => join(folder, name));
const found = (text, pattern) => [...new Set([...text.matchAll(pattern)].map((match) => match[1]))];
const missingFrom = (text, names) => names.filter((name) => !text.includes(`\`${name}\``));
const section = (path, heading) => read(path).split(`\n## ${heading}\n`)[1].split('\n## ')[0];
const firstColumn = (text) => found(found(text, /^\| (`.*?) \|/gm).join(), /`(.+?)`/g);

const pages = ['README.md', 'CHANGELOG.md', ...filesIn('docs', '.md')].filter((path) =>
  existsSync(join(ROOT, path)),
);
const manual = pages.map(read).join('\n');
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

  it("has each of the chart's values, and no other", () => {
    const pathsIn = ({ properties = {} }) =>
      Object.entries(properties).flatMap(([key, schema]) => {
        const below = /^(settings|selector)$/.test(key) ? [] : pathsIn(schema);
        return below.length > 0 ? below.map((path) => `${key}.${path}`) : [key];
      });
    const paths = pathsIn(valuesSchema(PROVIDERS))
      .filter((path) => !/(^|\.)global$/.test(path))
      .map((path) => path.replace(/^providers\.\w+/, 'providers.<name>'));
    expect(new Set(firstColumn(section('docs/configuration.md', 'Chart values')))).toEqual(new Set(paths));
  });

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

  it('explains every reason that the code gives, and troubleshoots none that it does not', () => {
    const table = section('docs/guides/troubleshoot.md', 'Reasons');
    const settings = readSettings(
      PROVIDERS.flatMap((provider) => provider.settings),
      {},
    );
    const reasons = new Set(kindsOf(PROVIDERS, settings).flatMap((kind) => Object.keys(kind.reasons)));
    // No status shows these: a run that meets the first gives its own, and during a repair the status stands.
    for (const unshown of ['HelmError', 'Repairing']) reasons.delete(unshown);
    expect(missingFrom(manual, [...reasons])).toEqual([]);
    // `NotChecked` is no verdict's: it stands on the condition `Drifted`.
    expect(new Set(firstColumn(table))).toEqual(new Set([...Object.keys(COMMON_REASONS), 'NotChecked']));
  });

  it('has every metric and alert', () => {
    const metrics = new Metrics([]).registry.getMetricsAsArray().map(({ name }) => name);
    const alerts = found(read('charts/hawser/monitoring/alerts.yaml'), /alert: (\w+)/g);
    const ours = [...metrics.filter((name) => name.startsWith('hawser_')), ...alerts];
    expect(missingFrom(read('docs/guides/monitor.md'), ours)).toEqual([]);
  });

  it('has no broken link', () => {
    const anchorsOf = (path) =>
      found(read(path), /^#+ (.*)$/gm).map((title) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
    const broken = pages.flatMap((page) =>
      found(read(page), /\]\((?!https?:)([^)\s]+)\)/g)
        .filter((link) => {
          const [file, anchor] = link.split('#');
          const target = file ? join(dirname(page), file) : page;
          return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
        })
        .map((link) => `${page}: ${link}`),
    );
    expect(broken).toEqual([]);
  });
});

it('the chart and the manual name the version of the package', () => {
  const { version } = JSON.parse(read('package.json'));
  expect(parseManifests(read('charts/hawser/Chart.yaml'))).toMatchObject([{ version, appVersion: version }]);
  expect(found(manual, /hawser[:-](\d+\.\d+\.\d+)/g)).toEqual([version]);
});
