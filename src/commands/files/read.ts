import { nearest } from '../../data/spelling.ts';
import { groupOf, isA } from '../../sdk/kube/objects.ts';
import { annotationChoices } from '../../sdk/object-options.ts';
import { SettingError, type ServedKind } from '../../sdk/provider.ts';
import { warning, type Objection } from '../../sdk/tooling/review.ts';
import { concerns, passedOver, readInputs, type Input, type Reading, type Served } from './inputs.ts';
import { objectRules } from './object-rules.ts';
import { followsFrom } from './spec.ts';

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
  /** For the user: what was passed over, and what is probably wrong. */
  notes: string[];
}

/** An objection, and `file:line: message` for it. */
export type Remark = Omit<Objection, 'keys' | 'message'> & { text: string };

interface CheckedFiles {
  inputs: Input[];
  /** Those of a served kind, and also those that a fault has left legible. */
  served: Served[];
  remarks: Remark[];
}

/** The objects in files, in folders and on standard input. Throws `InvalidFiles`. */
export async function readFiles(
  paths: readonly string[],
  reading: Reading,
  { mayBeEmpty = false } = {},
): Promise<Files> {
  const { inputs, served, remarks } = await checkFiles(paths, reading);
  const certain = inOrder(remarks.filter(({ isAboutCreation }) => !isAboutCreation));
  const faults = certain.filter(({ isWarning }) => !isWarning).map(({ text }) => text);
  const notes = [...passedOver(inputs, reading.kinds), ...certain.map(({ text }) => text)];
  if (faults.length > 0) throw new InvalidFiles(faults);
  if (served.length > 0 || mayBeEmpty) return { inputs, notes };
  await requireChosenProviders(inputs, reading);
  throw new InvalidFiles([nothingServed(paths), ...notes]);
}

/** The files as they were before a change, which may be the fix of their faults. Throws only if one cannot be opened. */
export async function readBase(paths: readonly string[], reading: Reading): Promise<Files> {
  const { inputs, served, faults, unopened } = await parseFiles(paths, reading);
  if (unopened.length > 0) throw new InvalidFiles(unopened);
  const legible = served.filter((one) => one.faults.length > 0 && !one.isVoid);
  return { inputs: [...inputs, ...legible], notes: faults.map((fault) => `In the base, ${fault}`) };
}

/** All that can be said of each object by itself. */
export async function checkFiles(paths: readonly string[], reading: Reading): Promise<CheckedFiles> {
  const { inputs, served, faults } = await parseFiles(paths, reading);
  const brokenRules = await objectRules([...new Set(served.map(({ kind }) => kind))]);
  const remarks = served.flatMap((one) => {
    const { kind, object } = one;
    const objections = [
      ...brokenRules(kind, object),
      ...(kind.reviewer?.check?.(object) ?? []),
      ...strayAnnotations(one),
    ];
    return objections
      .filter(({ message }, at) => objections.findIndex((other) => other.message === message) === at)
      .filter((objection) => !followsFrom(one.faults, objection))
      .map((objection) => remarkOn(one, objection));
  });
  const strays = inputs.flatMap((input) => strayGroup(input, reading).map((one) => remarkOn(input, one)));
  return { inputs, served, remarks: [...faults.map((text) => ({ text })), ...remarks, ...strays] };
}

/** A check that `--providers` keeps from all of Hawser's objects in the files would pass without checking. */
export async function requireChosenProviders(inputs: readonly Input[], reading: Reading): Promise<void> {
  const isFiled = ({ resource }: ServedKind): boolean => inputs.some(({ object }) => isA(object, resource));
  if (inputs.length === 0 || reading.kinds.some(isFiled)) return;
  const kind = (await reading.allKinds?.())?.find(isFiled);
  if (!kind) return;
  throw new SettingError(
    `Nothing would be checked: the files have ${kind.resource.plural}, so add ${kind.provider} to --providers`,
  );
}

export function remarkOn({ locate }: Input, { keys, message, ...rest }: Objection): Remark {
  return { ...rest, text: `${locate(keys)}: ${message}` };
}

/** By file, and then by line. */
export function inOrder(remarks: readonly Remark[]): Remark[] {
  const collator = remarks.length > 1 ? new Intl.Collator('en', { numeric: true }) : undefined;
  return remarks.toSorted((a, b) => collator?.compare(a.text, b.text) ?? 0);
}

export const nothingServed = (paths: readonly string[]): string =>
  `${paths.join(', ')}: no object of a kind that Hawser serves`;

async function parseFiles(paths: readonly string[], reading: Reading) {
  const { readDocuments } = await import('../../io/yaml/files.ts');
  const files = await readDocuments(paths, (value) => concerns(value, reading.kinds));
  const read = readInputs(files.documents, reading);
  return { ...read, faults: [...files.faults, ...read.faults], unopened: files.unopened };
}

/** Nothing reads `hawser.io/paused`, so nothing would refuse it. */
function strayAnnotations({ kind, object }: Served): Objection[] {
  return Object.keys(object.metadata.annotations ?? {}).flatMap((key) => {
    const [prefix = '', name] = key.split('/');
    const meant = `hawser.dev/${name}`;
    const isSlip = key !== meant && (/^hawser\b/.test(prefix) || nearest(prefix, ['hawser.dev']));
    return isSlip && annotationChoices(kind).has(meant)
      ? warning(['metadata', 'annotations', key], `is not read; did you mean "${meant}"?`)
      : [];
  });
}

function strayGroup({ object }: Input, { kinds }: Reading): Objection[] {
  const namesakes = kinds.map(({ resource }) => resource).filter(({ kind }) => kind === object.kind);
  if (namesakes.some((resource) => isA(object, resource))) return [];
  const meant = namesakes.find((resource) => nearest(groupOf(object), [groupOf(resource)]));
  return meant
    ? [warning(['apiVersion'], `is none that Hawser serves; did you mean "${meant.apiVersion}"?`)]
    : [];
}
