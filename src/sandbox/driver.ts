import type { ValidateFunction } from 'ajv';
import { controllerName, controllerType, finalizerOf, hookPath } from '../engine/controller.ts';
import { controllers, DEFAULT_HOOK_URL } from '../manifests/controllers.ts';
import { statusSchema } from '../manifests/crds.ts';
import { isA, nameOf, type AnyObject, type Manifest, type Resource } from '../sdk/kube/objects.ts';
import type { ServedKind } from '../sdk/provider.ts';
import { toJsonSchema, withoutBigints } from '../sdk/validation.ts';
import { validatorOf } from '../sdk/validator.ts';
import { claimChildren, manageChildren } from './kubernetes/children.ts';
import type { Ref, SimulatedCluster } from './kubernetes/cluster.ts';

export type Post = (path: string, body: unknown) => Promise<unknown>;

/** A hook request, frozen at the time it was made. Sending it later replays a stale snapshot. */
export interface HookCall {
  kind: ServedKind;
  path: string;
  body: { controller?: Manifest };
  object: AnyObject;
  children: AnyObject[];
  related: AnyObject[];
  /** A timer, the period or a change has brought it. Any other call is made to force a check. */
  isRoutine?: boolean;
}

export interface HookResponse {
  status?: object | null;
  children?: Manifest[];
  attachments?: Manifest[];
  resyncAfterSeconds?: number;
  finalized?: boolean;
}

interface RelatedRule {
  apiVersion: string;
  resource: string;
  namespace?: string;
  names?: string[];
  labelSelector?: { matchLabels: Record<string, string> };
}

/** What Metacontroller does for one object, in three steps that a test can pull apart. */
export class HookDriver {
  post: Post;
  readonly #cluster: SimulatedCluster;
  readonly #kinds: readonly ServedKind[];
  readonly #controllers: Manifest[];
  #generation = 1;
  readonly #rules = new Map<string, RelatedRule[]>();

  constructor(cluster: SimulatedCluster, kinds: readonly ServedKind[], interval: number, post: Post) {
    this.#cluster = cluster;
    this.#kinds = kinds;
    this.#controllers = controllers(kinds, { hookUrl: DEFAULT_HOOK_URL, interval });
    this.post = post;
  }

  /** Adds the finalizer, claims the children, asks what is related, and builds the request. */
  async prepare(ref: Ref): Promise<HookCall> {
    const kind = this.#kinds.find(({ resource }) => isA(ref, resource));
    if (!kind) throw new Error(`No controller serves ${nameOf(ref)}`);
    let object = this.#cluster.get(ref);
    const { finalizers = [], deletionTimestamp } = object.metadata;
    if (kind.finalize && !deletionTimestamp && !finalizers.includes(finalizer(kind))) {
      object = this.#cluster.patch(object, { metadata: { finalizers: [...finalizers, finalizer(kind)] } });
    }
    const controller = this.#controllers[this.#kinds.indexOf(kind)];
    const childKinds = kind.children ?? [];
    const children = claimChildren(this.#cluster, object, childKinds);
    const rules = await this.#customize(kind, object, controller);
    const related = [...new Set(rules.flatMap((rule) => this.#select(rule)))];
    const finalizing = Boolean(deletionTimestamp && kind.finalize);

    const childMaps = toMaps(
      childKinds.map(({ resource }) => resource),
      children,
    );
    const body = {
      controller,
      ...(childKinds.length > 0
        ? { parent: object, children: childMaps }
        : { object, attachments: childMaps }),
      related: toMaps(
        rules.map((rule) => this.#resourceOf(rule)),
        related,
      ),
      finalizing,
    };
    return { kind, path: hookPath(kind, finalizing ? 'finalize' : 'sync'), body, object, children, related };
  }

  async send({ path, body, isRoutine }: HookCall): Promise<HookResponse> {
    // As after a change of the controller, when no check is skipped for being early.
    const metadata = { ...body.controller?.metadata, generation: isRoutine ? 1 : ++this.#generation };
    const controller = { ...body.controller, metadata };
    return (await this.post(path, { ...body, controller })) as HookResponse;
  }

  /** Stores the response. Leaving this step out is a dropped status write. */
  commit(call: HookCall, response: HookResponse): void {
    const { kind, object } = call;
    const live = this.#cluster.find(object);
    if (live?.metadata.uid !== object.metadata.uid) return;
    const isComposite = controllerType(kind) === 'CompositeController';
    // A decorator's writes are conditional; a composite's status replaces whatever is there.
    if (!isComposite && live.metadata.resourceVersion !== object.metadata.resourceVersion) return;

    const stamp = isComposite && { observedGeneration: object.metadata.generation };
    if (response.status || stamp) {
      const status = { ...response.status, ...stamp };
      checkStatus(kind, status);
      this.#cluster.setStatus(live, status);
    }
    const { finalizers = [], deletionTimestamp } = live.metadata;
    const isLetGo = response.finalized === true || !finalizers.includes(finalizer(kind));
    if (isComposite && !(deletionTimestamp && isLetGo)) {
      const children = { observed: call.children, desired: response.children ?? [] };
      manageChildren(this.#cluster, object, kind.children ?? [], children);
    }
    if (response.finalized) {
      this.#cluster.patch(live, {
        metadata: { finalizers: finalizers.filter((name) => name !== finalizer(kind)) },
      });
    }
  }

  /** Answers are cached by uid and generation. */
  async #customize(kind: ServedKind, parent: AnyObject, controller: unknown): Promise<RelatedRule[]> {
    if (!kind.related) return [];
    const key = `${parent.metadata.uid} ${parent.metadata.generation}`;
    if (!this.#rules.has(key)) {
      const response = await this.post(hookPath(kind, 'customize'), { controller, parent });
      this.#rules.set(key, (response as { relatedResources: RelatedRule[] }).relatedResources);
    }
    return this.#rules.get(key) ?? [];
  }

  #select(rule: RelatedRule): AnyObject[] {
    const labels = Object.entries(rule.labelSelector?.matchLabels ?? {});
    return this.#cluster
      .list(this.#resourceOf(rule), rule.namespace)
      .filter(({ metadata }) => rule.names?.includes(metadata.name) ?? true)
      .filter(({ metadata }) => labels.every(([key, value]) => metadata.labels?.[key] === value));
  }

  #resourceOf({ apiVersion, resource }: RelatedRule): Resource {
    const found = this.#cluster.resources.find(
      (one) => one.apiVersion === apiVersion && one.plural === resource,
    );
    if (!found) throw new Error(`Related resource ${resource} of ${apiVersion} is not installed`);
    return found;
  }
}

function finalizer(kind: ServedKind): string {
  return finalizerOf(controllerType(kind), controllerName(kind));
}

function toMaps(resources: readonly Resource[], objects: readonly AnyObject[]): object {
  const key = ({ metadata }: AnyObject): string =>
    [metadata.namespace, metadata.name].filter(Boolean).join('/');
  return Object.fromEntries(
    resources.map((resource) => [
      `${resource.kind}.${resource.apiVersion}`,
      Object.fromEntries(
        objects.filter((object) => isA(object, resource)).map((object) => [key(object), object]),
      ),
    ]),
  );
}

const statusValidators = new Map<Resource, ValidateFunction>();

/** A real API server would prune the field, and Metacontroller would then write the status on every call. */
function checkStatus({ crd, resource }: ServedKind, status: object): void {
  if (crd === 'foreign') return;
  const validate = statusValidators.get(resource) ?? validatorOf(toJsonSchema(statusSchema(crd), true));
  statusValidators.set(resource, validate);
  if (!validate(withoutBigints(status))) {
    throw new Error(
      `The status of a ${resource.kind} does not fit its CRD: ${JSON.stringify(validate.errors)}`,
    );
  }
}
