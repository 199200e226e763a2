import { isObject, sameJson, type Json, type JsonObject } from '../../../../data/json.ts';
import { mapValues } from '../../../../data/lists.ts';
import { field } from '../../../../sdk/fields.ts';
import { render } from '../../../../sdk/helm/requests.ts';
import type { Action, Decision } from '../../../../sdk/kind.ts';
import { titleOf } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { splitPasswords } from '../../passwords.ts';
import { memberOf, pathOf } from '../../release/compare.ts';
import { diffObjects, keyOf } from '../../release/diff.ts';
import { readRecord } from '../../release/history.ts';
import { parseManifest, type Rendered } from '../../release/manifest.ts';
import { readObjects, takenBy } from '../../release/objects.ts';
import type { Status } from '../../status.ts';
import type { Inputs } from './inputs.ts';
import type { Situation } from './observe.ts';
import type { Release } from './place.ts';
import { leaves, withoutValues } from './secrecy.ts';
import type { ChartSnapshot } from './spec.ts';
import { merge, mergeValues, type Layer } from './values.ts';

const RENDER_SECONDS = 120;
/** Nothing could make again what goes with one of these. */
const HOLDS_DATA = ['PersistentVolumeClaim', 'PersistentVolume', 'Namespace', 'CustomResourceDefinition'];

/** In a plan, an upgrade also says what it does to the release's objects. */
export function* withPreview(
  snapshot: ChartSnapshot,
  situation: Situation,
  decision: Decision<Status>,
): Reads<Decision<Status>> {
  const [action] = decision.actions ?? [];
  const isUpgrade = action?.background?.attempt.doing.reason === 'Upgrading';
  if (!snapshot.dryRun || !isUpgrade || !('inputs' in situation) || !situation.inputs) return decision;
  return {
    ...decision,
    actions: [{ ...action, ...(yield* preview(snapshot, situation.release, situation.inputs)) }],
  };
}

function* preview(
  { object }: ChartSnapshot,
  { place, base }: Release,
  inputs: Inputs,
): Reads<Pick<Action<Status>, 'preview'>> {
  if (!base) return {};
  function* renderWith(values: JsonObject): Reads<Rendered | string> {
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
  const next = yield* renderWith(inputs.values);
  if (typeof next === 'string')
    return {
      preview: {
        fields: [],
        steps: [`what it changes or deletes is not known, since it cannot be rendered: ${next}`],
      },
    };

  const record = yield* readRecord(place, base);
  const own = object.spec.values ?? {};
  const { passwords } = splitPasswords(own);
  const decoyValues = mergeValues(merge(own, scramble(passwords)), inputs.layers.map(scrambleLayer));
  const decoy = sameJson(decoyValues, inputs.values) ? next : yield* renderWith(decoyValues);
  const fields = diffObjects(record.objects, next.objects, place.namespace, {
    decoys: typeof decoy === 'string' ? [] : decoy.objects,
    former: [...leaves(splitPasswords(record.values).passwords), ...leavesOutside(record.values, own)],
    current: leaves([passwords, inputs.layers.map((layer) => ('text' in layer ? layer.text : layer.values))]),
  });

  const steps = [...new Set([...record.unread, ...next.unread])].map(
    (fault) => `${fault}, so its changes are not known`,
  );
  const staying = new Set(next.objects.map((one) => keyOf(one, place.namespace)));
  const dropped = record.objects.filter((one) => !staying.has(keyOf(one, place.namespace)));
  for (const { manifest, live } of yield* readObjects(place, dropped)) {
    if (!live || takenBy(place, live)) continue;
    if (live.metadata.annotations?.['helm.sh/resource-policy'] === 'keep') {
      steps.push(`leave ${titleOf(manifest)} behind, by its helm.sh/resource-policy`);
      continue;
    }
    fields.push(field(pathOf(manifest), 'absent', 'present'));
    const takesClaims =
      memberOf(memberOf(live.spec, 'persistentVolumeClaimRetentionPolicy'), 'whenDeleted') === 'Delete';
    if (takesClaims || HOLDS_DATA.includes(manifest.kind))
      steps.push(`delete ${titleOf(manifest)}, and the data in it (destructive)`);
  }
  return { preview: { fields, steps } };
}

/** The values that the spec does not set itself. A record does not say which came from a Secret. */
function leavesOutside(values: unknown, own: unknown): string[] {
  if (own === undefined) return leaves(values);
  return isObject(values)
    ? Object.entries(values).flatMap(([key, value]) => leavesOutside(value, memberOf(own, key)))
    : [];
}

function scrambleLayer(layer: Layer): Layer {
  return 'text' in layer ? { ...layer, text: scramble(layer.text) } : { values: scramble(layer.values) };
}

/** Other values of the same types and lengths, so that a chart's schema is likely to take them. */
function scramble<T extends Json | undefined>(value: T): T {
  if (Array.isArray(value)) return value.map(scramble) as T;
  if (isObject(value)) return mapValues(value, scramble) as T;
  if (typeof value === 'boolean') return !value as T;
  if (typeof value === 'number') return (value + 1) as T;
  if (typeof value === 'bigint') return (value - 1n) as T;
  if (typeof value !== 'string') return value;
  const next = (char: string): string =>
    ({ z: 'a', Z: 'A', 9: '1' })[char] ?? String.fromCharCode(char.charCodeAt(0) + 1);
  const other = value.replace(/[a-z\d]/gi, next);
  return (other === value && value !== '' ? `${value}x` : other) as T;
}
