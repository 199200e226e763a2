import { digest } from '../../../../data/digest.ts';
import {
  refusedSource,
  sshLocation,
  type ChartSource,
  type ChartTree,
} from '../../../../sdk/helm/chart-source.ts';
import { readChart, readCrds, type ChartRead, type CrdReply } from '../../../../sdk/helm/requests.ts';
import { nameOf } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { failed, invalidSpec, Problem, stalled } from '../../../../sdk/verdict.ts';
import { lookUp } from '../../lookup.ts';
import { CHARTS } from '../../resources.ts';
import type { Options } from '../../settings.ts';
import { targetWarnings } from '../../status.ts';
import type { Chart, ChartSnapshot, ChartSpec } from './spec.ts';

const MAX_CHARTS_IN_A_TREE = 100;

/** What a revision is to be made from. */
export interface Inputs {
  tree: ChartTree;
  /** Of the files alone. */
  files: string;
  commit: string | undefined;
  /** Of the files and the values. */
  digest: string;
}

export function* fetchInputs(
  { spec }: Chart,
  request: Omit<ChartRead, 'type'>,
): Reads<Inputs | Problem | 'fetching'> {
  const reply = yield* readChart(request);
  if (reply.state === 'fetching') return 'fetching';
  if (reply.state === 'refused') return refusal(reply.message);
  if (reply.state !== 'ready')
    return new Problem(failed('SourceUnavailable', `The source is unavailable: ${reply.message}`));
  return {
    tree: request.chart,
    files: reply.digest,
    commit: reply.commit,
    digest: digest([reply.digest, spec.values ?? {}]),
  };
}

export function* crdsOf({ metadata, spec }: Chart, { tree, files }: Inputs): Reads<CrdReply> {
  return yield* readCrds({ asker: metadata.uid, chart: tree, digest: files, values: spec.values ?? {} });
}

/** The chart's source with those of its dependencies, checked as far as text can be. Nothing is fetched. */
export function* chartTree(
  { object, related }: Pick<ChartSnapshot, 'object' | 'related'>,
  options: Options,
): Reads<ChartTree> {
  let size = 0;

  function* visit(chart: Chart, ancestors: Chart[]): Reads<ChartTree> {
    const { name, namespace } = chart.metadata;
    const path = [...ancestors, chart];
    if (ancestors.some((ancestor) => nameOf(ancestor) === nameOf(chart))) {
      throw invalidSpec(
        `spec.dependencies form a cycle: ${path.map((one) => one.metadata.name).join(' > ')}`,
      );
    }
    if (++size > MAX_CHARTS_IN_A_TREE) {
      throw invalidSpec(`spec.dependencies are past the limit of ${MAX_CHARTS_IN_A_TREE} charts`);
    }
    const source = sourceOf(chart.spec, ancestors.length > 0 ? `dependency "${name}": ` : '');
    const tree: ChartTree = { name, source, subcharts: [], unresolved: [] };
    const names = [...new Set(chart.spec.dependencies)];
    const found = yield* lookUp<Chart>(CHARTS, { namespace, names }, related, options);
    for (const [index, wanted] of names.entries()) {
      const dependency = found[index];
      if (dependency) tree.subcharts.push(yield* visit(dependency, path));
      else tree.unresolved.push(wanted);
    }
    return tree;
  }

  return yield* visit(object, []);
}

function refusal(message: string): Problem {
  return new Problem(stalled('SourceRefused', `The source is refused: ${message}`));
}

function sourceOf({ source: given }: ChartSpec, whose: string): ChartSource {
  const { type, location } = given;
  const place = { location, subpath: given.subpath || '.' };
  const proxy = given.proxy_server || undefined;
  let source: ChartSource;
  if (type === 'local') source = { type, ...place };
  else if (type === 'tar') source = { type, ...place, proxy };
  else if (type === 'git') source = { type, ...place, proxy, reference: given.reference || 'master' };
  else throw refusal(`${whose}source.type must be local, tar or git`);

  const fault = refusedSource(source);
  if (fault) throw refusal(whose + fault);
  return source;
}

/** Whatever the spec asks for that will not happen. */
export function specWarnings(chart: Chart, options: Options): string[] {
  const { namespace, source, upgrade, install, wait } = chart.spec;
  const usesSsh = source.type === 'git' && sshLocation(source.location) !== undefined;
  const ignored = {
    'spec.install': Object.values(install ?? {}).some(Boolean),
    'spec.source.auth_method': source.auth_method && !(usesSsh && source.auth_method.toLowerCase() === 'ssh'),
    'spec.source.proxy_server': source.proxy_server && source.type === 'local',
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
