// What the manual's reference says beyond the schemas. Only `npm run generate` reads it, so it is in no CRD and
// not in the bundle. Text is Markdown, and a link that starts with `/` starts from `docs/`.
import type { Reason } from './reasons.ts';

/** What a reason, an event or a finding means, and what to do next. */
export type Explanation = [meaning: string, next?: string];

/** An explanation for each reason of a table, so that none can be added without one. */
export type Explained<Table> = Record<keyof Table, Explanation>;

/** By heading. Each entry is a paragraph, a list, a table or a code block. */
export type Notes = Record<string, string[]>;

export interface KindReference {
  /** By the path in the page's table, with `status.` before a status field. It follows the field's description. */
  fields?: Record<string, string>;
  notes?: Notes;
  /** The reasons that are particular to it. */
  reasons?: Reason[];
  /** What Hawser stores on its objects: annotations, labels, and `facts.NAME` or `claims.NAME` of the memory. */
  stored?: Record<string, string>;
}

export interface ProviderReference {
  title: string;
  /** What holds for all its kinds. */
  notes?: Notes;
  /** By the name of the kind. */
  kinds: Record<string, KindReference>;
  reasons: Record<string, Explanation>;
  events?: Record<string, Explanation>;
  /** By the code that `doctor`, `validate` or an audit gives. */
  findings?: Record<string, Explanation>;
  /** The annotations and labels that users set. */
  annotations?: Record<string, [on: string, meaning: string]>;
  /** As a kind's, for what several kinds store. */
  stored?: Record<string, string>;
}
