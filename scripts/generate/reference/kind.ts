import { stringifyJson } from '../../../src/data/json.ts';
import { controllerName, controllerType, finalizerOf } from '../../../src/engine/controller.ts';
import type { ServedKind } from '../../../src/sdk/provider.ts';
import type { Explanation, ProviderReference } from '../../../src/sdk/reference.ts';
import { toStructural, type Rule, type Structural } from '../../../src/sdk/schema.ts';
import { code, explanations, glossary, page, section, sections, table, type Block } from './markdown.ts';

interface Row {
  path: string;
  type: string;
  text: string[];
}

/** A kind's page of the manual. It throws where the reference names a field or a reason that is not there. */
export function kindPage(kind: ServedKind, provider: ProviderReference, example: string | undefined): string {
  const { resource, driftPolicies, crd } = kind;
  const { fields = {}, notes, reasons = [], stored } = provider.kinds[resource.kind] ?? {};
  const schema = toStructural(kind.spec);
  const spec = rows(schema, '');
  const status =
    crd !== 'foreign' && crd.status ? rows({ ...toStructural(crd.status), required: [] }, 'status.') : [];

  const rules: Rule<never>[] = [...(kind.rules ?? []), ...(crd === 'foreign' ? [] : (crd.rules ?? []))];
  const otherRules = new Set<string>();
  for (const { field, message } of rules) {
    const row = message.startsWith(`${field} cannot be changed`) && spec.find(({ path }) => path === field);
    if (!row)
      otherRules.add(field && !message.includes(field) ? `- ${code(field)}: ${message}` : `- ${message}`);
    else if (!row.text.join().includes(' be changed')) row.text.push('Cannot be changed.');
  }
  for (const [path, text] of Object.entries(fields)) {
    const row = [...spec, ...status].find((one) => one.path === path);
    if (!row) throw new Error(`The reference describes ${path}, which ${resource.kind} does not have`);
    row.text.push(text);
  }
  const explain = (name: string): [string, Explanation] => {
    const explanation = provider.reasons[name];
    if (!explanation) throw new Error(`The reference of ${resource.kind} does not explain ${name}`);
    return [name, explanation];
  };

  const finalizer = kind.finalize ? code(finalizerOf(controllerType(kind), controllerName(kind))) : 'none';
  return page(
    resource.kind,
    schema.description,
    [
      `- API: ${code(resource.apiVersion)}, plural ${code(resource.plural)}`,
      `- Drift policies: ${driftPolicies.map((policy, index) => code(policy) + (index ? '' : ' (default)')).join(', ')}`,
      `- Finalizer: ${finalizer}`,
      ...(kind.specMayHoldSecrets
        ? ['- Its spec can hold passwords, so the `view` role may not read it']
        : []),
      `- See also: [what all ${provider.title} kinds share](README.md), [annotations](/reference/annotations.md), [status](/reference/status.md)`,
    ].join('\n'),
    section('Example', example && `\`\`\`yaml\n${example.trim()}\n\`\`\``),
    section(crd === 'foreign' ? 'Fields that Hawser reads' : 'Spec', fieldTable(spec)),
    section('Rules', [...otherRules].join('\n')),
    ...sections(notes),
    section('Status', fieldTable(status)),
    section('Reasons', explanations('Reason', Object.fromEntries(reasons.map(explain)))),
    section('What is stored', storedTable(stored)),
  );
}

export function storedTable(stored: Record<string, string> = {}): Block {
  const isInMemory = Object.keys(stored).some((name) => /^(facts|claims)\./.test(name));
  const where =
    '`facts` and `claims` are in the annotation [`state.hawser.dev/memory`](/reference/status.md#what-is-stored).';
  const names = glossary(['Name', 'Content'], stored);
  return isInMemory ? `${where}\n\n${names}` : names;
}

function fieldTable(fields: Row[]): Block {
  return table(
    ['Field', 'Type', 'Description'],
    fields.map(({ path, type, text }) => [code(path), type, text.join(' ')]),
  );
}

function rows({ properties = {}, required = [] }: Structural, prefix: string): Row[] {
  return Object.entries(properties).flatMap(([name, property]) => {
    const choices = property.enum ?? property.items?.enum;
    const text = [
      required.includes(name) && 'Required.',
      property.description,
      choices && `One of ${choices.map((choice) => code(String(choice))).join(', ')}.`,
      property.default !== undefined && `Default ${code(stringifyJson(property.default))}.`,
    ].filter((part) => typeof part === 'string');
    return [
      { path: prefix + name, type: typeName(property), text },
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
