import fc from 'fast-check';
import { expect, it } from 'vitest';
import { stringifyJson } from '../../../src/data/json.ts';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { SITES } from '../sites.ts';
import { plan, titleOf } from '../support.ts';

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 6);

const isOutside = ({ type, applyAs }) => type === 'http-write' || type === 'helm' || Boolean(applyAs);

/** The provider, noting each action that runs and whether it reaches beyond Hawser's own objects. */
function watched(provider, deeds) {
  const watch = ({ object }, decision) => ({
    ...decision,
    actions: decision.actions?.map((action) => ({
      ...action,
      *run(held) {
        const deed = { title: titleOf(object), step: action.summary, isOutside: false };
        const script = action.run(held);
        deeds.push(deed);
        for (let next = script.next(); ;) {
          if (next.done) return next.value;
          deed.isOutside ||= isOutside(next.value);
          let reply;
          try {
            reply = yield next.value;
          } catch (error) {
            next = script.throw(error);
            continue;
          }
          next = script.next(reply);
        }
      },
    })),
  });
  const watchKind = (kind) => ({
    ...kind,
    *decide(snapshot) {
      return watch(snapshot, yield* kind.decide(snapshot));
    },
    finalize:
      kind.finalize &&
      function* (snapshot) {
        return watch(snapshot, yield* kind.finalize(snapshot));
      },
  });
  return { ...provider, kinds: (settings) => provider.kinds(settings).map(watchKind) };
}

function line(title, step) {
  const comparable = step
    // A plan cannot know a name or an id that is yet to be generated.
    .replace(/"(\(generated .*?\)|[\w-]{32})"/, '(generated)')
    .replace(/ on (cluster|the cluster of) .*/, ' on its cluster')
    // A list adopts a member whose turn has come with the same write that enables it.
    .replace(/^enable /, 'adopt ')
    .replace(/^create the /, 'create ');
  return `${title}: ${comparable}`;
}

function stories({ manifests, edits, deletable, tampering }) {
  const titles = manifests.filter(({ kind }) => kind !== 'Secret').map(titleOf);
  const few = (items) => fc.subarray(items, { maxLength: Math.min(items.length, 3) });
  return fc.record({
    added: fc.oneof(few(titles), fc.subarray(titles)),
    absent: fc.subarray(titles, { maxLength: Math.min(1, titles.length - 1) }),
    edited: few(Object.keys(edits)),
    deleted: few(deletable),
    tampered: few(Object.keys(tampering)),
    policies: fc.dictionary(fc.constantFrom(...titles), fc.constantFrom('report', 'block')),
    from: fc.constantFrom('files', 'cluster'),
  });
}

it.each(SITES)(
  '%s: what plan announces is what serve then does',
  { timeout: RUNS * 20_000 },
  async (_, site) => {
    const seen = new Set();
    const property = fc.asyncProperty(stories(site), async (story) => {
      const deeds = [];
      const place = await site.start(watched(site.provider, deeds));
      const { bed } = place;
      const among = (titles) => (manifest) => titles.includes(titleOf(manifest));
      const wanted = site.manifests
        .filter((one) => !among(story.absent)(one))
        .map((one) => {
          const policy = story.policies[titleOf(one)];
          const isOffered = bed.kinds
            .find(({ resource }) => resource.kind === one.kind)
            ?.driftPolicies.includes(policy);
          return isOffered
            ? mergePatch(one, { metadata: { annotations: { 'hawser.dev/drift-policy': policy } } })
            : one;
        });
      await bed.apply(...wanted.filter((one) => !among(story.added)(one)));
      await place.serve();
      for (const name of story.tampered) site.tampering[name](place);
      // A plan is another process, with none of the service's cached replies.
      bed.clock.advance(60 * 60_000);

      const files = wanted.map((one) =>
        among(story.edited)(one) ? mergePatch(one, site.edits[titleOf(one)]) : one,
      );
      const changed = files.filter(among([...story.added, ...story.edited]));
      const apply = () => changed.forEach((one) => bed.cluster.apply(one));
      if (story.from === 'cluster') {
        apply();
        for (const one of files.filter(among(story.deleted))) bed.cluster.delete(one);
      }
      const announced = await plan(bed, story.from === 'files' ? files : undefined);
      if (story.from === 'files') apply();
      deeds.length = 0;
      await place.serve();

      const promised = announced.objects.flatMap((entry) =>
        entry.steps.map((step) => line(titleOf(entry), step)),
      );
      const unknown = announced.objects.filter(({ action }) => action === 'unknown').map(titleOf);
      const done = deeds.map(({ title, step }) => line(title, step));
      const stored = bed.cluster.list().map(titleOf);
      const isMadeChild = (step) => stored.includes(/: (?:create|update) ([A-Z].*)/.exec(step)?.[1]);
      const after = await plan(bed);
      const leftAlone = ({ objects }) =>
        objects.flatMap((entry) =>
          entry.changes.filter(({ applied }) => !applied).map(({ path }) => `${titleOf(entry)} ${path}`),
        );
      expect({
        unannounced: deeds
          .filter((deed) => deed.isOutside && !unknown.includes(deed.title))
          .map(({ title, step }) => line(title, step))
          .filter((step) => !promised.includes(step)),
        undone: promised.filter((step) => !done.includes(step) && !isMadeChild(step)),
        stillToDo: after.objects.flatMap(({ steps }) => steps),
        changedAfterAll: leftAlone(announced).filter((field) => !leftAlone(after).includes(field)),
        shown: site.secrets.filter((value) => stringifyJson(announced).includes(value)),
      }).toEqual({ unannounced: [], undone: [], stillToDo: [], changedAfterAll: [], shown: [] });
      for (const { action } of announced.objects) seen.add(action);
    });
    await fc.assert(property, { seed: SEED, numRuns: RUNS });
    expect([...seen]).toEqual(expect.arrayContaining(['update', 'drift']));
  },
);
