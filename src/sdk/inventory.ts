import type { JsonObject } from '../data/json.ts';

/** An external resource that a kind has listed, in a manifest's words. */
export interface Found {
  /** Tells it from every other, in words for a message: `queue "orders" in vhost "shop"`. */
  what: string;
  /** For its object. `objectName` makes one. */
  name: string;
  spec: JsonObject;
  annotations?: Record<string, string>;
  /** A Secret that the spec names. */
  secret?: { name: string; data: Record<string, string> };
  /** Why it is nobody's to declare: it is temporary, or a vendor's own. What is built in is not listed at all. */
  unmanaged?: string;
  /** Why no manifest can describe it. */
  unfit?: string;
  /** Why a difference is only to be reported. */
  onlyReported?: string;
  /** The `what` of each resource that it cannot exist without. */
  needs?: string[];
  /** It cannot be updated, so of two entries for it the first holds. */
  isImmutable?: boolean;
  /** What its manifest leaves out, as whole sentences. */
  notes?: string[];
}
