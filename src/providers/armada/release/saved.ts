import { gunzipSync, gzipSync } from 'node:zlib';
import { MAX_BYTES, parseJson, stringifyJson } from '../../../data/json.ts';
import { create, get } from '../../../sdk/kube/client.ts';
import { SECRETS, type Secret } from '../../../sdk/kube/objects.ts';
import type { Reads, Script } from '../../../sdk/requests.ts';
import { validatorOf } from '../../../sdk/validator.ts';
import { stall } from '../../../sdk/verdict.ts';
import type { Place } from './history.ts';
import Type, { type Static } from 'typebox';

// What others had set in a release's objects stays in a Secret while Helm runs, in case Hawser dies meanwhile.

const Saved = Type.Object({
  object: Type.Object({
    apiVersion: Type.String(),
    kind: Type.String(),
    metadata: Type.Object({ name: Type.String(), namespace: Type.Optional(Type.String()) }),
  }),
  /** Those that the chart leaves blank. */
  keys: Type.Array(Type.Object({ section: Type.String(), key: Type.String(), value: Type.String() })),
  /** The ignored paths that had drifted, and the object as it was then. */
  paths: Type.Array(Type.String()),
  was: Type.Optional(Type.Unknown()),
});
export type Saved = Static<typeof Saved>;
const AllSaved = Type.Array(Saved);

const nameFor = ({ release }: Place): string => `hawser.saved.v1.${release}`;

/** Undefined if that of an earlier run is still there. */
export function save(place: Place, saved: readonly Saved[]): Script<Secret | undefined> {
  const metadata = { name: nameFor(place), namespace: place.namespace };
  const data = { saved: gzipSync(stringifyJson(saved)).toString('base64') };
  return create<Secret>(SECRETS, { apiVersion: 'v1', kind: 'Secret', metadata, data }, { as: place.as });
}

export function findSaved(place: Place): Reads<Secret | undefined> {
  return get<Secret>(SECRETS, place.namespace, nameFor(place), { as: place.as, live: true });
}

export function savedIn({ metadata, data }: Secret): Saved[] {
  try {
    const zipped = Buffer.from(data?.saved ?? '', 'base64');
    const saved: unknown = parseJson(gunzipSync(zipped, { maxOutputLength: MAX_BYTES }).toString());
    if (validatorOf(AllSaved)(saved)) return saved;
  } catch {
    // The parser's words would quote the values.
  }
  throw stall('UnreadableRelease', `Secret ${metadata.name} is damaged; restore or delete it`);
}
