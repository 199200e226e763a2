import Type, { type Static, type TSchema } from 'typebox';
import { sameJson } from '../data/json.ts';
import { finalizerOf, type Hook } from '../engine/controller.ts';
import type { Engine } from '../engine/engine.ts';
import type { ReconcileResponse } from '../engine/status/response.ts';
import type { Related } from '../sdk/kind.ts';
import { isA, type AnyObject, type KubeObject } from '../sdk/kube/objects.ts';
import type { ServedKind } from '../sdk/provider.ts';
import { mapOf, validatorOf } from '../sdk/validator.ts';

/** Metacontroller copies the answer into an event, so the message names fields and quotes no values. */
export class MalformedRequest extends Error {}

const text = Type.String();
const nullable = { nullable: true };
const metadata = {
  name: Type.String({ minLength: 1 }),
  namespace: text,
  uid: text,
  resourceVersion: text,
  generation: Type.Integer(),
  deletionTimestamp: Type.String(nullable),
  labels: mapOf(text, nullable),
  annotations: mapOf(text, nullable),
  finalizers: Type.Array(text),
  ownerReferences: Type.Array(Type.Partial(Type.Object({ uid: text }))),
};
const objectWith = (required: string[], more = {}): TSchema =>
  Type.Object({ apiVersion: text, kind: text, metadata: Type.Object(metadata, { required }), ...more });
const condition = Type.Object({ type: text, status: Type.Optional(text), message: Type.Optional(text) });
const status = Type.Object(
  {
    conditions: Type.Optional(Type.Array(condition, nullable)),
    drift: Type.Optional(Type.Array(Type.Object({ path: Type.Optional(text) }))),
  },
  nullable,
);

// By reference, so that each is compiled once.
const $defs = {
  parent: objectWith(['name', 'namespace', 'uid'], { status: Type.Optional(status) }),
  others: mapOf(mapOf(objectWith(['name']), nullable), nullable),
};
type ObjectMaps = Record<string, Record<string, KubeObject> | null> | null;
const parent = Type.Optional(Type.Unsafe<AnyObject>(Type.Ref('#/$defs/parent')));
const others = Type.Optional(Type.Unsafe<ObjectMaps>(Type.Ref('#/$defs/others')));

/** All that the engine relies on. The spec is not in it: an invalid one is the object's fault, not the caller's. */
const HookRequest = Type.Object(
  {
    controller: Type.Optional(
      Type.Object({
        metadata: Type.Object({ name: text, generation: Type.Optional(Type.Integer()) }),
        spec: Type.Optional(Type.Object({ resyncPeriodSeconds: Type.Optional(Type.Integer()) })),
      }),
    ),
    /** A composite's words, and those of every customize call. */
    parent,
    children: others,
    /** A decorator's. */
    object: parent,
    attachments: others,
    related: others,
    finalizing: Type.Optional(Type.Boolean()),
  },
  { $defs },
);

/** From a hook's request to its response, in either of Metacontroller's formats. */
export async function handleHook(
  engine: Engine,
  kind: ServedKind,
  hook: Hook,
  body: unknown,
  onAnswer?: (object: AnyObject, resyncAfter?: number) => void,
): Promise<object> {
  const request = checked(body);
  const object = request.parent ?? request.object;
  if (!object) throw new MalformedRequest('The request has neither "parent" nor "object"');
  if (!isA(object, kind.resource)) {
    throw new MalformedRequest(
      `This route serves only kind ${kind.resource.kind} of ${kind.resource.apiVersion}`,
    );
  }
  if (hook === 'customize') return { relatedResources: (await engine.related(kind, object)).map(toRule) };

  const isComposite = request.parent !== undefined;
  const children = isComposite ? request.children : request.attachments;
  // Read as "none", they would all be deleted.
  if (children === undefined && kind.children?.length) {
    throw new MalformedRequest(`The request has no "${isComposite ? 'children' : 'attachments'}"`);
  }
  const { controller, finalizing } = request;
  if (!controller || finalizing === undefined) {
    throw new MalformedRequest(`The request has no "${controller ? 'finalizing' : 'controller'}"`);
  }
  const { resyncPeriodSeconds } = controller.spec ?? {};
  const answer = await engine.reconcile(kind, {
    object,
    children: flatten(children),
    related: flatten(request.related),
    finalizer: finalizerOf(
      isComposite ? 'CompositeController' : 'DecoratorController',
      controller.metadata.name,
    ),
    controllerGeneration: controller.metadata.generation,
    period: resyncPeriodSeconds && resyncPeriodSeconds * 1000,
    finalizing,
  });
  onAnswer?.(
    { ...object, status: (answer.status as AnyObject['status']) ?? object.status },
    answer.resyncAfter,
  );
  return toResponse(answer, object, isComposite);
}

function toResponse(
  { status, children, resyncAfter, finalized }: ReconcileResponse,
  object: AnyObject,
  isComposite: boolean,
): object {
  const rest = { resyncAfterSeconds: resyncAfter && Math.ceil(resyncAfter) / 1000, finalized };
  return isComposite
    ? { status: status ?? object.status ?? {}, children, ...rest }
    : // Metacontroller takes no status for the one that it has, and is spared reading and comparing it.
      { status: sameJson(status, object.status) ? null : status, attachments: children, ...rest };
}

function toRule(rule: Related): object {
  const { resource, namespace } = rule;
  const selection =
    'names' in rule
      ? { names: [...new Set(rule.names.filter(Boolean))] }
      : { labelSelector: { matchLabels: rule.labels } };
  return { apiVersion: resource.apiVersion, resource: resource.plural, namespace, ...selection };
}

function flatten(maps: ObjectMaps | undefined): KubeObject[] {
  return Object.values(maps ?? {}).flatMap((byName) => Object.values(byName ?? {}));
}

function checked(body: unknown): Static<typeof HookRequest> {
  const validate = validatorOf(HookRequest);
  if (validate(body)) return body;
  const { instancePath = '', message = 'is malformed' } = validate.errors?.[0] ?? {};
  const path = instancePath.slice(1, 200).replaceAll('/', '.').replaceAll('~1', '/');
  throw new MalformedRequest(`${path || 'The request'} ${message}`);
}
