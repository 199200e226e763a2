import { isObject, type JsonObject } from '../data/json.ts';
import type { AnyKind } from '../sdk/kind.ts';
import { groupOf } from '../sdk/kube/objects.ts';
import { annotationChoices } from '../sdk/object-options.ts';
import { toStructural } from '../sdk/schema.ts';
import { toJsonSchema } from '../sdk/validation.ts';

/** The newest that both yaml-language-server and kubeconform read in full. */
const $schema = 'http://json-schema.org/draft-07/schema#';

/** For an editor. Any other document passes, so that it can be set for a whole folder. */
export function combinedSchema(kinds: readonly AnyKind[]): object {
  return {
    $schema,
    title: 'Hawser',
    properties: {
      apiVersion: { examples: [...new Set(kinds.map(({ resource }) => resource.apiVersion))] },
      kind: { examples: [...new Set(kinds.map(({ resource }) => resource.kind))] },
    },
    allOf: kinds.map((kind) => ({
      if: { type: 'object', required: ['apiVersion', 'kind'], properties: identityOf(kind) },
      // oxlint-disable-next-line unicorn/no-thenable -- It is JSON Schema's keyword.
      then: schemaOf(kind),
    })),
  };
}

/** By path: `{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json` to kubeconform. */
export function schemaFiles(kinds: readonly AnyKind[]): [path: string, schema: object][] {
  return kinds.map((kind) => {
    const { resource } = kind;
    const path = `${groupOf(resource)}/${resource.kind.toLowerCase()}_${resource.apiVersion.split('/')[1]}.json`;
    return [path, { $schema, ...schemaOf(kind) }];
  });
}

function identityOf({ resource }: AnyKind): object {
  return { apiVersion: { const: resource.apiVersion }, kind: { const: resource.kind } };
}

function schemaOf(kind: AnyKind): object {
  const { description, ...spec } = toStructural(kind.spec);
  const annotations = [...annotationChoices(kind)].map(([key, choices]) => [
    key,
    { type: 'string', enum: choices },
  ]);
  const texts = { type: ['object', 'null'], additionalProperties: { type: ['string', 'null'] } };
  return {
    title: kind.resource.kind,
    description,
    type: 'object',
    required: ['apiVersion', 'kind', 'metadata', ...(spec.required ? ['spec'] : [])],
    additionalProperties: kind.crd !== 'foreign' && kind.crd.isPredecessors === true,
    properties: {
      ...identityOf(kind),
      metadata: {
        type: 'object',
        properties: {
          name: { type: 'string' },
          namespace: { type: ['string', 'null'] },
          labels: texts,
          annotations: { ...texts, properties: Object.fromEntries(annotations) as object },
        },
      },
      spec: {
        description,
        ...portable(toJsonSchema(spec, kind.crd !== 'foreign') as JsonObject, !spec.required),
      },
      status: {},
    },
  };
}

/** Without Kubernetes' own keywords, and with the null that the API server takes for an absent field. */
function portable(schema: JsonObject, isOptional: boolean): JsonObject {
  const { properties, items, additionalProperties, format: _, nullable, ...rest } = schema;
  const node = Object.fromEntries(
    Object.entries(rest).filter(([keyword]) => !keyword.startsWith('x-kubernetes-')),
  );
  const required = [schema.required].flat();
  const members = Object.entries(isObject(properties) ? properties : {}) as [string, JsonObject][];
  return {
    ...node,
    ...((isOptional || nullable === true) && {
      type: node.type && [node.type, 'null'].flat(),
      enum: node.enum && [node.enum, null].flat(),
    }),
    properties:
      properties &&
      Object.fromEntries(members.map(([name, one]) => [name, portable(one, !required.includes(name))])),
    items: isObject(items) ? portable(items, false) : undefined,
    additionalProperties: isObject(additionalProperties)
      ? portable(additionalProperties, true)
      : additionalProperties,
  };
}
