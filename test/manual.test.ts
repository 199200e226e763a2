import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, it } from 'vitest';
import { COMMANDS } from '../src/cli/program.ts';
import { valuesSchema } from '../src/manifests/chart.ts';
import { PROVIDERS } from '../src/providers/index.ts';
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
      .filter((path) => path !== 'global')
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
    const sourceOf = (...folders) =>
      folders.flatMap((folder) => filesIn(`src/${folder}`, '.ts').map(read)).join();
    const verdicts = /\b(?:waiting|failed|stalled)\(\s*'([A-Z]\w+)'/g;
    const [common, table] = [sourceOf('sdk', 'engine', 'io'), section('docs/troubleshooting.md', 'Reasons')];
    // No status shows this one: the run that met it gives its own.
    const shown = found(common + sourceOf('providers'), verdicts).filter((reason) => reason !== 'HelmError');
    expect(missingFrom(manual, shown)).toEqual([]);
    expect(missingFrom(table, found(sourceOf('sdk', 'engine'), verdicts))).toEqual([]);
    expect(firstColumn(table).filter((reason) => !common.includes(`'${reason}'`))).toEqual([]);
  });

  it('has every metric and alert', () => {
    const metrics = new Metrics([]).registry.getMetricsAsArray().map(({ name }) => name);
    const alerts = found(read('charts/hawser/monitoring/alerts.yaml'), /alert: (\w+)/g);
    const ours = [...metrics.filter((name) => name.startsWith('hawser_')), ...alerts];
    expect(missingFrom(read('docs/monitoring.md'), ours)).toEqual([]);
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
