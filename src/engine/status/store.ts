import { canonicalJson, isObject, tryParseJson } from '../../data/json.ts';
import type { AnyKind } from '../../sdk/kind.ts';
import type { AnyObject } from '../../sdk/kube/objects.ts';
import { storedVerdict, type Report } from '../../sdk/status.ts';

/** Where a kind's conditions and drift are kept. */
export interface StatusStore {
  /**
   * Whether Hawser is who applies the spec, and `Ready` tells people so. If not, waiting means that the
   * object is none of its business just now, which is no fault, and only an event can say so.
   */
  ownsObject: boolean;
  read(object: AnyObject): Report;
  /** The report with those of the kind's status fields that are kept together with it. */
  merge(report: Report, fields: object | undefined): Report;
  /** The status to answer the hook with. Null leaves it alone. */
  status(object: AnyObject, report: Report, fields: object | undefined): object | null;
  /** The annotations to write before the hook is answered, if any. */
  annotations(object: AnyObject, report: Report): Record<string, string | null> | undefined;
  /** For the events of a change from this report, if several calls may see that change. */
  dedupeKey(object: AnyObject, before: Report): string | undefined;
}

export function statusStoreOf({ crd }: AnyKind): StatusStore {
  return crd === 'foreign' ? IN_ANNOTATION : IN_STATUS;
}

const IN_STATUS: StatusStore = {
  ownsObject: true,
  read: ({ status }) => status ?? {},
  merge: (report, fields) => ({ ...report, ...fields }),
  status: (_, report) => report,
  annotations: () => undefined,
  // A returned status may be dropped, and then the next call sees the same change.
  dedupeKey: ({ metadata }, { conditions }) => JSON.stringify([metadata.generation, conditions]),
};

const DRIFT_ANNOTATION = 'state.hawser.dev/drift';
const VERSION = 1;

/** A CRD that someone else ships has no room for Hawser's conditions, so they go beside the status. */
const IN_ANNOTATION: StatusStore = {
  ownsObject: false,
  /** It only reports, so one that cannot be read is simply written again. */
  read({ metadata }) {
    const stored = tryParseJson(metadata.annotations?.[DRIFT_ANNOTATION]);
    const { version, ...report } = isObject(stored) ? stored : {};
    const isSound =
      version === VERSION && Array.isArray(report.conditions) && report.conditions.every(isObject);
    return isSound ? (report as Report) : {};
  },
  merge: (report) => report,
  status: ({ status }, _, fields) => (fields ? { ...status, ...fields } : null),
  /** An object with nothing to tell has no annotation, and so is never written to. */
  annotations({ metadata }, report) {
    const isReady = (storedVerdict(report)?.state ?? 'ready') === 'ready';
    const isNews = report.conditions?.some(({ type, message }) => message && type !== 'Drifted');
    const isBlank = isReady && !isNews && !report.drift && !report.lastHandledReconcileAt;
    const text = isBlank ? undefined : canonicalJson({ version: VERSION, ...report });
    return text === metadata.annotations?.[DRIFT_ANNOTATION]
      ? undefined
      : { [DRIFT_ANNOTATION]: text ?? null };
  },
  dedupeKey: () => undefined,
};
