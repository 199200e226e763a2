import { objectIn } from '../../../data/json.ts';
import { listSome } from '../../../data/words.ts';
import { field } from '../../../sdk/fields.ts';
import type { RenderReply } from '../../../sdk/helm/requests.ts';
import type { Action, Decision } from '../../../sdk/kind.ts';
import { CRDS, isA, titleOf, type Manifest } from '../../../sdk/kube/objects.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { crdsOf, renderRevision, type Inputs } from '../inputs/inputs.ts';
import type { Situation } from '../kinds/chart/observe.ts';
import type { Release } from '../kinds/chart/place.ts';
import { leaves, withoutSecrets } from '../kinds/chart/secrecy.ts';
import type { Chart, ChartSnapshot, ChartSpec } from '../kinds/chart/spec.ts';
import { pathOf } from '../release/compare.ts';
import { droppedFields, isOutdated } from '../release/crds.ts';
import { diffObjects, keyOf } from '../release/diff.ts';
import { latestTries, readRevision, type Place, type Revision } from '../release/history.ts';
import { isKept, parseManifest, type Rendered } from '../release/manifest.ts';
import { readObjects, takenBy } from '../release/objects.ts';
import { decodeRecord, mayHaveLookedUp } from '../release/record.ts';
import { deletesClaims, isIrreplaceable, isStore } from '../release/storage.ts';
import { readRecords, straysOf } from '../release/upkeep.ts';
import type { Status } from '../status.ts';
import { currentSecrets, decoyValues, formerSecrets } from './decoys.ts';

const DESTRUCTIVE = '(destructive)';

type Preview = NonNullable<Action<Status>['preview']>;

/** In a plan, an upgrade also says what it does to the release's objects. */
export function* withPreview(
  snapshot: ChartSnapshot,
  situation: Situation,
  decision: Decision<Status>,
): Reads<Decision<Status>> {
  const [action] = decision.actions ?? [];
  const isUpgrade = action?.background?.attempt.doing.reason === 'Upgrading';
  if (!snapshot.dryRun || !isUpgrade || !('inputs' in situation)) return decision;
  const { release, inputs } = situation;
  if (!inputs || !release.base) return decision;
  const preview = yield* previewUpgrade(snapshot.object.spec, inputs, release, release.base);
  preview.steps.unshift(...(yield* crdSteps(snapshot.object, release, inputs)));
  const isDestructive = preview.steps.some((step) => step.endsWith(DESTRUCTIVE));
  return { ...decision, actions: [{ ...action, preview, isDestructive }] };
}

function* previewUpgrade(spec: ChartSpec, inputs: Inputs, release: Release, base: Revision): Reads<Preview> {
  const { place } = release;
  const own = spec.values ?? {};
  const next = yield* parsed(yield* renderRevision(place, inputs), inputs, place);
  if (typeof next === 'string')
    return {
      fields: [],
      steps: [`what it changes or deletes is not known, since it cannot be rendered: ${next}`],
    };

  const stored = yield* readRevision(place, base);
  const record = decodeRecord(stored);
  const decoy = yield* renderRevision(place, inputs, { values: decoyValues(own, inputs), lookups: false });
  const changes = diffObjects(record.objects, next.objects, place.namespace, {
    decoys: decoy.ok ? parseManifest(decoy.manifest).objects : [],
    former: formerSecrets(own, inputs, base, record.values),
    lookedUp: mayHaveLookedUp(stored),
    current: currentSecrets(own, inputs),
    given: leaves(record.values),
  });
  const unread = [...new Set([...record.unread, ...next.unread])];
  const { fields, steps } = yield* removals(release, record, next, spec);
  if (!decoy.ok) steps.push('its new values are hidden, since it cannot be rendered without its secrets');
  return {
    fields: [...changes, ...fields],
    steps: [...unread.map((fault) => `${fault}, so its changes are not known`), ...steps],
  };
}

function* crdSteps(chart: Chart, { place }: Release, inputs: Inputs): Reads<string[]> {
  const { crd_policy: policy = 'skip' } = chart.spec;
  if (policy === 'skip') return [];
  const reply = yield* crdsOf(chart, inputs);
  if (reply.state !== 'ready') return ['what it does to the CRDs under crds/ is not known'];
  return (yield* readObjects(place, reply.objects)).flatMap(({ manifest, live }) => {
    const title = titleOf(manifest);
    if (!live) return [`create ${title}`];
    if (policy !== 'update' || !isA(manifest, CRDS) || !isOutdated(place, manifest, live)) return [];
    const dropped = droppedFields(manifest, live);
    const loss = dropped.length > 0 ? `, and drop ${listSome(dropped)} from its objects ${DESTRUCTIVE}` : '';
    return [`update ${title}${loss}`];
  });
}

/** Text says why it could not be rendered. */
function* parsed(reply: RenderReply, inputs: Inputs, place: Place): Reads<Rendered | string> {
  return reply.ok ? parseManifest(reply.manifest) : yield* withoutSecrets(reply.message, inputs, place);
}

function* removals(
  { place, history }: Release,
  before: Pick<Rendered, 'objects' | 'unread'>,
  next: Rendered,
  { remediation }: ChartSpec,
): Reads<Preview> {
  const { fields, steps }: Preview = { fields: [], steps: [] };
  const staying = new Map(next.objects.map((one) => [keyOf(one, place.namespace), one]));
  const successorOf = (one: Manifest): Manifest | undefined => staying.get(keyOf(one, place.namespace));
  const exposed = before.objects.filter((one) => !successorOf(one) || one.kind === 'StatefulSet');
  const strays = yield* straysOf(place, yield* readRecords(place, latestTries(history)), [before, next]);

  for (const one of [...(yield* readObjects(place, exposed)), ...strays]) {
    const { manifest, live } = one;
    if (!live || takenBy(place, live)) continue;
    const [title, successor] = [titleOf(manifest), successorOf(manifest)];
    if (successor) {
      const shrinks = Number(objectIn(successor.spec).replicas) < Number(objectIn(live.spec).replicas);
      if (shrinks && deletesClaims(successor, 'whenScaled'))
        steps.push(`scale ${title} down, and delete the claims of the replicas that go ${DESTRUCTIVE}`);
    } else if (isKept(live)) {
      steps.push(`leave ${title} behind, by its helm.sh/resource-policy`);
    } else if (remediation?.rollback && isIrreplaceable(one)) {
      steps.push(`leave ${title} behind, since a rollback would need it`);
    } else {
      fields.push(field(pathOf(manifest), 'absent', 'present'));
      if (isStore(manifest) || deletesClaims(live, 'whenDeleted'))
        steps.push(`delete ${title}, and the data in it ${DESTRUCTIVE}`);
    }
  }
  return { fields, steps };
}
