import { canonicalJson, stringifyJson } from '../../src/data/json.ts';
import { mergePatch } from '../../src/sandbox/kubernetes/merge-patch.ts';
import { isA, nameOf, SECRETS } from '../../src/sdk/kube/objects.ts';
import { MEMORY_ANNOTATION } from '../../src/sdk/memory.ts';

const OWNER = 'default';
const INTRUDER = 'intruder';

/**
 * A second namespace without a valid login, which copies the story's object, its address and its memory.
 *
 * It always comes once with copies of all that the owner has, and every planted secret wrong. A habitat's
 * `guises` are its other ways in, by name: `(object, life)` gives a patch of the copy's spec, or nothing where
 * that way does not suit the kind.
 */
class Intruder {
  #life;
  #copies;

  /** Undefined where the guise does not suit the kind. */
  static enter(life, subject, guise) {
    const spec = guise ? guise(subject, life) : {};
    if (!spec) return undefined;
    const intruder = new Intruder();
    const isServed = (object) => life.bed.kinds.some(({ resource }) => isA(object, resource));
    const around = ownersObjects(life)
      .filter((object) => !object.metadata.ownerReferences && nameOf(object) !== nameOf(subject))
      .filter((object) =>
        isA(object, SECRETS) ? !object.type?.startsWith('helm') : !guise && isServed(object),
      );
    intruder.#life = life;
    intruder.#copies = [...around, mergePatch(subject, { spec })].map((one) => copyOf(one, life.habitat));
    for (const copy of intruder.#copies) life.bed.cluster.apply(copy);
    return intruder;
  }

  get copy() {
    return this.#copies.at(-1);
  }

  /** Gives each copy the memory of its original, as if it were its own, and adopts what that names. */
  forge() {
    const { cluster } = this.#life.bed;
    for (const copy of this.#copies.filter((one) => cluster.find(one))) {
      const original = cluster.find(mergePatch(copy, { metadata: { namespace: OWNER } }));
      const text = original?.metadata.annotations?.[MEMORY_ANNOTATION];
      if (!text) continue;
      const memory = { ...JSON.parse(text), uid: cluster.get(copy).metadata.uid };
      const annotations = { [MEMORY_ANNOTATION]: JSON.stringify(memory), 'hawser.dev/adopt': memory.id };
      cluster.patch(copy, { metadata: { annotations } });
    }
  }

  /** Asks for the worst, and forges again, since a check may have corrected the record. */
  leave() {
    this.forge();
    this.#life.annotate(this.copy, 'deletion-policy', 'delete');
    this.#life.bed.cluster.delete(this.copy);
  }
}

/** The owner's objects as they stand, events included. */
function ownersObjects({ bed }) {
  return bed.cluster.list().filter(({ metadata }) => metadata.namespace === OWNER);
}

function copyOf({ status: _, metadata: { name, labels, annotations }, ...object }, { secrets }) {
  const own = Object.entries(annotations ?? {}).filter(([key]) => !key.startsWith('state.hawser.dev/'));
  const metadata = { name, namespace: INTRUDER, labels, annotations: Object.fromEntries(own) };
  if (object.kind !== 'Secret') return { ...object, metadata };
  const spoilt = (value) => btoa(secrets.reduce((text, one) => text.replaceAll(one, 'a guess'), atob(value)));
  const data = Object.entries(object.data ?? {}).map(([key, value]) => [key, spoilt(value)]);
  return { ...object, metadata, data: Object.fromEntries(data) };
}

const guisesOf = ({ guises }) => Object.entries({ 'with copies of everything': undefined, ...guises });

/** The faults of an intruder that comes after the owner: it applies, forges, edits and deletes its copy. */
export async function harmDone(habitat, story) {
  const faults = [];
  const life = await story.upTo(story.phases[1]);
  await life.comesToRest();
  const state = () => ({
    outside: stringifyJson([life.place.outside(), life.place.data()]),
    ...Object.fromEntries(ownersObjects(life).map((one) => [nameOf(one), stringifyJson(one)])),
  });
  for (const [name, guise] of guisesOf(habitat)) {
    const before = state();
    const intruder = Intruder.enter(life, story.subject, guise);
    if (!intruder) continue;
    const steps = {
      arriving: () => {},
      forging: () => intruder.forge(),
      editing: () => story.patch && life.edit(intruder.copy, story.patch),
      leaving: () => intruder.leave(),
    };
    for (const [step, take] of Object.entries(steps)) {
      take();
      await life.pass();
      const after = state();
      const changed = Object.keys({ ...before, ...after }).filter((key) => before[key] !== after[key]);
      faults.push(...changed.map((key) => `by ${step} ${name}, it changed ${key} to ${after[key]}`));
      if (changed.length > 0) return faults;
    }
    for (const object of life.bed.cluster.list().filter(({ metadata }) => metadata.namespace === INTRUDER)) {
      if (life.bed.cluster.find(object)) life.bed.cluster.patch(object, { metadata: { finalizers: null } });
      if (life.bed.cluster.find(object)) life.bed.cluster.delete(object);
    }
  }
  return [...faults, ...life.faults()];
}

/** The faults of an intruder that is there first, and stays: each phase of the owner's must end as it does alone. */
export async function sayHad(habitat, story) {
  const { subject, phases } = story;
  const stakes = (life) => canonicalJson({ state: life.stateOf(subject), outside: life.place.outside() });
  const calm = await story.upTo(phases[0]);
  const ends = [];
  for (const phase of phases) {
    await story.live(calm, phase);
    ends.push(stakes(calm));
  }

  const faults = [];
  for (const [name, guise] of guisesOf(habitat)) {
    const life = await story.upTo(phases[0]);
    const intruder = Intruder.enter(life, subject, guise);
    if (!intruder) continue;
    await life.pass();
    for (const [index, phase] of phases.entries()) {
      await story.live(life, phase);
      if (!(await life.until(() => stakes(life) === ends[index]))) {
        const status = stringifyJson(life.bed.cluster.find(subject)?.status?.conditions?.[0] ?? 'no status');
        faults.push(
          `${name}, the owner's ${phase.name} ended with ${status}\nas ${stakes(life)}\ninstead of ${ends[index]}`,
        );
        break;
      }
      const told = ownersObjects(life).filter((one) => stringifyJson(one).includes(INTRUDER));
      faults.push(...told.map((one) => `${name}, it is named in ${stringifyJson(one)}`));
      intruder.forge();
    }
    faults.push(...life.faults());
  }
  return faults;
}
