import Type from 'typebox';
import { sameJson } from '../../../../data/json.ts';
import { readChart } from '../../../../sdk/helm/requests.ts';
import {
  defineKind,
  type AnyKind,
  type Decision,
  type Snapshot,
  type StatusContext,
} from '../../../../sdk/kind.ts';
import { changedCondition } from '../../../../sdk/kube/conditions.ts';
import { annotation } from '../../../../sdk/object-options.ts';
import type { Event, Reads } from '../../../../sdk/requests.ts';
import type { Report } from '../../../../sdk/status.ts';
import { invalidSpec, ready, waiting } from '../../../../sdk/verdict.ts';
import { v1Namesake } from '../../migration/namesake.ts';
import { withPreview } from '../../preview/preview.ts';
import {
  describe,
  isPending,
  labelsAfter,
  readHistory,
  readRecord,
  readRevision,
} from '../../release/history.ts';
import { templatesIn } from '../../release/record.ts';
import { V1_CHARTS } from '../../resources.ts';
import type { Options } from '../../settings.ts';
import { decide } from '../chart/decide.ts';
import { finalize, reachableRelease } from '../chart/finalize.ts';
import { releaseAccess } from '../chart/kind.ts';
import { listReleases } from '../chart/list.ts';
import { FETCHING, newContext, observe, type Context, type Outdated } from '../chart/observe.ts';
import { ownRevision, wantedPlace } from '../chart/place.ts';
import type { ChartSnapshot } from '../chart/spec.ts';
import { DELETION_POLICY, factsOn, failureLabels, relabel } from './labels.ts';
import { V1Status, type V1Chart } from './spec.ts';
import { bareChart, translate } from './translate.ts';

type V1Snapshot = Snapshot<unknown, V1Status>;
type Stored = V1Status & Report;

const SOON = 500;
const NoSpec = Type.Object({}, { description: 'One Helm release. Its fields are under `data`.' });

/** The ArmadaChart of airshipit/armada-operator: other words for the same release. */
export function v1ChartKind(given: Options): AnyKind {
  // Its release is always named as the object is, in the object's namespace.
  const options = { ...given, targetNamespaces: false, releasePrefix: false, crossNamespace: false };
  const context = newContext(options);
  return defineKind<typeof NoSpec, V1Status>({
    resource: V1_CHARTS,
    spec: NoSpec,
    crd: { isPredecessors: true, status: V1Status },
    specMayHoldSecrets: true,
    driftPolicies: ['correct', 'report', 'block'],
    access: releaseAccess(options),
    namesake: v1Namesake,
    describe: ({ metadata: { name, namespace } }) => describe({ release: name, namespace }),
    decide: (snapshot) => decideV1(snapshot, context),
    finalize: (snapshot) => finalizeV1(snapshot, context),
    list: ({ charts }: { charts: V1Chart[] }) => listReleases(charts.map(bareChart), options),
    formatStatus,
    events,
  });
}

function* decideV1(given: V1Snapshot, context: Context): Reads<Decision<V1Status>> {
  const { object, objectOptions, memory, now } = given;
  const { chart, delay, warnings } = translate(object);
  const place = wantedPlace(chart, context.options);
  if (!place) throw invalidSpec('metadata.name names the release, so it may have at most 53 characters');
  const [latest] = yield* readHistory(place);

  // The operator's status shows that it managed the release. Nobody who may only edit the object can write that.
  const wasOperators =
    latest?.owner === undefined &&
    object.status?.helmStatus !== undefined &&
    !object.status.lastAttemptedValuesChecksum;
  const snapshot: ChartSnapshot = {
    ...given,
    object: chart,
    objectOptions: wasOperators && latest ? { ...objectOptions, adopt: place.release } : objectOptions,
    memory: { ...memory, facts: factsOn(latest) },
  };
  const situation = yield* observe(snapshot, context);
  const takeover =
    situation.state === 'outdated' && wasOperators && (yield* takeOverInPlace(snapshot, situation));
  if (takeover) return takeover;
  if (situation.state === 'installed' && now < situation.record.deployedAt + delay)
    situation.workloads.unready.push({ why: 'the delay of data.wait.resources has not passed' });

  const { remember, status, verdict, ...decision } = yield* withPreview(
    snapshot,
    situation,
    decide(snapshot, situation, context.options),
  );
  const release = situation.state === 'parked' ? undefined : situation.release;
  const own = release && ownRevision(release, object);
  // Helm writes the labels again when it ends.
  const isIdle = own && !release.lock.held && !isPending(own);
  const labelling =
    isIdle &&
    !given.dryRun &&
    relabel(place, own, {
      [DELETION_POLICY]: annotation(object, 'deletion-policy'),
      ...failureLabels(own, remember?.facts?.failed),
    });
  const said = [verdict.message, ...warnings, ...(status?.warnings ?? [])].filter(Boolean).join('. ');
  return {
    ...(decision as Omit<Decision<V1Status>, 'verdict'>),
    verdict: { ...verdict, message: said },
    // By itself, since any run would find that the release has moved.
    ...(labelling && {
      actions: [labelling],
      fields: undefined,
      verdict: { ...verdict, message: said, retryAfter: SOON },
    }),
    isTakeover: decision.isTakeover || remember?.facts?.adopting === 'release',
    status: own && {
      helmStatus: own.status,
      lastAttemptedChartSource: chart.spec.source.location.replace(/\/\/[^/]*@|\?.*/g, (part) =>
        part[0] === '/' ? '//' : '',
      ),
      lastAttemptedValuesChecksum: own.digest,
    },
  };
}

/** Without a run of Helm, whose hooks may restart a site, if the operator itself would see nothing to upgrade. */
function* takeOverInPlace(
  { object }: ChartSnapshot,
  { release: { place, latest }, inputs }: Outdated,
): Reads<Decision<V1Status> | undefined> {
  if (latest?.status !== 'deployed') return undefined;
  if (!sameJson((yield* readRecord(place, latest)).values, inputs.values)) return undefined;
  const chart = yield* readChart({
    chart: inputs.tree,
    dedupeKey: inputs.digest,
    maxAge: Infinity,
    withTemplates: true,
  });
  if (chart.state === 'fetching') return { verdict: FETCHING };
  if (chart.state !== 'ready' || chart.digest !== inputs.files) return undefined;
  if (!sameJson(chart.templates, templatesIn(yield* readRevision(place, latest)))) return undefined;

  const labels = labelsAfter(
    { ...latest, number: latest.number - 1 },
    { ...inputs, owner: object.metadata.uid },
  );
  return {
    verdict: waiting('Progressing', `Taking over release ${place.release}`, SOON),
    actions: [relabel(place, latest, labels, 'claim, with no upgrade,') ?? []].flat(),
    isTakeover: true,
  };
}

function* finalizeV1(given: V1Snapshot, context: Context): Reads<Decision<V1Status>> {
  const snapshot: ChartSnapshot = {
    ...given,
    object: bareChart(given.object),
    memory: { ...given.memory, facts: {} },
  };
  const release = yield* reachableRelease(snapshot, context.options);
  const own = release && ownRevision(release, given.object);
  const policy =
    annotation(given.object, 'deletion-policy') ?? own?.secret.metadata.labels?.[DELETION_POLICY];
  if (own && policy === 'retain')
    return {
      verdict: ready(),
      leaves: `The ${describe(own.place)} is left as it is, since the last deletion policy was retain`,
    };
  return { ...(yield* finalize(snapshot, context)), status: undefined } as Decision<V1Status>;
}

/** The operator's CRD would drop any other field, and refuses a condition without a reason or a message. */
function formatStatus(status: Stored, { verdict }: StatusContext): Stored {
  const {
    helmStatus,
    lastAttemptedChartSource,
    lastAttemptedValuesChecksum,
    observedGeneration,
    conditions,
  } = status;
  const isReady = verdict.state === 'ready';
  return {
    observedGeneration,
    conditions: conditions?.map((one) => ({
      ...one,
      reason: one.reason ?? one.type,
      message: one.message ?? '',
    })),
    helmStatus,
    waitCompleted: isReady || ['Testing', 'TestFailed'].includes(verdict.reason),
    tested: isReady,
    lastAttemptedChartSource,
    lastAttemptedValuesChecksum,
  };
}

/** The engine tells of drift by `status.drift`, for which this CRD has no room. */
function events(before: Stored, after: Stored, usual: Event[]): Event[] {
  const { status, message = '' } = changedCondition(before, after, 'Drifted') ?? {};
  return status === 'True' ? [...usual, { type: 'Warning', reason: 'DriftDetected', message }] : usual;
}
