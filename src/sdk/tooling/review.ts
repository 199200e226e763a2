import { stringifyJson } from '../../data/json.ts';
import { shorten } from '../../data/words.ts';
import { pathOf } from '../fields.ts';
import { groupOf, type KubeObject, type Resource } from '../kube/objects.ts';
import type { Reads } from '../requests.ts';
import type { Fault } from '../validation.ts';
import { Problem } from '../verdict.ts';

/**
 * What a provider can say of manifests with nothing else at hand, for `validate` and `graph`. Each object is
 * well typed and has its defaults. A kind that it says nothing of is still held to its schema and rules, and
 * is drawn as one node, linked from each served object that it relates by name.
 */
export interface Reviewer {
  /** A false refusal is worse than a miss, so whatever some upstream might accept is at most a warning. */
  check?(object: KubeObject): Objection[];
  /** Undefined for the usual outline and links. */
  outline?(object: KubeObject): Outline | undefined;
  /**
   * The links of the objects that it outlines, which may depend on one another. It may only match patterns.
   * @param objects its own, and the Secrets among the files.
   */
  links?(objects: readonly KubeObject[], note: (doubt: string) => void): Reads<Link[]>;
  /** Its pictures are long chains, which are read from the top. */
  runsDown?: boolean;
}

export interface Objection extends Fault {
  isWarning?: boolean;
  /** It does not hold for a thing that exists, so `plan`, which can look, judges for itself. */
  isAboutCreation?: boolean;
}

/** Something outside, as one node of a picture. */
export interface Thing {
  /** `queue`. With `scope` and `name`, it tells one thing from another. */
  type: string;
  scope: string;
  name: string;
  /** Shown under the name, in place of `type`: `quorum queue`. */
  caption?: string;
  /** A `store` passes on only what has come in by its links. A `box` is drawn around what is `within` it. */
  shape?: 'store' | 'router' | 'mover' | 'box';
  within?: Thing;
  /** It exists without being declared. */
  isBuiltIn?: boolean;
  /** It has no place in a picture. */
  isHidden?: boolean;
}

export interface Outline {
  declares: Thing[];
  refers: Reference[];
}

export interface Reference {
  thing: Thing;
  /** The field that names it. */
  keys: string[];
  /** Such things are often declared by someone else, so only a near miss deserves a warning. */
  isOftenElsewhere?: boolean;
}

export interface Link {
  from: Thing;
  to: Thing;
  /** The object that makes it. */
  object: KubeObject;
  label?: string;
  /** Not the usual way: a dead letter, a dependency. */
  isAside?: boolean;
  key?: LinkKey;
}

/** Lets `--focus` leave out the links that nothing could take. */
export interface LinkKey {
  /** Stands for the keys of all that leaves the link. */
  pattern: string;
  /** The link gives this key to whatever comes, where another admits only what has it. */
  isGiven?: boolean;
  overlaps(this: void, a: string, b: string): boolean;
}

export const idOf = ({ type, scope, name }: Thing): string => JSON.stringify([type, scope, name]);

/** An object that stands for its own thing. */
export function objectThing(
  resource: Pick<Resource, 'apiVersion' | 'kind'>,
  { namespace, name }: { namespace: string; name: string },
): Thing {
  const caption = `${resource.kind} in ${namespace}`;
  return { type: resource.kind, scope: `${groupOf(resource)} ${namespace}`, name, caption };
}

/** @param text follows the field's path. */
export function refusal(keys: string[], text: string): Objection {
  return { keys, message: `${pathOf(keys)} ${text}` };
}

export function warning(keys: string[], text: string): Objection {
  return { ...refusal(keys, text), isWarning: true };
}

/** A value as a message shows it. */
export const shown = (value: unknown): string => shorten(stringifyJson(value), 80);

/** A refusal in the service's own words, at the first field that they name. */
export function inOwnWords(message: string): Objection {
  return { keys: /\b(spec|data(?=\.))[\w.[\]]*/.exec(message)?.[0].match(/\w+/g) ?? ['spec'], message };
}

/** Runs the service's own checks, each of which throws the `Problem` that would stall the object. */
export function stallsOf(...checks: (() => unknown)[]): Objection[] {
  return checks.flatMap((check) => {
    try {
      check();
      return [];
    } catch (error) {
      if (error instanceof Problem) return inOwnWords(error.message);
      throw error;
    }
  });
}
