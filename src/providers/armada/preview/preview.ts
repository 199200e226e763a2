import { objectIn, sameJson, type JsonObject } from '../../../data/json.ts';
import { field } from '../../../sdk/fields.ts';
import { render } from '../../../sdk/helm/requests.ts';
import type { Action, Decision } from '../../../sdk/kind.ts';
import { titleOf, type KubeObject, type Manifest } from '../../../sdk/kube/objects.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { memberOf, pathOf } from '../release/compare.ts';
import { diffObjects, keyOf } from '../release/diff.ts';
import { latestTries, readRecord, type Revision } from '../release/history.ts';
import { parseManifest, type Rendered } from '../release/manifest.ts';
import { readObjects, takenBy } from '../release/objects.ts';
import { readRecords, straysOf } from '../release/upkeep.ts';
import type { Status } from '../status.ts';
import { currentSecrets, decoyValues, formerSecrets } from './decoys.ts';
import type { Inputs } from '../inputs/inputs.ts';
import type { Situation } from '../kinds/chart/observe.ts';
import type { Release } from '../kinds/chart/place.ts';
import { withoutValues } from '../kinds/chart/secrecy.ts';
import type { ChartSnapshot } from '../kinds/chart/spec.ts';

const RENDER_SECONDS = 120;
/** Nothing could make again what goes with one of these. */
const HOLDS_DATA = ['PersistentVolumeClaim', 'PersistentVolume', 'Namespace', 'CustomResourceDefinition'];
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
  const preview = yield* previewUpgrade(snapshot.object.spec.values ?? {}, inputs, release, release.base);
  const isDestructive = preview.steps.some((step) => step.endsWith(DESTRUCTIVE));
  return { ...decision, actions: [{ ...action, preview, isDestructive }] };
}

function* previewUpgrade(own: JsonObject, inputs: Inputs, release: Release, base: Revision): Reads<Preview> {
  const { place } = release;
  const next = yield* renderWith(inputs.values, inputs, release);
  if (typeof next === 'string')
    return {
      fields: [],
      steps: [`what it changes or deletes is not known, since it cannot be rendered: ${next}`],
    };

  const record = yield* readRecord(place, base);
  const others = decoyValues(own, inputs);
  const decoy = sameJson(others, inputs.values) ? next : yield* renderWith(others, inputs, release);
  const changes = diffObjects(record.objects, next.objects, place.namespace, {
    decoys: typeof decoy === 'string' ? [] : decoy.objects,
    former: formerSecrets(own, inputs, base, record.values),
    current: currentSecrets(own, inputs),
  });
  const unread = [...new Set([...record.unread, ...next.unread])];
  const { fields, steps } = yield* removals(release, record, next);
  return {
    fields: [...changes, ...fields],
    steps: [...unread.map((fault) => `${fault}, so its changes are not known`), ...steps],
  };
}

/** Text says why it could not be rendered. */
function* renderWith(values: JsonObject, inputs: Inputs, { place }: Release): Reads<Rendered | string> {
  const reply = yield* render({
    ...place,
    timeoutSeconds: RENDER_SECONDS,
    chart: inputs.tree,
    digest: inputs.files,
    values,
  });
  return reply.ok
    ? parseManifest(reply.manifest)
    : withoutValues(reply.message, inputs, [place.release, place.namespace]);
}

function* removals(
  { place, history }: Release,
  before: Pick<Rendered, 'objects' | 'unread'>,
  next: Rendered,
): Reads<Preview> {
  const { fields, steps }: Preview = { fields: [], steps: [] };
  const staying = new Map(next.objects.map((one) => [keyOf(one, place.namespace), one]));
  const successorOf = (one: Manifest): Manifest | undefined => staying.get(keyOf(one, place.namespace));
  const exposed = before.objects.filter((one) => !successorOf(one) || one.kind === 'StatefulSet');
  const strays = yield* straysOf(place, yield* readRecords(place, latestTries(history)), [before, next]);

  for (const { manifest, live } of [...(yield* readObjects(place, exposed)), ...strays]) {
    if (!live || takenBy(place, live)) continue;
    const [title, successor] = [titleOf(manifest), successorOf(manifest)];
    if (successor) {
      const shrinks = Number(objectIn(successor.spec).replicas) < Number(objectIn(live.spec).replicas);
      if (shrinks && deletesClaims(successor, 'whenScaled'))
        steps.push(`scale ${title} down, and delete the claims of the replicas that go ${DESTRUCTIVE}`);
    } else if (live.metadata.annotations?.['helm.sh/resource-policy'] === 'keep') {
      steps.push(`leave ${title} behind, by its helm.sh/resource-policy`);
    } else {
      fields.push(field(pathOf(manifest), 'absent', 'present'));
      if (HOLDS_DATA.includes(manifest.kind) || deletesClaims(live, 'whenDeleted'))
        steps.push(`delete ${title}, and the data in it ${DESTRUCTIVE}`);
    }
  }
  return { fields, steps };
}

function deletesClaims({ spec }: Manifest | KubeObject, when: 'whenScaled' | 'whenDeleted'): boolean {
  return memberOf(memberOf(spec, 'persistentVolumeClaimRetentionPolicy'), when) === 'Delete';
}
