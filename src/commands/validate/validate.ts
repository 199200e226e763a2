import { passedOver, type Reading } from '../files/inputs.ts';
import { checkFiles, inOrder, nothingServed, requireChosenProviders, type Remark } from '../files/read.ts';
import { checkReferences } from './references.ts';

export interface Finding {
  severity: 'error' | 'warning';
  file: string;
  /** Absent for a fault of a whole file. */
  line?: number;
  message: string;
}

/** The JSON form. Within a version, fields are only ever added. */
export interface Validation {
  version: 1;
  result: 'valid' | 'invalid';
  summary: { objects: number; errors: number; warnings: number };
  findings: Finding[];
  notes: string[];
}

export async function validateFiles(paths: readonly string[], reading: Reading): Promise<Validation> {
  const { inputs, served, remarks } = await checkFiles(paths, reading);
  const findings = inOrder([...remarks, ...checkReferences(reading.kinds, served)]).map(toFinding);
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  // No fault: a hook is given whatever a commit has changed, and a change may remove the last object.
  const isEmpty = served.length === 0 && errors === 0;
  if (isEmpty) await requireChosenProviders(inputs, reading);
  return {
    version: 1,
    result: errors > 0 ? 'invalid' : 'valid',
    summary: { objects: served.length, errors, warnings: findings.length - errors },
    findings,
    notes: [...(isEmpty ? [nothingServed(paths)] : []), ...passedOver(inputs, reading.kinds)],
  };
}

function toFinding({ text, isWarning }: Remark): Finding {
  const [, file = '', line, message = text] =
    /^(.*?):(\d+): (.*)/s.exec(text) ?? /^(.*?):() (.*)/s.exec(text) ?? [];
  return { severity: isWarning ? 'warning' : 'error', file, line: line ? Number(line) : undefined, message };
}
