import { isA } from '../../sdk/kube/objects.ts';
import { concerns, passedOver, readInputs, type Input, type Reading } from './inputs.ts';

/** Every fault of the files, each as `file:line: message`. */
export class InvalidFiles extends Error {
  readonly faults: string[];

  constructor(faults: string[]) {
    super(faults.join('\n'));
    this.faults = faults;
  }
}

interface Files {
  inputs: Input[];
  /** For the user: what was passed over. */
  notes: string[];
}

/** The objects in files, in folders and on standard input. Throws `InvalidFiles`. */
export async function readFiles(
  paths: readonly string[],
  reading: Reading,
  { mayBeEmpty = false } = {},
): Promise<Files> {
  const { kinds } = reading;
  const { readDocuments } = await import('../../io/yaml/files.ts');
  const files = await readDocuments(paths, (value) => concerns(value, kinds));
  const { inputs, ...read } = readInputs(files.documents, reading);
  const [faults, notes] = [[...files.faults, ...read.faults], passedOver(inputs, kinds)];
  const isServed = ({ object }: Input): boolean => kinds.some(({ resource }) => isA(object, resource));
  if (faults.length === 0 && !mayBeEmpty && !inputs.some(isServed))
    faults.push(`${paths.join(', ')}: no object of a kind that Hawser serves`, ...notes);
  if (faults.length > 0) throw new InvalidFiles(faults);
  return { inputs, notes };
}

/** The files as they were before a change. */
export function readBase(paths: readonly string[], reading: Reading): Promise<Files> {
  return readFiles(paths, reading, { mayBeEmpty: true });
}
