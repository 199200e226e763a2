import { parseJson, sameJson, stringifyJson } from '../data/json.ts';
import { byText, unlessEmpty } from '../data/lists.ts';
import type { AnyKind } from '../sdk/kind.ts';
import type { Manifest } from '../sdk/kube/objects.ts';
import type { Reads } from '../sdk/requests.ts';
import type { Imported } from '../sdk/tooling/importer.ts';
import type { Found } from '../sdk/tooling/inventory.ts';
import { checkSpec } from '../sdk/validation.ts';

export interface Listed extends Found {
  kind: AnyKind;
}

/** All that the kinds list, once each, in the order of the kinds and then by name. */
export function* listAll(kinds: readonly AnyKind[], source: unknown): Reads<Listed[]> {
  const listed: Listed[][] = [];
  for (const kind of kinds) {
    const entries = kind.list ? yield* kind.list(source as never) : [];
    // Twins with ids of their own are two resources, and an object declares only one of them.
    const found = onceEach(entries, ({ what, externalId }) => `${what} ${externalId}`);
    listed.push(found.sort(byText(({ name }) => name)).map((one) => ({ ...one, kind })));
  }
  return listed.flat();
}

/** The manifests of those that can be applied, and a note for all that is not among them. */
export function manifestsOf(listed: readonly Listed[], includeSecrets: boolean): Imported {
  const distinct = onceEach(listed, ({ kind, what }) => `${kind.resource.kind} ${what}`);
  const checked = distinct.map((one) => (omission(one) ? one : { ...one, unfit: faultIn(one) }));
  const byWhat = new Map(checked.map((one) => [one.what, one]));
  const isKept = (one: Found | undefined): boolean => !one?.isBuiltIn && !(one && omission(one));
  const goesWithOwner = ({ owner }: Found): boolean => !isKept(owner && byWhat.get(owner.what));
  const owned = new Map(checked.map(({ owner }) => [owner?.what, `, with its ${owner?.as}`]));
  const judged = checked.filter((one) => !goesWithOwner(one)).map((one) => followingNeeds(one, byWhat));

  const notes = judged.flatMap((one) => {
    const { what, onlyReported, isBuiltIn } = one;
    if (omission(one)) return isBuiltIn ? [] : [leftOut(what + (owned.get(what) ?? ''), omission(one) ?? '')];
    return onlyReported ? [`Gave the ${what} the drift policy report: ${onlyReported}`] : [];
  });
  for (const one of judged) notes.push(...(one.notes ?? []));

  const kept = judged.filter(isKept);
  const secrets = new Map(kept.flatMap(({ secrets = {} }) => Object.entries(secrets)));
  if (!includeSecrets && secrets.size > 0) {
    const names = [...secrets.keys()].join(', ');
    notes.push(`Some objects wait until these Secrets exist, which --include-secrets prints: ${names}`);
  }
  const printed = includeSecrets ? [...secrets].map(([name, values]) => secretManifest(name, values)) : [];
  return { manifests: [...printed, ...kept.map(manifestOf)], notes };
}

export function secretManifest(name: string, stringData: Record<string, string>): Manifest {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData };
}

export function leftOut(what: string, why: string): string {
  return `Left out the ${what}: ${why}`;
}

const omission = ({ unmanaged, unfit }: Found): string | undefined => unmanaged ?? unfit;

/** Of several entries for one resource, the one that the upstream would be left with. */
function onceEach<T extends Found>(entries: readonly T[], keyOf: (entry: T) => string): T[] {
  const kept = new Map<string, T>();
  for (const entry of entries) {
    const { what, isImmutable } = entry;
    const key = keyOf(entry);
    const earlier = kept.get(key);
    const winner = earlier && isImmutable ? earlier : entry;
    const differs = earlier && !sameJson([earlier.spec, earlier.secrets], [entry.spec, entry.secrets]);
    const note = `Took the ${isImmutable ? 'first' : 'last'} of the entries for the ${what}, which differ`;
    const isNoted = differs || earlier?.notes?.includes(note);
    kept.set(key, isNoted ? { ...winner, notes: [...new Set([...(winner.notes ?? []), note])] } : winner);
  }
  return [...kept.values()];
}

function followingNeeds(listed: Listed, byWhat: Map<string, Found>): Listed {
  const needs = (listed.needs ?? []).flatMap((what) => byWhat.get(what) ?? []);
  const absent = needs.find(omission);
  if (absent) return { ...listed, unmanaged: `one of its ends, the ${absent.what}, is left out` };
  const fleeting = needs.find(({ onlyReported }) => onlyReported);
  return fleeting ? { ...listed, onlyReported: `it goes with the ${fleeting.what}` } : listed;
}

function faultIn({ kind, spec }: Listed): string | undefined {
  return checkSpec(kind, parseJson(stringifyJson(spec))).faults[0]?.message;
}

function manifestOf({ kind: { resource }, name, spec, annotations, onlyReported }: Listed): Manifest {
  const all = unlessEmpty({ ...annotations, ...(onlyReported && { 'hawser.dev/drift-policy': 'report' }) });
  const metadata = { name, ...(all && { annotations: all }) };
  return { apiVersion: resource.apiVersion, kind: resource.kind, metadata, spec };
}
