import { describe, expect, test } from 'vitest';
import { webChart } from '../../../src/sandbox/armada/setup.ts';
import { CRDS } from '../../../src/sdk/kube/objects.ts';
import {
  annotated,
  chart,
  deployment,
  ENABLED,
  group,
  manifest,
  member,
  openArmada,
  PARKED,
  WEB,
  withMetadata,
} from './support.ts';

const image = (tag) => ({ values: { image: `web:${tag}` } });
const BROKEN = { values: { image: 'untagged' } };
const owners = (w, name) =>
  w.cluster.get(chart(name)).metadata.ownerReferences?.map((one) => one.name + (one.controller ? '!' : ''));

/** Charts a and b in one group, and c in a later one. */
async function deployedSite(settings) {
  const w = await openArmada(settings);
  const site = manifest('site', ['first', 'second']);
  await w.apply(
    ...['a', 'b', 'c'].map((name) => member(name)),
    group('first', ['a', 'b'], PARKED),
    group('second', ['c'], PARKED),
    site,
  );
  await w.ready('a', 'b', 'c');
  w.helm.runs.length = 0;
  return { w, site };
}

describe('a group', () => {
  test('that is parked touches nothing, and is satisfied', async () => {
    const w = await openArmada();
    const parked = group('all', ['a'], PARKED);
    await w.apply(member('a'), parked);
    for (const one of [parked, chart('a')])
      expect(w.status(one)).toMatchObject({ actual_state: 'uninitialized', satisfied: true });
    expect([w.runs(), owners(w, 'a')]).toEqual([[], undefined]);
  });

  test('enables nothing while a member is missing, and forgets the error once it is there', async () => {
    const w = await openArmada();
    const all = group('all', ['a', 'b'], { sequenced: false });
    await w.apply(member('a'), all);
    expect(w.says(all)).toBe(
      'error MemberMissing: There is no ArmadaChart named b; apply it, or correct the name',
    );
    expect([w.status(all).reason, w.runs(), owners(w, 'a')]).toEqual(['ReconcileError', [], undefined]);

    await w.apply(member('b'));
    expect(w.runs()).toEqual(['install a', 'install b']);
    await w.ready('a', 'b');
    const holding = w.status(all).conditions.filter(({ status }) => status === 'True');
    expect(holding.map(({ type }) => type).sort()).toEqual(['Deployed', 'Initializing', 'Ready']);
    expect(w.cluster.events(all).map(({ type, reason, message }) => `${type} ${reason} ${message}`)).toEqual([
      'Warning Irreconcilable ReconcileError',
      'Normal Running InstallSuccessful',
      'Normal Deployed UnderlyingResourcesReady',
    ]);
  });

  test('that is empty is deployed', async () => {
    const w = await openArmada();
    await w.apply(group('none', []));
    expect(w.status(group('none')).actual_state).toBe('deployed');
  });

  test('does not poll, and starts the next member with no time passing', async () => {
    const w = await openArmada();
    const all = group('all', ['a', 'b']);
    await w.apply(member('a'), member('b'), all);
    expect(w.says(all)).toBe(
      'running WaitingForMember: Waiting for ArmadaChart a: Deployment a has not begun its rollout',
    );
    expect((await w.bed.sync(all)).resyncAfterSeconds).toBeGreaterThan(50);

    w.cluster.setStatus(deployment('a'), { observedGeneration: 1, updatedReplicas: 1, availableReplicas: 1 });
    await w.bed.sync(chart('a'));
    await w.bed.settle();
    expect(w.runs()).toEqual(['install a', 'install b']);
  });

  test('goes on past a protected chart that may be skipped, and still reports it', async () => {
    const w = await openArmada();
    const site = manifest('site', ['first', 'second']);
    const skippable = member('a', { ...BROKEN, protected: { continue_processing: true } });
    await w.apply(
      skippable,
      member('b'),
      member('c'),
      group('first', ['a', 'b'], PARKED),
      group('second', ['c'], PARKED),
      site,
    );
    await w.ready('b', 'c');
    await w.bed.advance(120_000);
    expect(w.runs()).toEqual(['install a', 'install b', 'install c']);
    expect(w.says(site)).toMatch(/^error MemberSkipped: .*ArmadaChart a is broken: Helm says/);
  });

  test('halts at a protected chart that may not', async () => {
    const w = await openArmada();
    await w.apply(member('a', { ...BROKEN, protected: {} }), member('b'), group('all', ['a', 'b']));
    await w.bed.advance(120_000);
    expect([w.runs(), w.status(group('all')).actual_state]).toEqual([['install a'], 'error']);
  });

  test('shares a member, and lets go of one that it no longer lists', async () => {
    const w = await openArmada();
    await w.apply(member('a'), group('one', ['a']), group('two', ['a']));
    expect(owners(w, 'a')).toEqual(['one!', 'two']);
    await w.apply(group('one', []));
    expect(owners(w, 'a')).toEqual(['two!']);
    await w.apply(group('two', [], PARKED));
    await w.remove(group('one'), group('two'));
    expect([owners(w, 'a'), w.runs()]).toEqual([undefined, ['install a']]);
  });

  test('finds a member in another namespace only by opt-in, if its name is unique, and never owns it', async () => {
    const far = (namespace) => withMetadata(member('a'), { namespace });
    const all = group('all', ['a']);
    const closed = await openArmada();
    await closed.apply(far('east'), all);
    expect(closed.says(all)).toContain('MemberMissing');

    const w = await openArmada({ 'armada-cross-namespace': true });
    await w.apply(far('east'), far('west'), all);
    expect(w.says(all)).toContain('AmbiguousName');
    await w.remove(far('west'));
    expect(w.helm.runs).toMatchObject([
      { namespace: 'east', as: 'system:serviceaccount:east:armada-deployer' },
    ]);
    await w.remove(all);
    expect(w.cluster.get(far('east')).metadata).not.toHaveProperty('ownerReferences');
  });

  test("passes its manifest's prefix to new releases only, by opt-in", async () => {
    const w = await openArmada({ 'armada-release-prefix': true });
    await w.apply(chart('early'));
    await w.apply(member('a'), group('all', ['a', 'early'], PARKED), manifest('site', ['all']));
    await w.ready('early', 'site-a');
    expect([w.runs(), w.status(manifest('site')).actual_state]).toEqual([
      ['install early', 'install site-a'],
      'deployed',
    ]);
  });
});

describe('upgrades keep the order', () => {
  async function expectInOrder(w, names) {
    for (const [index, name] of names.entries()) {
      expect(w.runs()).toEqual(names.slice(0, index + 1).map((one) => `upgrade ${one}`));
      await w.ready(name);
    }
  }

  test('when a later chart is written a moment before an earlier one', async () => {
    const { w } = await deployedSite();
    for (const name of ['c', 'b', 'a']) {
      await w.bed.apply(member(name, image(2)));
      await w.bed.advance(900);
    }
    await w.bed.advance(10_000);
    await expectInOrder(w, ['a', 'b', 'c']);
  });

  test('when a group is called with an earlier member as it used to be', async () => {
    const { w } = await deployedSite({ 'armada-settle': '0s' });
    w.cluster.apply(member('b', image(2)));
    await w.bed.sync(chart('b'));
    const stale = await w.bed.driver.prepare(group('first'));
    w.cluster.apply(member('a', image(2)));
    await w.bed.driver.send(stale);
    expect(w.cluster.get(chart('b')).spec).toMatchObject(PARKED);
  });

  test('when the source that they share changes under them', async () => {
    const { w } = await deployedSite();
    const next = webChart('2.0.0');
    w.helm.charts.set(WEB, { ...next, render: (_, name) => next.render(image(2).values, name) });
    for (const name of ['c', 'b', 'a']) await w.bed.sync(chart(name));
    await w.bed.advance(4000);
    expect(w.says(chart('c'))).toBe(
      'pending SourceChanged: Its source has changed. Waiting for ArmadaChart a, which comes first',
    );
    await expectInOrder(w, ['a', 'b', 'c']);
  });

  test('and applying the same files again runs no Helm', async () => {
    const { w, site } = await deployedSite();
    await w.apply(
      ...['a', 'b', 'c'].map((name) => member(name)),
      group('first', ['a', 'b'], PARKED),
      group('second', ['c'], PARKED),
    );
    expect([w.runs(), w.status(site).actual_state, w.cluster.get(chart('c')).spec]).toMatchObject([
      [],
      'deployed',
      ENABLED,
    ]);
  });

  test('and a parked chart stays installed', async () => {
    const w = await openArmada();
    await w.apply(chart('a'));
    await w.ready('a');
    await w.apply(member('a', image(2)));
    expect([w.runs(), w.status(chart('a'))]).toMatchObject([
      ['install a'],
      { actual_state: 'deployed', satisfied: false },
    ]);
  });
});

describe('removal', () => {
  const REVERSED = ['uninstall c', 'uninstall b', 'uninstall a'];

  test('is in reverse when the groups are deleted together', async () => {
    const { w } = await deployedSite();
    await w.remove(group('first'), group('second'));
    expect(w.runs()).toEqual(REVERSED);
  });

  test('stops at a member that cannot be uninstalled, says so, and goes on when it can', async () => {
    const { w, site } = await deployedSite();
    w.helm.hook = ({ release }) =>
      release === 'b' ? Promise.reject(new Error('pre-delete hook failed')) : undefined;
    await w.remove(site);
    expect(w.says(site)).toMatch(
      /^failed UninstallError: .*ArmadaChart b to be removed: Helm says: pre-delete hook failed/,
    );
    expect(w.runs()).not.toContain('uninstall a');
    w.helm.hook = () => {};
    await w.bed.advance(30_000);
    expect([[...new Set(w.runs())], w.cluster.find(site)]).toEqual([REVERSED, undefined]);
  });

  test('takes only members that the group adopted and no other lists', async () => {
    const w = await openArmada();
    await w.apply(member('own'), member('shared'), chart('unadopted'), group('other', ['shared'], PARKED));
    await w.apply(
      group('all', ['own', 'shared'], { sequenced: false }),
      group('parked', ['unadopted'], PARKED),
    );
    await w.remove(group('all'), group('parked'));
    expect(w.runs().filter((run) => run.startsWith('uninstall'))).toEqual(['uninstall own']);
    expect(['shared', 'unadopted'].map((name) => owners(w, name))).toEqual([undefined, undefined]);
  });

  test('ends although two groups disagree on the order', async () => {
    const w = await openArmada();
    const objects = [chart('a'), chart('b'), group('one', ['a', 'b']), group('two', ['b', 'a'])];
    await w.apply(...objects);
    await w.remove(...objects);
    expect(objects.flatMap((one) => w.cluster.find(one) ?? [])).toEqual([]);
  });

  test('spares the members of a list that retains, before and at its deletion', async () => {
    const { w, site } = await deployedSite();
    await w.apply(annotated(group('first', ['a', 'b']), 'deletion-policy', 'retain'));
    expect(owners(w, 'a')).toBeUndefined();
    w.cluster.apply(annotated(site, 'deletion-policy', 'retain'));
    await w.remove(site, group('first'));
    expect([w.runs(), w.status(group('second')).actual_state]).toEqual([[], 'deployed']);
  });

  test('by the garbage collector spares the members of a list whose retain is misspelt', async () => {
    const { w } = await deployedSite();
    w.cluster.apply(annotated(group('first', ['a', 'b']), 'deletion-policy', 'retian'));
    await w.remove(group('first'), chart('a'), chart('b'));
    expect([w.runs(), w.cluster.find(chart('a'))]).toEqual([[], undefined]);
    expect(w.cluster.find(deployment('a'))).toBeDefined();
  });

  test('of a CRD uninstalls nothing', async () => {
    const { w } = await deployedSite();
    await w.remove({ ...CRDS, metadata: { name: 'armadamanifests.armada.airshipit.org' } });
    expect([w.runs(), w.says(chart('c'))]).toEqual([[], expect.stringContaining('deployed')]);
  });

  test('by the garbage collector, after a finalizer was forced off, uninstalls nothing', async () => {
    const { w, site } = await deployedSite();
    w.cluster.patch(group('first'), { metadata: { finalizers: null } });
    await w.remove(group('first'));
    expect([w.runs(), w.cluster.find(chart('a'))]).toEqual([[], undefined]);
    expect([w.cluster.find(deployment('a')), w.says(site)]).toEqual([
      expect.anything(),
      expect.stringContaining('MemberMissing'),
    ]);
  });

  test("is not blocked by the old operator's finalizers", async () => {
    const w = await openArmada();
    const old = {
      'uninstall-helm-release': member('a'),
      'uninstall-acg': group('all', ['a']),
      'uninstall-amf': manifest('site', ['all']),
    };
    await w.apply(...Object.entries(old).map(([name, one]) => withMetadata(one, { finalizers: [name] })));
    await w.remove(manifest('site'));
    expect(Object.values(old).flatMap((one) => w.cluster.find(one) ?? [])).toEqual([]);
  });
});
