import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { defaultKinds } from '../../scripts/generate/kinds.ts';
import { stringifyJson } from '../../src/data/json.ts';
import { isA, nameOf } from '../../src/sdk/kube/objects.ts';
import { harmDone, sayHad } from './intruder.ts';
import { Life, SEED } from './life.ts';
import { drawSome, replay, SCHEDULES, schedulesFor, TIMEOUT } from './schedules.ts';
import { examplesOf, plotsOf, storyOf } from './story.ts';

/** Holds every kind of the habitat's provider to the invariants, under every sort of disturbance. */
export function proveInvariants(habitat) {
  const { provider } = habitat;
  const kinds = defaultKinds([provider]);
  const examples = examplesOf(habitat, kinds);
  // A provider with many plots can ask for fewer, to keep the short mode short.
  const draw = (items) => drawSome(items, process.env.SCHEDULES ? SCHEDULES : (habitat.draws ?? SCHEDULES));
  let runs = 0;
  afterAll(() => process.stdout.write(`${provider.name}: ${runs} schedules with SEED=${SEED}\n`));

  /** The report of a run that broke an invariant, as a list of at most one. */
  async function judge(name, life, faults) {
    runs++;
    const all = [
      ...faults,
      ...((await life.comesToRest()) ? [] : ['it never stops writing']),
      ...life.faults(),
    ];
    if (all.length === 0) return [];
    const marked = life.trace.findIndex((line) => line.includes('^'));
    const trace =
      marked === -1 ? life.trace.slice(-12) : life.trace.slice(Math.max(0, marked - 6), marked + 12);
    return [[`SEED=${SEED}, ${name}:`, ...new Set(all), ...trace].join('\n')];
  }
  const lostData = (life, before) =>
    before.filter((thing) => !life.place.data().includes(thing)).map((thing) => `${thing} was deleted`);
  const repeats = (life, allowed) =>
    Object.entries(life.place.onceOnly())
      .filter(([call, count]) => count > (allowed[call] ?? 0))
      .map(([call, count]) => `${call} happened ${Number(count)} times`);

  /** The phases to disturb, each with whether its vital schedules are run or only drawn like the rest. */
  function phasesOf(plot, story, place) {
    const all = story.phases.filter(({ name }) => plot.phases?.includes(name) ?? true);
    const others = all.filter(
      ({ name }) => !process.env.SCHEDULES && plot.vitalPhases?.includes(name) === false,
    );
    return [
      ...all.filter((phase) => !others.includes(phase)).map((phase) => [phase, true]),
      ...drawSome(others, 1, SEED + place).map((phase) => [phase, false]),
    ];
  }

  async function disturb(story, phase, hasVitals) {
    const { subject } = story;
    const calm = await observeUndisturbed(story, phase);
    // Runs that all fail alike would otherwise agree.
    const end = calm.life.stateOf(subject);
    const isDone = phase.name === 'drift' || end === (phase.ends ?? 'ready');
    const failures = await judge(`${phase.name}, undisturbed`, calm.life, isDone ? [] : [`it ended ${end}`]);
    const schedules = schedulesFor(calm);
    const isVital = (schedule) => hasVitals && schedule.isVital;

    for (const schedule of [
      ...schedules.filter(isVital),
      ...draw(schedules.filter((one) => !isVital(one))),
    ]) {
      const life = await story.upTo(phase);
      const held = life.place.data();
      schedule.before?.(life);
      await story.live(life, phase);
      if (schedule.after) {
        // Past the minutes in which a first create goes without a live read.
        await life.pass(6 * 60_000);
        await schedule.after(life);
      }
      // Where a stall is the right end, it excuses nothing.
      const isStalled = () => phase.ends !== 'stalled' && life.stateOf(subject) === 'stalled';
      await life.until(() => life.outcome(subject) === calm.outcome);
      const differs = life.outcome(subject) !== calm.outcome && !isStalled();
      const status = stringifyJson(life.bed.cluster.find(subject)?.status?.conditions);
      const faults = [
        ...(differs
          ? [`it ended as ${life.outcome(subject)}\ninstead of ${calm.outcome}\nwith ${status}`]
          : []),
        ...repeats(life, calm.onceOnly),
        ...lostData(
          life,
          held.filter((thing) => !calm.lost.includes(thing)),
        ),
      ];
      failures.push(...(await judge(`${phase.name}, ${schedule.name}`, life, faults)));
    }
    return failures;
  }

  describe.each(plotsOf(habitat, kinds).map((plot, place) => [plot.name, plot, place]))(
    '%s',
    { timeout: TIMEOUT },
    (_, plot, place) => {
      let told;
      const tell = () => (told ??= storyOf(habitat, plot, examples));

      it('ends each phase of its life the same, or honestly stalled, however it is disturbed', async () => {
        const story = await tell();
        const failures = [];
        for (const [phase, hasVitals] of phasesOf(plot, story, place))
          failures.push(...(await disturb(story, phase, hasVitals)));
        expect(failures.slice(0, 3).join('\n\n'), `${failures.length} schedules failed`).toBe('');
      });

      it('loses no data to any edit of one field, nor to taking it back', async () => {
        const story = await tell();
        const { subject } = story;
        const failures = [];
        for (const patch of draw(story.edits)) {
          const life = await story.upTo(story.phases[1]);
          const [held, onceOnly] = [life.place.data(), life.place.onceOnly()];
          life.edit(subject, patch);
          await life.pass();
          await life.pass();
          const faults = [
            ...lostData(life, held),
            ...(habitat.editsMayRepeat ? [] : repeats(life, onceOnly)),
          ];
          life.bed.cluster.apply(subject);
          await life.until(() => life.stateOf(subject) !== 'busy');
          failures.push(
            ...(await judge(`the edit ${stringifyJson(patch)}`, life, [...faults, ...lostData(life, held)])),
          );
        }
        expect(failures.slice(0, 3).join('\n\n'), `${failures.length} edits failed`).toBe('');
      });

      it('changes nothing while a misspelt annotation stalls it, nor afterwards', async () => {
        const story = await tell();
        const { subject } = story;
        const life = await story.upTo(story.phases[1]);
        await life.comesToRest();
        const [outcome, held] = [life.outcome(subject), life.place.data()];
        life.annotate(subject, 'deletion-policy', 'retian');
        await life.pass();
        const faults = life.stateOf(subject) === 'stalled' ? [] : ['it did not stall'];
        life.annotate(subject, 'deletion-policy', null);
        if (!(await life.until(() => life.outcome(subject) === outcome)))
          faults.push(`it became ${life.outcome(subject)}`);
        expect(await judge('a misspelling', life, [...faults, ...lostData(life, held)])).toEqual([]);
      });

      it('deletes nothing on a call that is older than its retain', async () => {
        const story = await tell();
        const { subject } = story;
        const life = await story.upTo(story.phases[1]);
        await life.comesToRest();
        const { cluster, driver } = life.bed;
        const [outside, held] = [stringifyJson(life.place.outside()), life.place.data()];
        cluster.delete(subject);
        // A kind that deletes nothing has no finalizer, and is gone already.
        if (cluster.find(subject)) {
          const stale = await driver.prepare(subject);
          life.annotate(subject, 'deletion-policy', 'retain');
          await replay(life, stale);
        }
        const isGone = await life.until(() => life.stateOf(subject) === 'gone');
        await life.pass();
        const now = stringifyJson(life.place.outside());
        const faults = [
          ...(isGone ? [] : ['it never goes']),
          ...(now === outside ? [] : [`the outside became ${now}`]),
        ];
        expect(await judge('a late retain', life, [...faults, ...lostData(life, held)])).toEqual([]);
      });

      it('is not harmed by the calls for an earlier object of its name', async () => {
        const story = await tell();
        const { subject, phases } = story;
        const life = await story.upTo(phases.at(-1));
        await story.live(life, phases.at(-1));
        const earlier = distinctCalls(life, subject).map((index) => life.calls[index]);
        await story.live(life, phases[0]);
        await life.comesToRest();
        const [outcome, held, onceOnly] = [life.outcome(subject), life.place.data(), life.place.onceOnly()];
        await life.pass(6 * 60_000);
        for (const call of earlier) await replay(life, call);
        const changed = life.outcome(subject) === outcome ? [] : [`it became ${life.outcome(subject)}`];
        expect(
          await judge('replays', life, [...changed, ...lostData(life, held), ...repeats(life, onceOnly)]),
        ).toEqual([]);
      });

      it('is not harmed by a copy in a namespace without a login', async () => {
        expect(await harmDone(habitat, await tell())).toEqual([]);
      });

      it('lives as it does alone beside an older copy in a namespace without a login', async () => {
        expect(await sayHad(habitat, await tell())).toEqual([]);
      });

      it('makes nothing twice and loses nothing when restored under a new uid', async () => {
        const story = await tell();
        const { subject } = story;
        const life = await story.upTo(story.phases[1]);
        const { cluster } = life.bed;
        const [held, onceOnly] = [life.place.data(), life.place.onceOnly()];
        const { uid, annotations } = cluster.get(subject).metadata;
        for (const object of cluster
          .list()
          .filter(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid))) {
          cluster.patch(object, { metadata: { ownerReferences: null } });
        }
        cluster.patch(subject, { metadata: { finalizers: null } });
        cluster.delete(subject);
        cluster.apply({ ...subject, metadata: { ...subject.metadata, annotations } });
        const isSettled = await life.until(() => life.stateOf(subject) !== 'busy');
        const faults = [
          ...(isSettled ? [] : ['it never settles']),
          ...lostData(life, held),
          ...repeats(life, onceOnly),
        ];
        expect(await judge('a restore', life, faults)).toEqual([]);
      });
    },
  );

  it('all examples converge and go again, in any order', { timeout: TIMEOUT }, async () => {
    const all = examples.flatMap(({ manifests }) => manifests);
    const served = all.filter((manifest) => kinds.some(({ resource }) => isA(manifest, resource)));
    const orders = (items) => fc.shuffledSubarray(items, { minLength: items.length });
    const notIn = (life, state) =>
      served.filter((one) => life.stateOf(one) !== state).map((one) => `${nameOf(one)} is not ${state}`);
    await fc.assert(
      fc.asyncProperty(orders(all), orders(served), async (arriving, leaving) => {
        const life = await Life.begin(habitat, []);
        const isLate = ({ kind }) => Number(habitat.arrivesLast === kind);
        for (const manifest of arriving.toSorted((a, b) => isLate(a) - isLate(b)))
          await life.bed.apply(manifest);
        await life.until(() => notIn(life, 'ready').length === 0);
        const faults = notIn(life, 'ready');
        for (const manifest of leaving) await life.bed.delete(manifest);
        await life.until(() => notIn(life, 'gone').length === 0);
        expect(await judge('a random order', life, [...faults, ...notIn(life, 'gone')])).toEqual([]);
      }),
      { seed: SEED, numRuns: Math.min(SCHEDULES, 100) },
    );
  });
}

async function observeUndisturbed(story, phase) {
  const life = await story.upTo(phase);
  const [first, before] = [life.calls.length, life.place.data()];
  const requests = [];
  const seen = new Set();
  life.disturb = (request, deliver, index) => {
    const { object } = life.calls.at(-1);
    // A check that is repeated at rest makes the same requests again.
    const key = [
      object.kind,
      object.metadata.name,
      object.metadata.resourceVersion,
      life.writes,
      request.label,
    ].join();
    if (!seen.has(key) && (request.isWrite || isA(object, story.subject)))
      requests.push({ ...request, index, isMinor: story.isMinor(object, request) });
    seen.add(key);
    return deliver();
  };
  await story.live(life, phase);
  life.disturb = undefined;
  const distinct = distinctCalls(life, story.subject);
  await life.comesToRest();
  const data = life.place.data();
  return {
    life,
    requests,
    calls: { distinct, during: distinct.filter((index) => index >= first) },
    outcome: life.outcome(story.subject),
    onceOnly: life.place.onceOnly(),
    lost:
      phase.name === 'delete' || phase.name === 'drift'
        ? before.filter((thing) => !data.includes(thing))
        : [],
  };
}

/** The first call for each version of the object and of what came with it. */
function distinctCalls({ calls }, subject) {
  const firsts = new Map();
  for (const [index, { object, children, related }] of calls.entries()) {
    const key = [object, ...children, ...related].map(({ metadata }) => metadata.resourceVersion).join();
    if (isA(object, subject) && object.metadata.name === subject.metadata.name && !firsts.has(key))
      firsts.set(key, index);
  }
  return [...firsts.values()];
}
