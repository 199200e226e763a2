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
        const deed = {
          title: titleOf(object),
          namespace: object.metadata.namespace,
          step: action.summary,
          isOutside: false,
        };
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

function departures({ manifests, tampering }) {
  const titles = manifests.filter(({ kind }) => kind !== 'Secret').map(titleOf);
  const some = (...values) =>
    fc.dictionary(fc.constantFrom(...titles), fc.constantFrom(...values), {
      minKeys: 1,
      maxKeys: titles.length,
    });
  return fc.record({
    fates: fc.oneof(
      some('removed'),
      some('removed', 'renamed', 'moved'),
      fc.constant(Object.fromEntries(titles.map((title) => [title, 'removed']))),
    ),
    policies: fc.oneof(fc.constant({}), some('retain', 'delete')),
    tampered: fc.subarray(Object.keys(tampering), { maxLength: 1 }),
    from: fc.constantFrom('base', 'prune'),
  });
}

it.each(SITES)(
  '%s: what plan says of removed, renamed and moved objects is what serve then does',
  { timeout: RUNS * 20_000 },
  async (_, site) => {
    const seen = new Set();
    const property = fc.asyncProperty(departures(site), async ({ fates, policies, tampered, from }) => {
      const deeds = [];
      const place = await site.start(watched(site.provider, deeds));
      const { bed } = place;
      const base = site.manifests.map((one) => {
        const policy = policies[titleOf(one)];
        return mergePatch(one, {
          metadata: {
            labels: { app: 'site' },
            ...(policy && { annotations: { 'hawser.dev/deletion-policy': policy } }),
          },
        });
      });
      await bed.apply(...base);
      await place.serve();
      for (const name of tampered) site.tampering[name](place);
      await place.serve();
      bed.clock.advance(60 * 60_000);

      const elsewhere = (one) => mergePatch(one, { metadata: { namespace: 'other' } });
      const added = base.flatMap((one) => {
        const fate = fates[titleOf(one)];
        if (fate === 'renamed') return mergePatch(one, { metadata: { name: `${one.metadata.name}-2` } });
        return fate === 'moved' || one.kind === 'Secret' ? elsewhere(one) : [];
      });
      const files = [...base.filter((one) => !fates[titleOf(one)]), ...added];
      const announced = await plan(bed, files, from === 'base' ? { base } : { prune: 'app=site' });

      // As a GitOps tool does: it applies, and then prunes.
      deeds.length = 0;
      await bed.apply(...added);
      for (const one of base.filter((manifest) => fates[titleOf(manifest)])) bed.cluster.delete(one);
      for (let turn = 0; turn < 3; turn++) await place.serve();

      const removed = announced.objects.filter((entry) => entry.removed && entry.action !== 'unknown');
      const deedsOf = (entry) =>
        deeds.filter(({ title, namespace }) => title === titleOf(entry) && namespace === entry.namespace);
      const isThere = (entry) => Boolean(bed.cluster.find({ ...entry, metadata: entry }));
      const deletions = removed.filter(({ action }) => action === 'delete');
      const deletedUnplanned = base.filter((one) => !bed.cluster.find(one)).map(titleOf);
      expect({
        unplanned: deletedUnplanned.filter(
          (title) => !announced.objects.some((entry) => entry.removed && titleOf(entry) === title),
        ),
        unannounced: removed.flatMap((entry) =>
          deedsOf(entry)
            .filter(
              ({ step, isOutside }) =>
                isOutside && !(entry.action === 'delete' && entry.steps.includes(step)),
            )
            .map(({ title, step }) => `${title}: ${step}`),
        ),
        // Of several deletions, one may take another's resource along.
        undone:
          deletions.length === 1
            ? deletions[0].steps.filter((step) => !deedsOf(deletions[0]).some((deed) => deed.step === step))
            : [],
        wrongly: removed
          .filter((entry) => isThere(entry) !== (entry.action === 'blocked'))
          .map((entry) => `${titleOf(entry)}: ${entry.action}`),
        shown: site.secrets.filter((value) => stringifyJson(announced).includes(value)),
      }).toEqual({ unplanned: [], unannounced: [], undone: [], wrongly: [], shown: [] });
      for (const { action } of removed) seen.add(action);
    });
    await fc.assert(property, { seed: SEED, numRuns: RUNS });
    expect([...seen]).toContain(site.deletable.length > 0 ? 'delete' : 'none');
  },
);
