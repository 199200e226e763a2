import { digest } from '../../../data/digest.ts';
import type { JsonObject } from '../../../data/json.ts';
import type { Artifact, ChartTree } from '../../../sdk/helm/chart-source.ts';
import {
  readChart,
  readCrds,
  render,
  type ChartRead,
  type CrdReply,
  type HelmRender,
  type RenderReply,
} from '../../../sdk/helm/requests.ts';
import { orProblem, type Reads } from '../../../sdk/requests.ts';
import { failed, Problem } from '../../../sdk/verdict.ts';
import type { Chart } from '../kinds/chart/spec.ts';
import type { Place } from '../release/history.ts';
import type { Options } from '../settings.ts';
import { targetWarnings } from '../target-state.ts';
import { idleSourceFields, refusal, withCredentials, type DeclaredTree } from './source.ts';
import { mergeValues, pathsSetBy, readReferenced, type Layer } from './values.ts';

const RENDER_SECONDS = 120;
const SOURCE_FAULTS = {
  unavailable: ['SourceUnavailable', 'The source is unavailable'],
  unauthorized: ['SourceUnauthorized', 'The source refuses access'],
  'no-such-version': ['VersionNotFound', 'The source lacks what the spec asks for'],
} as const;

/** What a revision is to be made from. */
export interface Inputs {
  tree: ChartTree;
  /** Of the files alone. */
  files: string;
  commit: string | undefined;
  artifact: Artifact | undefined;
  /** The spec's own with the referenced ones, which are also in `layers`. */
  values: JsonObject;
  layers: Layer[];
  /** A digest of the paths that `layers` set, if they set any. */
  referenced: string | undefined;
  /** Of the files and the values. */
  digest: string;
}

export function* fetchInputs(
  chart: Chart,
  declared: DeclaredTree,
  request: Pick<ChartRead, 'dedupeKey' | 'maxAge'>,
  options: Options,
): Reads<Inputs | Problem | 'fetching'> {
  const tree = yield* orProblem(withCredentials(declared));
  if (tree instanceof Problem) return tree;
  const referenced = yield* orProblem(readReferenced(chart, options));
  if (referenced instanceof Problem) return referenced;
  const reply = yield* readChart({ ...request, chart: tree });
  if (reply.state === 'fetching') return 'fetching';
  if (reply.state === 'refused') return refusal(reply.message);
  if (reply.state !== 'ready') {
    const [reason, lead] = SOURCE_FAULTS[reply.state];
    return new Problem(failed(reason, `${lead}: ${reply.message}`));
  }
  const { layers, salt } = referenced;
  const values = mergeValues(chart.spec.values ?? {}, layers);
  const paths = layers.flatMap(pathsSetBy);
  // So that asking for CRDs brings the upgrade that applies them.
  const crds = ['create', 'update'].filter((policy) => policy === chart.spec.crd_policy);
  return {
    tree,
    values,
    layers,
    referenced: paths.length > 0 ? digest(paths) : undefined,
    files: reply.digest,
    commit: reply.commit,
    artifact: reply.artifact,
    digest: digest([reply.digest, values, ...salt, ...crds]),
  };
}

export function* crdsOf({ metadata }: Chart, { tree, files, values }: Inputs): Reads<CrdReply> {
  return yield* readCrds({ asker: metadata.uid, chart: tree, digest: files, values });
}

export function* renderRevision(
  place: Place,
  { tree, files, values }: Inputs,
  instead?: Partial<Pick<HelmRender, 'command' | 'values' | 'lookups'>>,
): Reads<RenderReply> {
  return yield* render({
    ...place,
    command: 'upgrade',
    timeoutSeconds: RENDER_SECONDS,
    chart: tree,
    digest: files,
    values,
    lookups: true,
    ...instead,
  });
}

/** Whatever the spec asks for that will not happen. */
export function specWarnings(chart: Chart, options: Options): string[] {
  const { namespace, upgrade, install, wait } = chart.spec;
  const ignored = {
    'spec.install': Object.values(install ?? {}).some(Boolean),
    ...Object.fromEntries(idleSourceFields(chart.spec).map((path) => [path, true])),
    'spec.upgrade.options.recreate_pods': upgrade?.options?.recreate_pods,
    'spec.upgrade.pre.create': upgrade?.pre?.create?.length,
    'spec.upgrade.pre.update': upgrade?.pre?.update?.length,
    'spec.upgrade.post.create': upgrade?.post?.create?.length,
    'min_ready of a job or a pod': wait?.resources?.some(
      ({ type, min_ready: minReady }) => minReady !== undefined && /^(job|pod)$/i.test(type),
    ),
  };
  const warnings = Object.entries(ignored).flatMap(([path, isSet]) =>
    isSet ? [`${path} is not acted on`] : [],
  );
  if (namespace && namespace !== chart.metadata.namespace && !options.targetNamespaces) {
    const place = `the release goes into ${chart.metadata.namespace}`;
    warnings.push(`spec.namespace is not acted on without --armada-target-namespaces: ${place}`);
  }
  return [...targetWarnings(chart), ...warnings];
}
