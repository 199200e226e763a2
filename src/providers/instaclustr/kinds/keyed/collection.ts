import type { TObject, TProperties } from 'typebox';
import type { JsonObject } from '../../../../data/json.ts';
import { valueAt } from '../../../../data/paths.ts';
import type { FieldMap } from '../../../../resource/field-map.ts';
import type { Hold } from '../../../../sdk/guards.ts';
import type { Decision, Kind } from '../../../../sdk/kind.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import type { Found } from '../../../../sdk/tooling/inventory.ts';
import type { ClusterChoice, ParentField } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import type { Application } from '../applications/application.ts';
import type { ParentCluster } from '../resources/parent-cluster.ts';
import type { InCluster } from '../resources/scope.ts';

export type Spec = ClusterChoice & JsonObject;
export type Remote = JsonObject & { id: string };

/** Its `key` is Instaclustr's id, or empty while that is unknown. */
export interface Context extends InCluster<Spec> {
  /** The keys to search by, if the id finds nothing. */
  sought?: JsonObject[];
}

export interface Look {
  /** A list needs to hold only what may match one of these keys. */
  sought?: JsonObject[];
  maxAge?: number;
}

/** Resources that are created by a POST, get an id from Instaclustr, and are told apart by some of their fields. */
export interface Collection extends Partial<
  Pick<Kind<Spec, JsonObject>, 'access' | 'related' | 'retain' | 'events'>
> {
  resource: Kind<Spec, object>['resource'];
  controllerSuffix?: string;
  /** For messages: `exclusion window`. */
  noun: string;
  spec: TObject;
  /** Beside the ids. Each is copied from the reply's member of its name. */
  status?: TProperties;
  /** The status fields that `kubectl get` shows, by their headings. */
  columns?: Record<string, string>;
  /** The status field with Instaclustr's id, if that is not `id`. */
  idField?: string;
  /** The member that holds the id of its cluster or data centre. Without, it belongs to the account. */
  parent?: ParentField;
  /** The kinds of cluster that can have it, if not all. */
  apps?: Application[];
  /** Whether a data centre can have it, so that no other is asked for a list. */
  isOffered?(this: void, dataCentre: JsonObject): boolean;
  /** Below `/resources/`. */
  path: string;
  /** A path below `/data-sources/`, in which `{id}` is the parent's, and the member that holds the entries. */
  list: [path: string, member: string] | ((parent: ParentCluster, look: Look) => Reads<Remote[]>);
  fields: (FieldMap & { isKey?: true })[];
  /** One that is deleted outside is not made again, and this says why. */
  isFinal?: string;

  /** Why nothing can be done with this spec, whatever exists. */
  unusable?(this: void, spec: JsonObject): string | undefined;
  /** Why it cannot be created like this. */
  fault?(this: void, spec: JsonObject): string | undefined;
  /** What is to be asked for, where the spec does not say it all; or else the decision until that is known. */
  prepare?(context: Context, options: Options): Reads<{ spec: Spec } | Decision<JsonObject>>;
  /** How it is doing. Without, it is ready once it exists. */
  report?(context: Context, remote: Remote): Reads<Partial<Decision<JsonObject>>>;
  hold?(remote: Remote): Hold | undefined;
  /** For one that may still answer by its id, with no word that it is gone. */
  hasEnded?(context: Context, remote: Remote): Reads<boolean>;
  /** For `import`, where the fields cannot tell all. */
  identify?(remote: Remote): Partial<Found>;
  /** For a key that is not made of fields as they stand. */
  keyOf?(thing: JsonObject): JsonObject;
  asksForSame?(this: void, a: Spec, b: Spec): boolean;
}

export const key = (spec: string, traits?: Partial<FieldMap>): Collection['fields'][number] => ({
  spec,
  isKey: true,
  ...traits,
});

/** The parts of the key that every spec has. */
export const keyFieldsOf = ({ fields }: Collection): string[] =>
  fields.filter(({ isKey, compare }) => isKey && !compare).map(({ spec }) => spec);

/** Of a spec or a reply. A spec may leave out a part, which then matches anything. */
export function keyOf(collection: Collection, thing: JsonObject): JsonObject {
  const entries = collection.fields
    .filter(({ isKey }) => isKey)
    .map(({ spec }) => [spec, valueAt(thing, spec)] as const);
  return collection.keyOf?.(thing) ?? Object.fromEntries(entries.filter(([, value = '']) => value !== ''));
}

export const onCloud =
  (provider: string) =>
  ({ cloudProvider }: JsonObject): boolean =>
    typeof cloudProvider === 'string' && cloudProvider.startsWith(provider);
