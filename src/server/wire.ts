import { Ajv, type ValidateFunction } from 'ajv';
import { controllerName, controllerType, finalizerOf, type Hook } from '../engine/controller.ts';
import type { Engine } from '../engine/engine.ts';
import type { ReconcileResponse } from '../engine/status/response.ts';
import type { Related } from '../sdk/kind.ts';
import { isA, type AnyObject, type KubeObject } from '../sdk/kube/objects.ts';
import type { ServedKind } from '../sdk/provider.ts';

/** Metacontroller copies the answer into an event, so the message names fields and quotes no values. */
export class MalformedRequest extends Error {}

type ObjectMaps = Record<string, Record<string, KubeObject> | null> | null;

interface HookRequest {
  controller?: { metadata?: { name?: string } };
  /** A composite's words, and those of every customize call. */
  parent?: AnyObject;
  children?: ObjectMaps;
  /** A decorator's. */
  object?: AnyObject;
  attachments?: ObjectMaps;
  related?: ObjectMaps;
  finalizing?: boolean;
}

/** From a hook's request to its response, in either of Metacontroller's formats. */
export async function handleHook(
  engine: Engine,
  kind: ServedKind,
  hook: Hook,
  body: unknown,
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
  const name = request.controller?.metadata?.name;
  const answer = await engine.reconcile(kind, {
    object,
    children: flatten(children),
    related: flatten(request.related),
    finalizer: name
      ? finalizerOf(isComposite ? 'CompositeController' : 'DecoratorController', name)
      : finalizerOf(controllerType(kind), controllerName(kind)),
    finalizing: request.finalizing ?? hook === 'finalize',
  });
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
    : { status, attachments: children, ...rest };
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

let validate: ValidateFunction<HookRequest> | undefined;

function checked(body: unknown): HookRequest {
  validate ??= new Ajv({
    strict: false,
    validateSchema: false,
    meta: false,
    inlineRefs: false,
  }).compile<HookRequest>(requestSchema());
  if (validate(body)) return body;
  const { instancePath = '', message = 'is malformed' } = validate.errors?.[0] ?? {};
  const path = instancePath.slice(1, 200).replaceAll('/', '.').replaceAll('~1', '/');
  throw new MalformedRequest(`${path || 'The request'} ${message}`);
}

/** All that the engine relies on. The spec is not in it: an invalid one is the object's fault, not the caller's. */
function requestSchema(): object {
  const text = { type: 'string' };
  const shape = (properties: object, required: string[] = []): object => ({
    type: 'object',
    properties,
    required,
  });
  const listOf = (items: object): object => ({ type: 'array', items });
  const mapOf = (values: object): object => ({
    type: 'object',
    nullable: true,
    additionalProperties: values,
  });
  const metadata = {
    name: { type: 'string', minLength: 1 },
    namespace: text,
    uid: text,
    resourceVersion: text,
    generation: { type: 'integer' },
    deletionTimestamp: { type: 'string', nullable: true },
    labels: mapOf(text),
    annotations: mapOf(text),
    finalizers: listOf(text),
    ownerReferences: listOf(shape({ uid: text })),
  };
  const status = shape({
    conditions: { ...listOf(shape({ type: text, status: text, message: text }, ['type'])), nullable: true },
    drift: listOf(shape({ path: text })),
  });
  const identity = ['apiVersion', 'kind', 'metadata'];
  const [parent, others] = [{ $ref: '#/$defs/parent' }, { $ref: '#/$defs/others' }];
  return {
    $defs: {
      parent: shape(
        { metadata: shape(metadata, ['name', 'namespace', 'uid']), status: { ...status, nullable: true } },
        identity,
      ),
      others: mapOf(
        mapOf(shape({ apiVersion: text, kind: text, metadata: shape(metadata, ['name']) }, identity)),
      ),
    },
    ...shape({
      controller: shape({ metadata: shape({ name: text }) }),
      parent,
      object: parent,
      children: others,
      attachments: others,
      related: others,
      finalizing: { type: 'boolean' },
    }),
  };
}
