import type { JsonObject } from '../../../../data/json.ts';
import { setAt, valueAt } from '../../../../data/paths.ts';
import type { Access, Prerequisite, Related } from '../../../../sdk/kind.ts';
import { nameOf, type KubeObject, type Resource } from '../../../../sdk/kube/objects.ts';
import { orProblem, type Reads } from '../../../../sdk/requests.ts';
import { invalidSpec, Problem, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { provenId } from '../../ownership.ts';
import type { Application } from '../applications/application.ts';
import { getReferred, requireOwnersConsent } from '../consent.ts';
import type { ClusterObject, Context } from './context.ts';
import { forCentre, isOfCentre } from './data-centres.ts';
import { settingAt } from './fields.ts';
import type { ClusterSpec } from './spec.ts';

/** A place in a spec that names another cluster. */
export interface Link {
  to: Resource;
  /** The path of the id. */
  id: string;
  /** The path of a reference, which wins over the id. */
  ref?: string;
  /** The id is its data centre's. */
  toDataCentre?: boolean;
}

type Reference = Partial<Record<'name' | 'namespace' | 'clusterKind' | 'cdcName', string>>;

type Linker = Pick<Context, 'app' | 'options' | 'object'>;

export interface Linked {
  /** With the id for each reference, and with none where that is not known. */
  spec: ClusterSpec;
  /** Why nothing can be created from it yet. */
  obstacle?: Verdict;
  awaits: Prerequisite[];
}

/** A cluster that exists outlives the objects that it refers to, so nothing is thrown. */
export function* resolveLinks(context: Linker): Reads<Linked> {
  const { app, object } = context;
  const spec = structuredClone(app.normalize?.(object.spec) ?? object.spec);
  const linked: Linked = { spec, awaits: [] };
  for (const link of linksIn(app, spec)) {
    const reference = referenceAt(spec, link);
    if (!reference?.name) continue;
    const id = yield* orProblem(idOf(context, link, reference, linked.awaits));
    if (id instanceof Problem) linked.obstacle ??= id.verdict;
    setAt(spec as JsonObject, link.id, id instanceof Problem ? '' : id);
  }
  return linked;
}

function* idOf(
  { options, object }: Linker,
  link: Link,
  reference: Reference,
  awaits: Prerequisite[],
): Reads<string> {
  const { to, ref, toDataCentre } = link;
  const { name = '', namespace, cdcName } = reference;
  const fault = faultIn(link, reference);
  if (fault) throw invalidSpec(fault);
  const metadata = { name, namespace: namespace || object.metadata.namespace };
  const label = nameOf({ kind: to.kind, metadata });
  const target = yield* getReferred<ClusterObject>(options, object, to, metadata);
  const id = target && provenId(target);
  if (!id) awaits.push({ key: label, name: `the cluster of ${label}` });
  if (!id || target.status?.state !== 'RUNNING')
    throw new Problem(waiting('WaitingForCluster', `${label} has no running cluster`));
  const centre = target.status.dataCentres?.find((each) => !cdcName || each.name === cdcName)?.id;
  if (!centre) throw invalidSpec(`spec.${ref}.cdcName is ${cdcName}, but ${label} has no such data centre`);
  return toDataCentre ? centre : id;
}

const faultIn = ({ to, ref }: Link, { name, clusterKind }: Reference = {}): string | undefined =>
  name && clusterKind && clusterKind !== to.kind ? `spec.${ref}.clusterKind must be ${to.kind}` : undefined;

export const linkFaults = (app: Application, spec: ClusterSpec): string[] =>
  linksIn(app, spec).flatMap((link) => faultIn(link, referenceAt(spec, link)) ?? []);

/** An id needs the consent that a reference to its cluster's object would. */
export function* requireLinkConsent({ app, options, object }: Linker): Reads<void> {
  for (const link of linksIn(app, object.spec)) {
    const id = settingAt(object.spec, link.id);
    if (id === undefined) continue;
    yield* requireOwnersConsent(options, object, [link.to], ({ status }) =>
      [status, ...(status?.dataCentres ?? [])].some((part) => part?.id === id),
    );
  }
}

interface LinkedObject {
  resource: Resource;
  name: string;
  namespace: string;
  /** The path of its reference. */
  at?: string;
}

export function linkedObjects(app: Application, { metadata, spec }: KubeObject<ClusterSpec>): LinkedObject[] {
  return linksIn(app, spec).flatMap((link) => {
    const { name, namespace } = referenceAt(spec, link) ?? {};
    return name ? { resource: link.to, name, namespace: namespace || metadata.namespace, at: link.ref } : [];
  });
}

export const relatedByLinks = (app: Application, object: KubeObject<ClusterSpec>): Related[] =>
  linkedObjects(app, object).map(({ resource, namespace, name }) => ({ resource, namespace, names: [name] }));

export const linkAccess = ({ links = [] }: Application): Access[] =>
  links.map(({ to, ref }) => ({ resource: to, verbs: ['get', 'list'], related: ref !== undefined }));

const referenceAt = (spec: ClusterSpec, { ref }: Link): Reference | undefined =>
  ref ? (valueAt(spec, ref) as Reference | undefined) : undefined;

function linksIn({ links = [] }: Application, { dataCentres = [] }: ClusterSpec): Link[] {
  const inCentre = (link: Link, index: number): Link => ({
    ...link,
    id: forCentre(link.id, index),
    ref: link.ref && forCentre(link.ref, index),
  });
  return links.flatMap((link) =>
    isOfCentre(link.id) ? dataCentres.map((_, index) => inCentre(link, index)) : link,
  );
}
