import { COMMANDS } from '../../../src/cli/program.ts';
import { reference as armada } from '../../../src/providers/armada/reference/index.ts';
import { reference as instaclustr } from '../../../src/providers/instaclustr/reference/index.ts';
import { reference as rabbitmq } from '../../../src/providers/rabbitmq/reference/index.ts';
import { reference as redpanda } from '../../../src/providers/redpanda/reference/index.ts';
import type { Provider, ServedKind } from '../../../src/sdk/provider.ts';
import type { ProviderReference } from '../../../src/sdk/reference.ts';
import { toStructural } from '../../../src/sdk/schema.ts';
import { defaultKinds } from '../kinds.ts';
import { annotationsPage } from './annotations.ts';
import { chartPage } from './chart.ts';
import { commandsPage, OUTPUT_PAGES } from './commands/index.ts';
import { environmentPage } from './environment.ts';
import { kindPage, storedTable } from './kind.ts';
import { limitsPage } from './limits.ts';
import { code, explanations, linkedFrom, page, section, sections, table } from './markdown.ts';
import { metricsPage } from './metrics.ts';
import { statusPage } from './status.ts';

export const REFERENCES: Record<string, ProviderReference> = { rabbitmq, instaclustr, redpanda, armada };

/** The pages of docs/reference, by their path in the repository. */
export function referenceFiles(
  providers: readonly Provider[],
  read: (path: string) => string | undefined,
): Record<string, string> {
  const pages: Record<string, string> = {
    'status.md': statusPage(),
    'annotations.md': annotationsPage(),
    'commands.md': commandsPage(COMMANDS),
    ...Object.fromEntries(Object.entries(OUTPUT_PAGES).map(([name, text]) => [`commands/${name}.md`, text])),
    'environment.md': environmentPage(),
    'chart.md': chartPage(providers, read('charts/hawser/values.yaml') ?? ''),
    'metrics.md': metricsPage(read('charts/hawser/monitoring/alerts.yaml') ?? ''),
    'limits.md': limitsPage(),
  };
  const common = Object.entries(pages).map(
    ([file, text]) => `- [${text.slice(2, text.indexOf('\n'))}](${file})`,
  );
  const contents: string[][] = [];
  for (const provider of providers) {
    const { name } = provider;
    const reference = REFERENCES[name];
    if (!reference) throw new Error(`The provider ${name} has no reference`);
    const kinds = defaultKinds([provider]);
    const unknown = Object.keys(reference.kinds).find(
      (one) => !kinds.some((kind) => kind.resource.kind === one),
    );
    if (unknown) throw new Error(`The reference describes ${unknown}, which is no kind of ${name}`);

    pages[`${name}/README.md`] = providerPage(reference, kinds);
    for (const kind of kinds) {
      pages[`${name}/${fileOf(kind)}.md`] = kindPage(
        kind,
        reference,
        read(`examples/${name}/${fileOf(kind)}.yaml`),
      );
    }
    contents.push([
      `[${reference.title}](${name}/README.md)`,
      kinds.map((kind) => `[${kind.resource.kind}](${name}/${fileOf(kind)}.md)`).join(', '),
    ]);
  }
  pages['README.md'] = page(
    'Reference',
    section(
      'Kinds',
      "A provider's page has what its kinds share, with their reasons, events and findings.",
      table(['Provider', 'Kinds'], contents),
    ),
    section('For all providers', ...common),
  );
  return Object.fromEntries(
    Object.entries(pages).map(([file, text]) => {
      const path = `docs/reference/${file}`;
      return [path, linkedFrom(path, text)];
    }),
  );
}

function providerPage(reference: ProviderReference, kinds: ServedKind[]): string {
  const { title, notes, annotations = {}, reasons, events, findings, stored } = reference;
  return page(
    `${title} reference`,
    table(
      ['Kind', 'Describes'],
      kinds.map((kind) => [
        `[${kind.resource.kind}](${fileOf(kind)}.md)`,
        toStructural(kind.spec).description?.split(/(?<=\.) /)[0] ?? '',
      ]),
    ),
    ...sections(notes),
    section(
      'Annotations and labels',
      table(
        ['Key', 'On', 'Meaning'],
        Object.entries(annotations).map(([key, cells]) => [code(key), ...cells]),
      ),
    ),
    section(
      'Reasons',
      'Its kinds can also give [the common reasons](/reference/status.md#reasons).',
      explanations('Reason', reasons),
    ),
    section('Events', explanations('Event', events)),
    section('Findings', explanations('Code', findings)),
    section('What is stored', storedTable(stored)),
  );
}

function fileOf({ resource }: ServedKind): string {
  return resource.kind.toLowerCase();
}
