import { describe, expect, test } from 'vitest';
import { markedFailed } from '../../../src/providers/armada/release/record.ts';
import { SECRETS, timestamp } from '../../../src/sdk/kube/objects.ts';
import { annotated, chart, group, member, object, openArmada, WEB } from './support.ts';

const app = (spec) => chart('app', spec);
const history = (w) => w.helm.history({ release: 'app', namespace: 'shop' });
const revisions = (w) => history(w).map(({ metadata: { labels } }) => `${labels.version} ${labels.status}`);
const failing = () => {
  throw new Error('the hook failed');
};

describe('an install that fails', () => {
  test('is tried again as an install, within the limit on the history', async () => {
    const w = await openArmada();
    w.helm.hook = failing;
    await w.apply(app({ revisionHistoryLimit: 3 }));
    await w.bed.advance(80_000);
    expect(revisions(w)).toEqual(['5 failed', '4 failed', '3 failed']);
    w.helm.hook = () => {};
    await w.bed.advance(90_000);
    expect([new Set(w.runs()), revisions(w)]).toEqual([
      new Set(['install app']),
      ['6 deployed', '5 failed', '4 failed'],
    ]);
  });

  test('is one too over a release that was uninstalled', async () => {
    const w = await openArmada();
    await w.apply(app());
    await w.helm.run({ command: 'uninstall', release: 'app', namespace: 'shop' });
    w.helm.hook = failing;
    await w.apply(app({ values: { image: 'web:2' } }));
    await w.bed.advance(5000);
    expect([w.runs().slice(2), revisions(w)]).toEqual([
      ['install app', 'install app'],
      ['3 failed', '2 failed', '1 superseded'],
    ]);
  });
});

test('an upgrade that died after superseding the last revision is not taken for an install', async () => {
  const w = await openArmada();
  await w.apply(app());
  await w.apply(app({ values: { image: 'web:2' } }));
  const [latest] = w.cluster.list(SECRETS).filter(({ metadata }) => metadata.labels.version === '2');
  w.cluster.patch(latest, markedFailed(latest, 'killed'));
  await w.bed.advance(5000);
  expect(w.runs()).toEqual(['install app', 'upgrade app', 'upgrade app']);
});

describe('a Job that was seen to fail', () => {
  const job = object('batch/v1', 'Job', 'migrate', { spec: {} });
  const first = (spec) => member('app', { values: { extra: [job] }, ...spec });

  async function cleanedUp() {
    const w = await openArmada();
    await w.apply(first(), member('next'), group('all', ['app', 'next']));
    w.cluster.setStatus(job, { conditions: [{ type: 'Failed', status: 'True' }] });
    await w.ready('app');
    w.cluster.delete(job);
    await w.bed.advance(130_000);
    return w;
  }

  test('halts its group after it is gone, also when the files are applied again', async () => {
    const w = await cleanedUp();
    await w.apply(first());
    expect([w.says(first()), w.runs()]).toEqual([
      expect.stringContaining('error WorkloadFailed: Job migrate has failed, and is gone'),
      ['install app'],
    ]);
  });

  test.each([
    ['an edit', () => first({ timeout: 100 })],
    ['a request', () => annotated(first(), 'reconcile-requested-at', 'now')],
    ['a Job of its name that succeeds', () => ({ ...job, status: { succeeded: 1 } })],
  ])('is forgotten after %s', async (_, change) => {
    const w = await cleanedUp();
    await w.apply(change());
    await w.bed.advance(10_000);
    expect(w.runs()).toEqual(['install app', 'install next']);
  });
});

describe('a Job that came and went between two checks', () => {
  const job = object('batch/v1', 'Job', 'migrate', { spec: {} });
  const first = () => chart('app', { values: { extra: [job] } });

  async function ended(reason, ago = 0) {
    const w = await openArmada();
    await w.apply(first());
    w.cluster.create(
      object('v1', 'Event', 'migrate.1', {
        involvedObject: { kind: 'Job', name: 'migrate' },
        reason,
        lastTimestamp: timestamp(w.bed.clock.now() - ago),
      }),
    );
    w.cluster.delete(job);
    await w.ready('app');
    await w.bed.advance(10_000);
    return w;
  }

  test('has failed if its events say so, until someone asks to go on', async () => {
    const w = await ended('BackoffLimitExceeded');
    expect(w.says(first())).toContain('WorkloadFailed: Job migrate has failed, and is gone');
    await w.apply(annotated(first(), 'reconcile-requested-at', 'now'));
    await w.bed.advance();
    expect(w.says(first())).toContain('deployed Deployed');
  });

  test.each([
    ['it completed', 'Completed', 0],
    ["the failure was an earlier revision's", 'BackoffLimitExceeded', 60_000],
  ])('has not if %s', async (_, reason, ago) => {
    expect((await ended(reason, ago)).says(first())).toContain('deployed Deployed');
  });
});

describe('a commit that changes two charts of a sequence', () => {
  const [db, web] = ['db', 'web'].map(
    (subpath) => (values) =>
      member(subpath, {
        source: { type: 'git', location: 'https://git.example.com/charts', subpath },
        values,
      }),
  );

  async function moved() {
    const w = await openArmada();
    const commit = (id) =>
      w.helm.charts.set('https://git.example.com/charts', {
        ...w.helm.charts.get(WEB),
        version: id,
        commit: id,
      });
    commit('one');
    await w.apply(annotated(db(), 'interval', '1h'), web(), group('all', ['db', 'web']));
    await w.ready('db', 'web');
    commit('two');
    w.helm.runs.length = 0;
    return w;
  }

  test('reaches the first before the second, which noticed it', async () => {
    const w = await moved();
    await w.bed.advance(120_000);
    expect(w.runs()).toEqual(['upgrade db', 'upgrade web']);
  });

  test('does so too when an edit of the second takes it along', async () => {
    const w = await moved();
    await w.apply(web({ image: 'web:2' }));
    await w.bed.advance(30_000);
    expect(w.runs()).toEqual(['upgrade db', 'upgrade web']);
  });
});
