import { isObject, sameJson, textIn, type JsonObject } from '../../../../data/json.ts';
import { byText } from '../../../../data/lists.ts';
import { secretsIn } from '../../../../resource/field-map.ts';
import { VISIBILITY_DELAY } from '../../../../sdk/kind.ts';
import { markSecret, type Reads } from '../../../../sdk/requests.ts';
import { listed, listedButNotShown, notFound, path, unreadable } from '../../api.ts';
import { isOfDataCentre } from '../../schema.ts';
import { APPLICATIONS } from '../applications/all.ts';
import { readInventory } from '../inventory.ts';
import { readList, type ParentCluster } from '../resources/parent-cluster.ts';
import { keyOf, type Collection, type Context, type Look, type Remote } from './collection.ts';

export const pathOf = (collection: Collection, id: string): string =>
  `/resources/${collection.path.replace(/\/$/, '')}/${path`${id}`}`;

/** By its id, or else by a search that is never cached, since an empty result is what allows a create. */
export function* locate(collection: Collection, context: Context): Reads<Remote | undefined> {
  const { parent, key, sought = [] } = context;
  const known = key ? yield* readOne(collection, parent, key, { sought }, mayBeUnlisted(context)) : undefined;
  if (known && !(collection.hasEnded && (yield* collection.hasEnded(context, known)))) return known;
  const found = sought.length > 0 ? yield* search(collection, parent, { sought }) : [];
  return found.find((one) => !one.isManagedByInstaclustr) ?? found[0];
}

export const mayBeUnlisted = ({ memory, now }: Context): boolean =>
  now < (memory.claims.create?.at ?? -Infinity) + VISIBILITY_DELAY;

/** Those of the parent that match one of the keys. A list may hold deleted ones, and lacks the states. */
export function* search(
  collection: Collection,
  parent: ParentCluster,
  look: Look,
  except?: string,
): Reads<Remote[]> {
  const { sought = [{}] } = look;
  const found: Remote[] = [];
  for (const entry of (yield* listOf(collection, parent, look)).toSorted(byText(({ id }) => id))) {
    const theirs = keyOf(collection, entry);
    if (entry.id === except || !sought.some((key) => sameJson({ ...theirs, ...key }, theirs))) continue;
    const remote = yield* readOne(collection, parent, entry.id, look);
    if (remote) found.push({ ...entry, ...remote });
  }
  return found;
}

function* readOne(
  collection: Collection,
  parent: ParentCluster,
  id: string,
  { sought, maxAge }: Look,
  isNew = false,
): Reads<Remote | undefined> {
  const purpose = `read ${collection.noun} ${id}`;
  // No list can settle a gateway's 404 for a new one.
  const body = yield* parent.api[isNew ? 'find' : 'lookUp'](purpose, pathOf(collection, id), maxAge);
  if (body === undefined) {
    if (!(yield* listOf(collection, parent, { sought })).some((one) => one.id === id)) return undefined;
    throw listedButNotShown(`${collection.noun} ${id}`);
  }
  if (!isObject(body) || body.id !== id) throw unreadable(purpose);
  yield* markSecret(...secretsIn(collection.fields, 'api', body));
  // A tenant can write any id into its object's memory, and has consent only for this parent.
  const isElsewhere = collection.parent && body[collection.parent] !== parent.id;
  return isElsewhere || saysDeleted(body) ? undefined : { ...body, id };
}

/** Of a reply, or of the status in which the replaced operator noted that it found nothing. */
export function saysDeleted({ state, status, statusCode }: JsonObject): boolean {
  return [state, status, statusCode].some((word) => textIn(word).toUpperCase() === 'DELETED');
}

function* listOf(collection: Collection, parent: ParentCluster, look: Look): Reads<Remote[]> {
  const { list, noun, parent: field } = collection;
  if (!Array.isArray(list)) return yield* list(parent, look);
  const [template, member] = list;
  const purpose = `list each ${noun}`;
  const target = `/data-sources/${template.replace('{id}', path`${parent.id}`)}`;
  let body = yield* parent.api.find(purpose, target, look.maxAge);
  // A wrong address answers 404 too, so that is an empty list only if the parent is gone.
  if (body === undefined && (!field || !template.includes('{id}'))) throw notFound(purpose);
  if (body === undefined && field && isOfDataCentre(field)) {
    const { clusters } = yield* readInventory(parent.api, APPLICATIONS);
    if (clusters.some(({ remote }) => remote.dataCentres.some(({ id }) => id === parent.id)))
      throw notFound(purpose);
    body = [];
  }
  const entries = listed<Remote>(purpose, body ?? (yield* readList(parent, purpose, target)), member);
  if (entries.some(({ id }) => !textIn(id))) throw unreadable(purpose);
  return entries.filter((entry) => !field || (entry[field] ?? parent.id) === parent.id);
}
