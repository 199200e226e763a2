import Type from 'typebox';
import type { TObject } from 'typebox';
import type { AnyKind, Crd } from '../sdk/kind.ts';
import { crdName, CRDS, groupOf, type Manifest } from '../sdk/kube/objects.ts';
import { integer, toStructural, type Rule, type Structural } from '../sdk/schema.ts';
import { LABELS } from './labels.ts';

const condition = (type: string, field: string): string =>
  `.status.conditions[?(@.type=="${type}")].${field}`;

const COLUMNS = [
  { name: 'Ready', type: 'string', jsonPath: condition('Ready', 'status') },
  { name: 'Drifted', type: 'string', jsonPath: condition('Drifted', 'status') },
  { name: 'Message', type: 'string', jsonPath: condition('Ready', 'message') },
  { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
];

export function crds(kinds: readonly AnyKind[]): Manifest[] {
  return kinds.flatMap((kind) =>
    kind.crd === 'foreign' || kind.crd.isPredecessors ? [] : [crdFor(kind, kind.crd)],
  );
}

function crdFor(kind: AnyKind, crd: Crd): Manifest {
  const { resource, identity } = kind;
  const { description, ...spec } = toStructural(kind.spec);
  const ownColumns = crd.columns?.filter(({ name }) => !COLUMNS.some((common) => common.name === name)) ?? [];
  return {
    apiVersion: CRDS.apiVersion,
    kind: CRDS.kind,
    metadata: { name: crdName(resource), labels: LABELS },
    spec: {
      group: groupOf(resource),
      names: {
        kind: resource.kind,
        listKind: `${resource.kind}List`,
        plural: resource.plural,
        singular: resource.kind.toLowerCase(),
        shortNames: crd.shortNames,
        categories: [...(crd.categories ?? []), 'hawser'],
      },
      scope: 'Namespaced',
      versions: [
        {
          name: resource.apiVersion.split('/')[1],
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: [...ownColumns, ...COLUMNS],
          selectableFields:
            identity &&
            [...identity.fields, ...(identity.narrowing?.fields ?? [])].map((path) => ({
              jsonPath: `.${path}`,
            })),
          schema: {
            openAPIV3Schema: withRules(
              {
                type: 'object',
                description,
                properties: {
                  apiVersion: { type: 'string' },
                  kind: { type: 'string' },
                  metadata: { type: 'object' },
                  spec: withRules(spec, kind.rules),
                  status: statusSchema(crd),
                },
              },
              crd.rules,
            ),
          },
        },
      ],
    },
  };
}

export function statusSchema(crd: Crd): Structural {
  const { required: _, ...schema } = toStructural(
    Type.Object({ ...crd.status?.properties, ...reportSchema(crd).properties }),
  );
  // With no status at all, kstatus would take a new object for a finished one.
  return { ...schema, default: { observedGeneration: -1 } };
}

function reportSchema({ conditionFields }: Crd): TObject {
  const text = Type.Optional(Type.String());
  const generation = Type.Optional(Type.Integer({ format: 'int64' }));
  const conditions = Type.Object({
    type: Type.String(),
    status: Type.String(),
    reason: text,
    message: text,
    lastTransitionTime: Type.Optional(Type.String({ format: 'date-time' })),
    observedGeneration: generation,
    ...conditionFields,
  });
  return Type.Object({
    observedGeneration: Type.Integer({
      format: 'int64',
      description: 'The generation that this status describes.',
    }),
    conditions: Type.Array(conditions, {
      description: 'Ready and Drifted; and Reconciling, Stalled or Paused while they hold.',
    }),
    drift: Type.Array(Type.Object({ path: Type.String(), desired: text, observed: text }), {
      description: 'The first 20 differences that stand. A secret one has no values.',
    }),
    driftOmitted: integer('How many more differences there are.'),
    lastHandledReconcileAt: Type.String({
      description: 'The last hawser.dev/reconcile-requested-at acted on.',
    }),
  });
}

function withRules(schema: Structural, rules: readonly Rule<never>[] = []): Structural {
  return rules.reduce(withRule, schema);
}

function withRule(schema: Structural, { cel, celOnField, message, field = '' }: Rule<never>): Structural {
  const property = schema.properties?.[field];
  const isAlwaysThere = schema.required?.includes(field) || property?.default !== undefined;
  if (property && celOnField && (isAlwaysThere || !cel)) {
    const checked = withRule(property, { cel: celOnField, message });
    return { ...schema, properties: { ...schema.properties, [field]: checked } };
  }
  if (!cel) throw new Error(`The rule "${message}" needs cel, or celOnField and a field of the schema`);
  const validation = { rule: cel, message, fieldPath: field ? `.${field}` : undefined };
  return {
    ...schema,
    'x-kubernetes-validations': [...(schema['x-kubernetes-validations'] ?? []), validation],
  };
}
