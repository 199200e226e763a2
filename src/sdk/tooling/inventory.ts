import type { JsonObject } from '../../data/json.ts';
import type { Field } from '../fields.ts';

/** An external resource that a kind has listed, in a manifest's words. */
export interface Found {
  /** Tells it from every other, in words for a message: `queue "orders" in vhost "shop"`. */
  what: string;
  /** For its object. `objectName` makes one. */
  name: string;
  spec: JsonObject;
  /** Its own name, where the spec does not hold that. */
  externalName?: string;
  /** The id that the upstream chose, which tells it from another of the same name. */
  externalId?: string;
  /** Compares it with the spec of an object that names it, where a field map is all that this takes. */
  compare?(this: void, spec: object): Field[];
  annotations?: Record<string, string>;
  /** The values of the Secrets that the spec names, by their names. */
  secrets?: Record<string, Record<string, string>>;
  /** A blank system has it too, so it is passed over without a word. */
  isBuiltIn?: boolean;
  /** Why it is nobody's to declare: it is temporary, or a vendor's own. */
  unmanaged?: string;
  /** Why no manifest can describe it. */
  unfit?: string;
  /** Why a difference is only to be reported. */
  onlyReported?: string;
  /** The `what` of each resource that it cannot exist without. */
  needs?: string[];
  /** The resource that it is left out with, and what it is to that one: `permissions`. */
  owner?: { what: string; as: string };
  /** It cannot be updated, so of two entries for it the first holds. */
  isImmutable?: boolean;
  /** What its manifest leaves out, as whole sentences. */
  notes?: string[];
}
