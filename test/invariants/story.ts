import { mergePatch } from '../../src/sandbox/kubernetes/merge-patch.ts';
import { isA } from '../../src/sdk/kube/objects.ts';
import { inDefault, readExamples } from '../support/examples.ts';
import { editsOf } from './edits.ts';
import { Life } from './life.ts';

const isSettled = (life, ref) => life.stateOf(ref) !== 'busy';

/** The manifests of the examples named after the provider's kinds, and of those that they need. */
export function examplesOf(habitat, kinds) {
  const names = [...(habitat.alsoNeeds ?? []), ...kinds.map(({ resource }) => resource.kind.toLowerCase())];
  return names.map((name) => readExample(habitat, name));
}

function readExample(habitat, name) {
  const manifests = readExamples(`${habitat.provider.name}/${name}`)
    .map(inDefault)
    .map((placed) => habitat.adapt?.(placed) ?? placed);
  return { name, manifests };
}

/**
 * One plot for each kind, and any more that the habitat has in `plots`, by name. Each member is optional:
 * - `kind`, unless the plot is named after it;
 * - `example`, and `spec` and `annotations` to merge into it;
 * - `needs`: the examples around it, and `edit`: a patch of its spec or a function of the life, where trying
 *   would find too little. `edit: false` says that nothing can be changed;
 * - `editEnds`: the state that the edit leads to, unless that is `ready`;
 * - `driftShowsAfter`, in intervals, where it is more than one;
 * - `othersAreMinor`: the writes for other kinds are vital in their own plots, and here only drawn;
 * - `minor`: a pattern for more such writes, where there are many alike;
 * - `phases`: the only ones to disturb, where another plot has the rest;
 * - `vitalPhases`, where it shares its code with another kind: the short mode draws just one of its other phases.
 */
export function plotsOf(habitat, kinds) {
  const names = new Set([...kinds.map(({ resource }) => resource.kind), ...Object.keys(habitat.plots ?? {})]);
  return [...names].map((name) => {
    const plot = habitat.plots?.[name] ?? {};
    return { ...plot, name, kind: kinds.find(({ resource }) => resource.kind === (plot.kind ?? name)) };
  });
}

/**
 * The life of a kind's example: create, edit, drift, delete. What it needs around it, and an edit that
 * reaches the outside, are found by trying, so that a new kind needs only its example.
 */
export async function storyOf(habitat, plot, examples) {
  const { kind, editEnds = 'ready' } = plot;
  const own = readExample(habitat, plot.example ?? kind.resource.kind.toLowerCase());
  const written = own.manifests.find((manifest) => isA(manifest, kind.resource));
  const subject = mergePatch(written, { metadata: { annotations: plot.annotations }, spec: plot.spec ?? {} });
  const around = (others) =>
    [own, ...others].flatMap(({ manifests }) => manifests).filter((one) => one !== written);

  async function created(surroundings) {
    const life = await Life.begin(habitat, surroundings);
    life.bed.cluster.apply(subject);
    await life.until(() => isSettled(life, subject));
    return life;
  }

  const needed = new Set(examples.filter(({ name }) => plot.needs?.includes(name) ?? name !== own.name));
  for (const example of plot.needs ? [] : [...needed].reverse()) {
    needed.delete(example);
    if ((await created(around([...needed]))).stateOf(subject) !== 'ready') needed.add(example);
  }
  const surroundings = around(examples.filter((example) => needed.has(example)));
  const first = await created(surroundings);
  if (first.stateOf(subject) !== 'ready')
    throw new Error(
      `The example never becomes ready: ${JSON.stringify(first.bed.cluster.get(subject).status)}`,
    );

  const edits = editsOf(kind, first.bed.cluster.get(subject).spec);
  const edit = (life, change) => (typeof change === 'function' ? change(life) : life.edit(subject, change));
  let effective;
  for (const patch of plot.edit === undefined ? edits : [plot.edit].filter(Boolean)) {
    const life = await created(surroundings);
    const before = life.outcome(subject);
    edit(life, patch);
    await life.until(() => isSettled(life, subject));
    if (life.stateOf(subject) !== editEnds || life.outcome(subject) === before) continue;
    effective = patch;
    break;
  }
  if (plot.edit && !effective) throw new Error("The plot's edit never takes effect");

  const phases = [
    { name: 'create', begin: (life) => life.bed.cluster.apply(subject) },
    effective && { name: 'edit', ends: editEnds, begin: (life) => edit(life, effective) },
    { name: 'drift', begin: (life) => life.place.tamper(life.bed.cluster.get(subject)) },
    { name: 'delete', ends: 'gone', begin: (life) => life.bed.cluster.delete(subject) },
  ].filter(Boolean);

  /** Runs a phase to its end. The first interval is what brings drift to light. */
  async function live(life, phase) {
    await phase.begin(life);
    await life.bed.settle();
    for (let left = (phase.name === 'drift' && plot.driftShowsAfter) || 1; left > 0; left--)
      await life.pass();
    await life.until(() =>
      phase.name === 'delete' ? life.stateOf(subject) === 'gone' : isSettled(life, subject),
    );
  }

  /** A new life, undisturbed up to the start of the phase. */
  async function upTo(phase) {
    const life = await Life.begin(habitat, surroundings);
    await life.until(() =>
      surroundings.every(
        (one) => !life.bed.kinds.some(({ resource }) => isA(one, resource)) || isSettled(life, one),
      ),
    );
    // Drift may be left standing, so only the phases that a user causes lead to a later one.
    for (const earlier of phases.slice(0, phases.indexOf(phase)))
      if (earlier.name !== 'drift') await live(life, earlier);
    return life;
  }

  const isMinor = (object, { label }) =>
    (plot.othersAreMinor && !isA(object, subject)) || plot.minor?.test(label);

  const patch = typeof effective === 'function' ? undefined : effective;
  return { subject, edits, patch, phases, upTo, live, isMinor };
}
