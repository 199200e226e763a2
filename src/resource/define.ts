import type { JsonObject } from '../data/json.ts';
import { byText } from '../data/lists.ts';
import { differences, type Field } from '../sdk/fields.ts';
import type { Action, Decision, Loss } from '../sdk/kind.ts';
import type { Reads, Script } from '../sdk/requests.ts';
import type { Found } from '../sdk/tooling/inventory.ts';
import { mapInTurns } from '../sdk/turns.ts';
import { ready } from '../sdk/verdict.ts';
import { diff, toBody, toSpec, type FieldMap } from './field-map.ts';

/**
 * A resource that an API lets one get, list, create, update and delete. The calls are functions, since
 * vendors' paths are irregular.
 * @template Context the snapshot, with the parent that the provider has resolved: a broker, a cluster, an account.
 * @template Source what its importer has opened.
 */
export interface ApiResource<Context extends { spec: object }, Remote extends object, Source> {
  fields: FieldMap[];
  /** For messages: `queue "orders" in vhost "shop"`. */
  describe(this: void, spec: Context['spec']): string;

  /** Undefined only when the API itself says that there is none. */
  get(context: Context): Reads<Remote | undefined>;
  create(context: Context, body: JsonObject): ReturnType<Action<never>['run']>;
  /** By the verb that `plan` shows, which `FieldMap.update` names. */
  update?: Record<string, (context: Context, body: JsonObject, remote: Remote) => Script<void>>;
  /** For a resource whose calls depend on what differs: the verb for a field, in place of `FieldMap.update`. */
  updateFor?(context: Context, map: FieldMap, remote: Remote): string | undefined;
  /** Why a difference in an immutable field stays, and what to do about it. */
  conflict?(remote: Remote, context: Context): string;
  /** How it is doing, beyond whether it matches. */
  report?(context: Context, remote: Remote): Reads<Partial<Decision<object>>>;
  /** What a write with this body, or without one the deletion, puts at risk: a line for each. Only a plan asks. */
  risks?(context: Context, body: JsonObject | undefined, remote: Remote | undefined): Reads<string[]>;

  delete(context: Context, remote: Remote): Script<void>;
  /** Takes the place of the deletion: a hold, a reason to leave the resource, or a more careful way. */
  guardDeletion?(context: Context, remote: Remote): Reads<Decision<never> | undefined>;
  /** What goes with it. Only a plan asks. */
  contents?(context: Context, remote: Remote): Reads<Loss[]>;

  list(source: Source): Reads<Remote[]>;
  /** The name of its object, and all else that `fields` cannot tell. A `spec` here comes before theirs. */
  identify(remote: Remote, source: Source): Pick<Found, 'name'> & Partial<Found>;
}

/** A kind, but for finding its parent. Each provider has a function that adds that. */
export interface Handlers<Context, Source, Status = object> {
  decide(this: void, context: Context): Reads<Decision<Status>>;
  finalize(this: void, context: Context): Reads<Decision<never>>;
  list(this: void, source: Source): Reads<Found[]>;
}

/** From `finalize`. A parent confirms it, since a wrong address answers 404 too. */
export const GONE: Decision<never> = { verdict: ready() };

export function defineResource<
  Context extends { spec: object; dryRun?: boolean },
  Remote extends object,
  Source,
>(resource: ApiResource<Context, Remote, Source>): Handlers<Context, Source> {
  const { fields: maps, describe } = resource;

  function* withRisks<Status>(
    decision: Decision<Status>,
    context: Context,
    remote: Remote | undefined,
    body?: (held: readonly Field[]) => JsonObject,
  ): Reads<Decision<Status>> {
    const [first, ...others] = decision.actions ?? [];
    if (!first || !context.dryRun || !resource.risks) return decision;
    const risks = yield* resource.risks(context, body?.([]), remote);
    return { ...decision, actions: [{ ...first, risks }, ...others] };
  }

  return {
    *decide(context) {
      const remote = yield* resource.get(context);
      const what = describe(context.spec);
      const fields = diff(maps, context.spec, remote).sort(byText(({ path }) => path));
      const body = (held: readonly Field[]): JsonObject => toBody(maps, context.spec, remote, held);
      if (!remote) {
        const write: Replaceable['write'] = () => resource.create(context, body([]));
        return yield* withRisks(converge({ what, fields, exists: false, write }), context, remote, body);
      }

      const verbOf = (map: FieldMap): string | undefined =>
        resource.updateFor?.(context, map, remote) ?? (map.update === true ? 'update' : map.update);
      const actions = Object.entries(resource.update ?? {}).flatMap(([verb, update]): Action<never>[] => {
        const fixes = differences(fields.filter(({ map }) => verbOf(map) === verb));
        const run = (held: readonly Field[]): Script<void> => update(context, body(held), remote);
        return fixes.length > 0 ? [{ summary: `${verb} ${what}`, fixes, run }] : [];
      });
      const report = resource.report && (yield* resource.report(context, remote));
      const conflict = resource.conflict?.(remote, context);
      return yield* withRisks(
        { verdict: ready(), fields, actions, conflict, ...report },
        context,
        remote,
        body,
      );
    },

    *finalize(context) {
      const remote = yield* resource.get(context);
      if (!remote) return GONE;
      const instead = resource.guardDeletion && (yield* resource.guardDeletion(context, remote));
      const decision = instead ?? deleting(describe(context.spec), () => resource.delete(context, remote));
      const isLeft = decision === GONE || decision.leaves || decision.actions?.some(({ leaves }) => leaves);
      if (isLeft || !context.dryRun) return decision;
      const destroys = resource.contents && (yield* resource.contents(context, remote));
      return yield* withRisks({ ...decision, destroys }, context, remote);
    },

    *list(source) {
      return yield* mapInTurns(yield* resource.list(source), (remote): Found => {
        const found = resource.identify(remote, source);
        const spec = { ...found.spec, ...toSpec(maps, remote) };
        return {
          isImmutable: !maps.some(({ update }) => update),
          compare: (declared) => diff(maps, declared, remote),
          ...found,
          what: found.what ?? describe(spec),
          spec,
        };
      });
    },
  };
}

interface Replaceable {
  what: string;
  fields: Field[];
  exists: boolean;
  write: Action<never>['run'];
}

/** The decision for a resource that one call both creates and replaces. */
export function converge({ what, fields, exists, write }: Replaceable): Decision<never> {
  const fixes = differences(fields);
  const action = { summary: `${exists ? 'update' : 'create'} ${what}`, fixes, run: write };
  const actions = exists && fixes.length === 0 ? [] : [action];
  return { verdict: ready(), fields, missing: exists ? undefined : what, actions };
}

export function deleting(what: string, run: Action<never>['run']): Decision<never> {
  return { verdict: ready(), actions: [{ summary: `delete ${what}`, event: 'Deleted', run }] };
}
