import { stringifyJson } from '../../src/data/json.ts';
import { controllerName, controllerType, finalizerOf } from '../../src/engine/controller.ts';
import type { ServedKind } from '../../src/sdk/provider.ts';
import { toStructural, type Structural } from '../../src/sdk/schema.ts';

/** A kind's page of the manual, in Markdown. */
export function referencePage(kind: ServedKind, example: string | undefined): string {
  const { resource, provider, driftPolicies, crd, rules = [] } = kind;
  const spec = toStructural(kind.spec);
  const status = crd !== 'foreign' && crd.status && toStructural(crd.status);
  const constraints = [...rules, ...(crd === 'foreign' ? [] : (crd.rules ?? []))].map(
    ({ message }) => `- ${message}`,
  );
  const reasons = Object.entries(kind.reasons).flatMap(([name, { meaning }]) =>
    meaning ? `- ${code(name)}: ${meaning}` : [],
  );
  const finalizer = kind.finalize ? code(finalizerOf(controllerType(kind), controllerName(kind))) : 'none';
  const sections = [
    `# ${resource.kind}`,
    "<!-- Generated from the kind's schema by `npm run generate`. -->",
    spec.description,
    [
      `- API: ${code(resource.apiVersion)}, plural ${code(resource.plural)}`,
      `- Drift policies: ${driftPolicies.map((policy, index) => code(policy) + (index ? '' : ' (default)')).join(', ')}`,
      `- Finalizer: ${finalizer}`,
      `- See also: [the provider](../../${provider}.md), [drift and status](../../drift.md)`,
    ].join('\n'),
    example && `## Example\n\n\`\`\`yaml\n${example.trim()}\n\`\`\``,
    `## ${crd === 'foreign' ? 'Fields that Hawser reads' : 'Spec'}\n\n${table(spec)}`,
    constraints.length > 0 && `## Rules\n\n${[...new Set(constraints)].join('\n')}`,
    status && `## Status\n\nBeside the fields that every kind has:\n\n${table({ ...status, required: [] })}`,
    reasons.length > 0 && `## Reasons\n\n${reasons.join('\n')}`,
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

function table(schema: Structural): string {
  return ['| Field | Type | Description |', '|---|---|---|', ...rows(schema, '')].join('\n');
}

function rows({ properties = {}, required = [] }: Structural, prefix: string): string[] {
  return Object.entries(properties).flatMap(([name, property]) => {
    const choices = property.enum ?? property.items?.enum;
    const notes = [
      required.includes(name) && 'Required.',
      property.description,
      choices && `One of ${choices.map((choice) => code(String(choice))).join(', ')}.`,
      property.default !== undefined && `Default ${code(stringifyJson(property.default))}.`,
    ];
    const description = notes.filter(Boolean).join(' ').replaceAll('|', '\\|').replaceAll('\n', ' ');
    return [
      `| ${code(prefix + name)} | ${typeName(property)} | ${description} |`,
      ...rows(property.items ?? property, `${prefix}${name}${property.items ? '[]' : ''}.`),
    ];
  });
}

function typeName(schema: Structural): string {
  if (schema['x-kubernetes-int-or-string']) return 'integer or string';
  if (schema.items) return `list of ${typeName(schema.items)}`;
  if (schema.additionalProperties) return `map of ${typeName(schema.additionalProperties)}`;
  return schema.type ?? 'any';
}

function code(text: string): string {
  return `\`${text}\``;
}
