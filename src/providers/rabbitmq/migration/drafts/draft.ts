import { textIn, type JsonObject } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import { objectName } from '../../../../sdk/importer.ts';
import type { Resource } from '../../../../sdk/kube/objects.ts';
import { label } from '../../broker/prerequisites.ts';
import { tagSet } from '../../tags.ts';

/** One thing on the broker, in a manifest's words. */
export interface Draft {
  resource: Resource;
  name: string;
  /** Enough to find its entry by: `queue "orders" in vhost "shop"`. */
  what: string;
  spec: JsonObject;
  secret?: { name: string; data: Record<string, string> };
  /** Why it is left out. */
  objection?: string;
  /** Why a difference on the broker is only to be reported. */
  onlyReported?: string;
  /** The `what` of the things that it cannot exist without. */
  ends?: string[];
  /** Of two entries for it, the broker keeps the first and not the last. */
  isDeclaredOnce?: boolean;
}

/** What becomes of a part of the definitions. The notes are for what no draft stands for. */
export interface Drafted {
  drafts: Draft[];
  notes: string[];
}

export function leftOut(what: string, why: string): string {
  return `Left out the ${what}: ${why}`;
}

export function inVhost(resource: Resource, thing: string, entry: JsonObject, spec: JsonObject): Draft {
  const [name, vhost] = [textIn(entry.name), textIn(entry.vhost)];
  return {
    resource,
    name: vhost === '/' ? objectName(name) : objectName(vhost, name),
    what: label(thing, name, vhost),
    spec: { name, vhost, ...spec },
  };
}

export function tagsOf({ tags }: JsonObject): string[] | undefined {
  return unlessEmpty(tagSet(Array.isArray(tags) ? tags.map(textIn) : textIn(tags)));
}

/** The objection to an entry without a field that a manifest has a default for, and the broker has none. */
export function lacking(entry: JsonObject, ...fields: string[]): string | undefined {
  const absent = fields.find((name) => entry[name] === undefined);
  return absent && `it has no ${absent}, so the broker would refuse it`;
}
