import { digest } from '../../../data/digest.ts';
import { textIn } from '../../../data/json.ts';
import { commaList } from '../../../data/lists.ts';
import { differences, type Field } from '../../../sdk/fields.ts';
import type { AnyKind, Snapshot } from '../../../sdk/kind.ts';
import { findCondition } from '../../../sdk/kube/conditions.ts';
import { isA, type KubeObject } from '../../../sdk/kube/objects.ts';
import { memoryOf } from '../../../sdk/memory.ts';
import { annotation, isIgnored, mayBePaused } from '../../../sdk/object-options.ts';
import { orProblem, type Reads } from '../../../sdk/requests.ts';
import { Problem } from '../../../sdk/verdict.ts';
import { relatedSecret } from '../broker/locate.ts';
import { isReserved } from '../names.ts';
import { EXCHANGES, SHOVELS, VHOSTS } from '../resources.ts';
import type { Declarer } from './declarations.ts';
import type { Thing } from './things.ts';

// A changed annotation makes Metacontroller call for it, and its own check then decides and acts.

/** A digest of the resource without its secrets, and the time. */
export const WOKEN = 'state.hawser.dev/woken';
/** How long an object that was woken is given to act. */
export const TIME_TO_ACT = 8000;

export interface Wake {
  key: string;
  kind: AnyKind;
  /** Its metadata alone. */
  object: KubeObject;
  state: string;
  connection: string;
  /** Names a vhost that is missing. */
  vhost?: string;
}

export interface Suspect {
  key: string;
  kind: AnyKind;
  object: Declarer;
  /** Undefined when the broker does not have it. */
  thing: Thing | undefined;
  /** Since the export before. */
  hasChanged: boolean;
}

/** Undefined where only the object's own reads can tell: that may take its Secrets, or its memory. */
export function differsByExport({ object, thing, hasChanged }: Suspect): boolean | undefined {
  // A one-shot shovel is missing once it is done.
  if (!thing && isA(object, SHOVELS)) return undefined;
  // No export has the exchanges that every vhost has.
  if (!thing) return !(isA(object, EXCHANGES) && isReserved(textIn(object.spec.name)));
  if (!thing.compare || thing.secrets || isA(object, VHOSTS)) return undefined;
  // Nor has every export the type of a queue that took its vhost's default.
  const told = thing
    .compare(object.spec)
    .filter((one) => one.path !== 'spec.type' || one.observed !== undefined);
  if (!anyCounts(object, told)) return false;
  // What has looked different all along may be something that an export cannot say.
  return hasChanged || undefined;
}

function anyCounts(object: Declarer, fields: Field[] = []): boolean {
  const ignoreDrift = commaList(annotation(object, 'ignore-drift'));
  return differences(fields).some(({ path }) => !isIgnored({ ignoreDrift }, path));
}

/** Whether the object would say or do something else if it looked now. `later` while an earlier wake may be at work. */
export function* wakeFor(
  suspect: Suspect,
  byExport: boolean | undefined,
  audit: Snapshot<unknown>,
): Reads<Wake | 'later' | undefined> {
  const { key, kind, object, thing, hasChanged } = suspect;
  const { metadata, status = {} } = object;
  const readiness = findCondition(status, 'Ready');
  // One that is new, edited or being deleted has a call coming.
  if (
    mayBePaused(object) ||
    metadata.deletionTimestamp ||
    readiness?.observedGeneration !== metadata.generation
  )
    return undefined;

  const differs = byExport ?? (yield* failsOwnCheck(suspect, audit));
  const saysInSync = readiness?.status === 'True' && !status.drift;
  const isStale = saysInSync ? differs : status.drift && !differs;
  if (!isStale && (saysInSync || !hasChanged)) return undefined;

  const state = digest({ ...thing?.spec, rabbitmqClusterReference: undefined });
  const [known, since = ''] = metadata.annotations?.[WOKEN]?.split(' ') ?? [];
  if (known === state && !isStale) return undefined;
  if (known === state && !hasChanged && Math.abs(audit.now - Date.parse(since)) < TIME_TO_ACT) return 'later';
  const vhost = !thing && isA(object, VHOSTS) ? textIn(object.spec.name) : undefined;
  return {
    key,
    kind,
    state,
    vhost,
    connection: connectionKey(object),
    object: { ...object, spec: undefined, status: undefined },
  };
}

function* failsOwnCheck({ kind, object }: Suspect, audit: Snapshot<unknown>): Reads<boolean> {
  const snapshot = {
    ...audit,
    object,
    related: [],
    memory: memoryOf(object, kind.facts),
    existed: false,
    dryRun: true,
  };
  const decision = yield* orProblem(kind.decide(snapshot));
  return decision instanceof Problem || Boolean(decision.missing) || anyCounts(object, decision.fields);
}

/** `namespace/name` of the Secret that it shares with the others that reach the broker the same way. */
export function connectionKey(object: Declarer): string {
  const { namespace, name } = relatedSecret(object);
  return `${namespace}/${name}`;
}
