import { canonicalJson, isObject, tryParseJson } from '../../data/json.ts';
import type { KubeObject } from '../../sdk/kube/objects.ts';
import { storedVerdict, type Report } from '../../sdk/status.ts';
import type { Reconciliation } from '../reconciliation.ts';

// A CRD that someone else ships has no room for Hawser's conditions, so they go beside the status.

const DRIFT_ANNOTATION = 'state.hawser.dev/drift';
const VERSION = 1;

/** It only reports, so one that cannot be read is simply written again. */
export function readSideReport(object: KubeObject): Report {
  const stored = tryParseJson(object.metadata.annotations?.[DRIFT_ANNOTATION]);
  const { version, ...report } = isObject(stored) ? stored : {};
  const isSound =
    version === VERSION && Array.isArray(report.conditions) && report.conditions.every(isObject);
  return isSound ? (report as Report) : {};
}

/** An object with nothing to tell has no annotation, and so is never written to. */
export async function storeSideReport(reconciliation: Reconciliation, report: Report): Promise<void> {
  const verdict = storedVerdict(report);
  const isNews = report.conditions?.some(({ type, message }) => message && type !== 'Drifted');
  const isBlank =
    (verdict?.state ?? 'ready') === 'ready' && !isNews && !report.drift && !report.lastHandledReconcileAt;
  const text = isBlank ? undefined : canonicalJson({ version: VERSION, ...report });
  if (text === reconciliation.latest.metadata.annotations?.[DRIFT_ANNOTATION]) return;
  await reconciliation.patchMetadata({ annotations: { [DRIFT_ANNOTATION]: text ?? null } });
}
