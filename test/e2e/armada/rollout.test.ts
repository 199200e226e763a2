import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { chartYaml, serve, tgz, under } from '../../io/helm/fixtures.ts';
import { parseManifests, readManifests, ref } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks, ROOT, upstream } from '../../support/needs.ts';
import { temporaryFolder } from '../../support/process.ts';
import { createRepository, smartServer } from './git-server.ts';
import { API, APP, job, NEEDS, readiness, startArmada, testPod } from './support.ts';

describe.skipIf(lacks(...NEEDS, 'kube-controller-manager', 'git'))('Armada with the real Helm', () => {
  let stack, cluster, sources;
  beforeAll(async () => {
    // Long enough that nothing here can be thanks to a periodic check.
    stack = await startArmada({ interval: '10m', controllerManager: true, args: ['--armada-max-runs', '6'] });
    ({ cluster } = stack);
    sources = await serve({ '/app.tgz': tgz(under('app', APP)) });
  });
  afterAll(() => Promise.all([stack?.stop(), sources?.close()]));

  const often = { 'hawser.dev/interval': '1s' };
  const annotate = (object, annotations) => cluster.patch(object, { metadata: { annotations } });
  const events = async (object) =>
    (await cluster.events(object)).map(({ type, reason, message }) => `${type} ${reason} ${message}`);

  test.concurrent('a manifest of two groups installs in order, upgrades in order, and uninstalls in reverse', async () => {
    const t = await stack.tenant('ordered');
    const names = ['db', 'cache', 'web'];
    const source = { type: 'tar', location: `${sources.url}/app.tgz`, subpath: 'app' };
    const manifest = t.manifest('site', ['data', 'apps']);
    const site = (version) => [
      manifest,
      t.group('apps', ['web']),
      t.group('data', ['db', 'cache']),
      // Last first: the order of the files must not matter.
      ...names.toReversed().map((name) => t.member(name, { source, values: { version } })),
    ];

    for (const version of ['1', '2']) {
      const [earlier, verb] = [t.runs().length, version === '1' ? 'install' : 'upgrade'];
      await cluster.apply(site(version));
      for (const [index, name] of names.entries()) {
        await t.reaches(manifest, 'running', `ArmadaChart ${name}: Deployment ${name} has not begun`);
        expect(t.runs().slice(earlier)).toEqual(names.slice(0, index + 1).map((one) => `${verb} ${one}`));
        await t.rollOut(name, version);
      }
      expect((await t.reaches(manifest, 'deployed')).status.satisfied).toBe(true);
    }
    expect(
      JSON.parse(await t.helm('list', '-o', 'json')).map(({ name, revision, status }) => [
        name,
        revision,
        status,
      ]),
    ).toEqual(['cache', 'db', 'web'].map((name) => [name, '2', 'deployed']));
    const plan = async (version) => {
      const input = site(version)
        .map((one) => JSON.stringify(one))
        .join('\n---\n');
      const { code, stdout } = await stack.cli(['plan', '-f', '-', '-o', 'json'], { input });
      return [code, JSON.parse(stdout).objects.flatMap(({ steps }) => steps).length];
    };
    expect(await Promise.all([plan('2'), plan('3')])).toEqual([
      [0, 0],
      [2, 3],
    ]);
    const db = await cluster.get(t.chart('db'));
    expect(db.metadata.ownerReferences).toMatchObject([
      { kind: 'ArmadaChartGroup', name: 'data', controller: true },
    ]);
    expect(db.status.conditions).toContainEqual(
      expect.objectContaining({
        type: 'Deployed',
        reason: 'UnderlyingResourcesReady',
        resourceName: 'db',
        resourceVersion: 2,
      }),
    );
    expect(await events(db)).toEqual(
      expect.arrayContaining([
        'Normal Running InstallSuccessful',
        'Normal Running UpdateSuccessful',
        'Normal Deployed UnderlyingResourcesReady',
      ]),
    );

    // A finalizer on one of its objects shows that the next release waits until they are really gone.
    await cluster.patch(t.configMap('cache'), { metadata: { finalizers: ['example.com/hold'] } });
    await cluster.delete(manifest);
    await t.reaches(t.chart('cache'), 'running', 'ConfigMap cache is still there');
    expect(t.runs().slice(6)).toEqual(['uninstall web', 'uninstall cache']);
    await cluster.patch(t.configMap('cache'), { metadata: { finalizers: null } });
    await t.gone(manifest);
    expect(t.runs().slice(6)).toEqual(['uninstall web', 'uninstall cache', 'uninstall db']);
    for (const [apiVersion, kind] of [
      ['v1', 'Secret'],
      ['apps/v1', 'Deployment'],
      [API, 'ArmadaChart'],
      [API, 'ArmadaChartGroup'],
    ]) {
      expect(await cluster.list(apiVersion, kind, t.namespace)).toEqual([]);
    }
  });

  test.concurrent('a failed chart halts only what comes after it, keeps its objects, and goes on once fixed', async () => {
    const t = await stack.tenant('halted');
    const [chain, other] = [
      t.group('chain', ['a', 'b'], { target_state: 'deployed' }),
      t.group('other', ['c'], { target_state: 'deployed' }),
    ];
    const members = (version, broken) => [
      t.member('a', { values: { version, broken } }),
      ...['b', 'c'].map((name) => t.member(name, { values: { version } })),
    ];
    await cluster.apply([...members('1'), chain, other]);
    for (const name of ['a', 'b', 'c']) await t.rollOut(name);
    await t.reaches(chain, 'deployed');
    const running = await cluster.get(t.deployment('a'));

    await cluster.apply(members('2', 'hunter2-password'));
    const broken = await t.reaches(chain, 'error', 'ArmadaChart a is broken: Helm says: execution error');
    await t.rollOut('c', '2');
    await t.reaches(other, 'deployed');
    expect(readiness(broken).message).toContain('cannot use [value]');
    expect((await cluster.get(t.chart('a'))).status).toMatchObject({
      actual_state: 'failed',
      reason: 'UpdateError',
    });
    expect(await events(chain)).toContain('Warning Error UnderlyingResourcesError');
    expect(await cluster.get(t.deployment('a'))).toEqual(running);
    expect(await t.revisions('b')).toEqual(['deployed']);

    await cluster.apply(members('2')[0]);
    await t.rollOut('a', '2');
    await t.rollOut('b', '2');
    const { status } = await t.reaches(chain, 'deployed');
    expect(status.conditions.map(({ type }) => type)).not.toContain('Error');
    expect(t.runs().filter((run) => run.startsWith('uninstall'))).toEqual([]);
    expect(stack.log() + JSON.stringify(t.helmLog())).not.toContain('hunter2');
  });

  test.concurrent('a revision that Helm failed is upgraded over, never uninstalled', async () => {
    const t = await stack.tenant('failed');
    const labels = { step: 'migrate' };
    const chart = (image, spec) =>
      t.chart('app', { values: { extra: [job('migrate', { image, labels })] }, ...spec });
    await cluster.apply(chart('job:1'));
    const first = await t.completeJob('migrate');
    const { metadata } = await t.rollOut('app');
    await t.reaches(chart(), 'deployed');

    // A Job's template cannot change, which is what `upgrade.pre.delete` is for.
    await cluster.apply(chart('job:2', { protected: {} }));
    await t.reaches(chart(), 'failed', 'It is protected');
    expect(await t.revisions('app')).toEqual(['deployed', 'failed']);

    await cluster.apply(
      chart('job:2', { upgrade: { pre: { delete: [{ type: 'job', labels }] } }, revisionHistoryLimit: 2 }),
    );
    await t.reaches(chart(), 'running', 'Job migrate has not completed');
    expect((await t.completeJob('migrate')).metadata.uid).not.toBe(first.metadata.uid);
    await t.reaches(chart(), 'deployed', 'Revision 3');
    expect((await cluster.get(t.deployment('app'))).metadata.uid).toBe(metadata.uid);
    expect(await t.revisions('app')).toEqual(['superseded', 'deployed']);
  });

  test.concurrent('a chart cannot create what its ServiceAccount may not', async () => {
    const t = await stack.tenant('confined');
    await cluster.createNamespace('neighbour');
    const forbidden = [
      { ...ref('rbac.authorization.k8s.io/v1', 'ClusterRole', 'from-a-chart'), rules: [] },
      ref('v1', 'ConfigMap', 'from-a-chart', 'neighbour'),
      // Hawser itself may write this one.
      { ...ref('coordination.k8s.io/v1', 'Lease', 'from-a-chart', 'hawser-system'), spec: {} },
    ];
    const charts = forbidden.map((object, index) => t.chart(`app${index}`, { values: { extra: [object] } }));
    await cluster.apply(charts);
    for (const chart of charts)
      await t.reaches(chart, 'failed', 'User "system:serviceaccount:confined:armada-deployer" cannot');
    for (const object of forbidden) expect(await cluster.get(object)).toBeUndefined();

    for (const chart of charts) await cluster.delete(chart);
    for (const chart of charts) await t.gone(chart);
  });

  test.concurrent("another writer's edit does not fail an upgrade, and drift follows the policy", async () => {
    const t = await stack.tenant('drifting');
    const chart = (values, policy) =>
      t.chart('app', { values }, { ...often, 'hawser.dev/drift-policy': policy });
    await t.install(chart({}, 'report'));

    await cluster.patch(t.configMap('app'), { data: { version: 'by-hand', added: 'theirs' } });
    await eventually(async () =>
      expect((await cluster.get(chart())).status.drift).toEqual([{ path: 'ConfigMap/app.data.version' }]),
    );
    await cluster.apply(chart({ version: '2' }, 'block'));
    await t.reaches(chart(), 'error', 'Edits are held while ConfigMap/app.data.version drifted');
    await t.install(chart({ version: '2' }, 'report'));
    expect((await cluster.get(t.configMap('app'))).data).toEqual({ version: '2', added: 'theirs' });

    await cluster.delete(t.configMap('app'));
    await cluster.patch(t.deployment('app'), { spec: { replicas: 5 } });
    await cluster.apply(chart({ version: '2' }, 'correct'));
    await eventually(async () => expect((await cluster.get(t.deployment('app'))).spec.replicas).toBe(1));
    expect((await t.exists(t.configMap('app'))).data).toEqual({ version: '2' });
    expect(await t.revisions('app')).toEqual(['superseded', 'deployed']);

    await t.helm('rollback', 'app', '1');
    await eventually(async () =>
      expect(await t.revisions('app')).toEqual(['superseded', 'superseded', 'superseded', 'deployed']),
    );
    expect((await cluster.get(t.configMap('app'))).data).toEqual({ version: '2' });

    // No values must mean the chart's own, not the last revision's.
    await t.install(chart(undefined, 'correct'));
  });

  test.concurrent('tests run once the release is ready, fail the chart, and run again on request', async () => {
    const t = await stack.tenant('tested');
    const chart = t.member('app', {
      values: { extra: [testPod('probe')] },
      test: { options: { cleanup: true } },
      protected: {},
    });
    const pod = ref('v1', 'Pod', 'probe', t.namespace);
    await cluster.apply([chart, t.group('all', ['app'], { test_charts: true, target_state: 'deployed' })]);
    await t.reaches(chart, 'running', 'Deployment app');
    expect(await cluster.get(pod)).toBeUndefined();

    await t.rollOut('app');
    await cluster.patchStatus(await t.exists(pod), { phase: 'Failed' });
    expect(readiness(await t.reaches(chart, 'failed')).reason).toBe('TestFailed');
    await t.gone(pod);
    await annotate(chart, { 'hawser.dev/reconcile-requested-at': 'again' });
    await cluster.patchStatus(await t.exists(pod), { phase: 'Succeeded' });
    await t.reaches(chart, 'deployed');
    expect(t.runs()).toEqual(['install app', 'test app', 'test app']);
  });

  test.concurrent('a wait that times out fails the chart, which recovers by itself', async () => {
    const t = await stack.tenant('slow');
    const chart = t.chart('app', { wait: { timeout: 8 } });
    await cluster.apply(chart);
    await t.reaches(chart, 'failed', 'After 8 s, Deployment app has not begun its rollout');
    await t.rollOut('app');
    await t.reaches(chart, 'deployed');
    expect(t.runs()).toEqual(['install app']);
  });

  test.concurrent("Helm's own wait, a forced upgrade and skipped hooks reach Helm", async () => {
    const t = await stack.tenant('flags');
    await t.install(t.chart('app', { wait: { native: { enabled: true } } }));
    const upgrade = { no_hooks: true, options: { force: true } };
    await t.install(
      t.chart('app', { upgrade, values: { version: '2', extra: [job('hook', { hook: 'pre-upgrade' })] } }),
    );
    expect(await cluster.list('batch/v1', 'Job', t.namespace)).toEqual([]);
    await t.install(t.chart('app', { values: { version: '3' } }));
    expect(await t.revisions('app')).toEqual(['superseded', 'superseded', 'deployed']);
  });

  test.concurrent('a git branch is followed, and its commit recorded', async () => {
    const t = await stack.tenant('branch');
    const projects = temporaryFolder('projects');
    sources.routes['*'] = smartServer(projects);
    const { commit } = await createRepository(join(projects, 'charts'));
    const first = await commit(under('app', APP));
    const chart = t.chart(
      'app',
      { source: { type: 'git', location: `${sources.url}/charts`, subpath: 'app' } },
      often,
    );
    expect((await t.install(chart)).status.release).toMatchObject({ revision: 1, commit: first });

    const second = await commit({ 'app/values.yaml': APP['values.yaml'].replace('"1"', '"2"') });
    await t.rollOut('app', '2');
    expect((await t.reaches(chart, 'deployed', 'Revision 2')).status.release.commit).toBe(second);
    await cluster.delete(chart);
  });

  test.concurrent('a kind that is newer than the last run of Helm can be installed and removed', async () => {
    const t = await stack.tenant('newer');
    await t.install(t.chart('first'));
    const schema = { openAPIV3Schema: { type: 'object' } };
    await cluster.apply([
      {
        ...ref('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'gadgets.example.com'),
        spec: {
          group: 'example.com',
          scope: 'Namespaced',
          names: { kind: 'Gadget', plural: 'gadgets' },
          versions: [{ name: 'v1', served: true, storage: true, schema }],
        },
      },
      {
        ...ref('rbac.authorization.k8s.io/v1', 'Role', 'armada-deployer', t.namespace),
        rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }],
      },
    ]);
    const gadget = ref('example.com/v1', 'Gadget', 'one', t.namespace);
    const chart = await t.install(t.chart('second', { values: { extra: [gadget] } }));
    await t.exists(gadget);
    await cluster.delete(chart);
    await t.gone(chart);
    expect(await cluster.get(gadget)).toBeUndefined();
  });

  test.concurrent('spec.wait selects by label, and takes a percentage', async () => {
    const t = await stack.tenant('selecting');
    const labels = { step: 'seed' };
    const seed = job('seed', { labels });
    seed.metadata.namespace = t.namespace;
    const chart = t.chart('app', {
      wait: {
        resources: [
          { type: 'job', labels },
          { type: 'deployment', min_ready: '0%' },
        ],
      },
    });
    await cluster.apply([seed, chart]);
    await cluster.patchStatus(await t.exists(t.deployment('app')), {
      observedGeneration: 1,
      replicas: 1,
      updatedReplicas: 1,
    });
    await t.reaches(chart, 'running', 'Job seed has not completed');
    await t.completeJob('seed');
    expect((await t.reaches(chart, 'deployed')).status.warnings).toBeUndefined();
  });

  test.concurrent('a dependency becomes a subchart, and is never installed itself', async () => {
    const t = await stack.tenant('library');
    sources.routes['/lib.tgz'] = tgz({
      'Chart.yaml': `${chartYaml('toolkit')}type: library\n`,
      'templates/_motto.tpl': '{{- define "toolkit.motto" }}from-the-toolkit{{ end }}',
    });
    sources.routes['/user.tgz'] = tgz({
      'Chart.yaml': chartYaml('user'),
      'templates/motto.yaml':
        'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: motto}\ndata: {motto: {{ include "toolkit.motto" . }} }',
    });
    const from = (file) => ({ type: 'tar', location: `${sources.url}/${file}` });
    const user = t.chart('user', { source: from('user.tgz'), dependencies: ['user-htk'] });
    await cluster.apply(user);
    await t.reaches(user, 'error', 'dependency "user-htk" is not an ArmadaChart');
    await cluster.apply(t.chart('user-htk', { source: from('lib.tgz') }));
    await t.reaches(user, 'deployed');
    expect((await cluster.get(t.configMap('motto'))).data).toEqual({ motto: 'from-the-toolkit' });
    expect(t.runs()).toEqual(['install user']);
  });

  test.concurrent("a misspelt field in a chart's template fails the install by name", async () => {
    const t = await stack.tenant('misspelt');
    sources.routes['/misspelt.tgz'] = tgz({
      'Chart.yaml': chartYaml('misspelt'),
      'templates/motto.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: motto}\ndatta: {a: b}',
    });
    const chart = t.chart('app', { source: { type: 'tar', location: `${sources.url}/misspelt.tgz` } });
    await cluster.apply(chart);
    await t.reaches(chart, 'failed', 'datta');
    expect(await cluster.get(t.configMap('motto'))).toBeUndefined();
  });

  test.concurrent('a release that a person installed is left alone until it is adopted', async () => {
    const t = await stack.tenant('adopting');
    const extra = [{ ...t.configMap('settings'), data: { kept: '1', dropped: '2' } }];
    // Client-side, as Helm 3 did it.
    await t.helm(
      'install',
      'app',
      join(stack.root, 'app'),
      '--server-side=false',
      `--set-json=extra=${JSON.stringify(extra)}`,
    );
    const { metadata } = await t.rollOut('app');
    const chart = t.chart('app', { values: { extra: [{ ...extra[0], data: { kept: '1' } }] } });
    await cluster.apply(chart);
    await t.reaches(chart, 'error', 'hawser.dev/adopt=app');
    await annotate(chart, { 'hawser.dev/adopt': 'app' });
    await t.reaches(chart, 'deployed', 'Revision 2');
    expect((await cluster.get(extra[0])).data).toEqual({ kept: '1' });
    expect((await cluster.get(t.deployment('app'))).metadata.uid).toBe(metadata.uid);
  });

  test.concurrent('objects with no record, as the old operator left them, are taken over in place', async () => {
    const t = await stack.tenant('inherited');
    const { metadata } = await cluster.apply({ ...t.configMap('app'), data: { version: '0' } });
    const chart = t.chart('app');
    await cluster.apply(chart);
    await t.reaches(chart, 'failed', 'hawser.dev/adopt=app');
    await annotate(chart, { 'hawser.dev/adopt': 'app' });
    await t.rollOut('app');
    await t.reaches(chart, 'deployed');
    expect(await cluster.get(t.configMap('app'))).toMatchObject({
      metadata: { uid: metadata.uid },
      data: { version: '1' },
    });
  });

  describe.concurrent('removal with the garbage collector at work', () => {
    async function deployed(namespace) {
      const t = await stack.tenant(namespace);
      const objects = [
        t.member('a'),
        t.member('b'),
        t.group('first', ['a']),
        t.group('second', ['b']),
        t.manifest('site', ['first', 'second']),
      ];
      await cluster.apply(objects);
      for (const name of ['a', 'b']) await t.rollOut(name);
      await t.reaches(objects.at(-1), 'deployed');
      return { t, objects, manifest: objects.at(-1) };
    }

    test.each([
      [
        'all-at-once',
        async (objects) => {
          for (const object of objects) await cluster.delete(object);
        },
      ],
      ['foreground', (objects) => cluster.delete(objects.at(-1), { propagationPolicy: 'Foreground' })],
    ])('is in reverse when deleted %s', async (namespace, remove) => {
      const { t, objects } = await deployed(namespace);
      await remove(objects);
      for (const object of objects) await t.gone(object);
      expect(
        t
          .helmLog()
          .slice(4)
          .map(({ edge, release }) => `${edge} ${release}`),
      ).toEqual(['start b', 'end b', 'start a', 'end a']);
    });

    test('leaves the releases of a manifest that retains, when everything is deleted at once', async () => {
      const { t, objects, manifest } = await deployed('pruned');
      await annotate(manifest, { 'hawser.dev/deletion-policy': 'retain' });
      for (const name of ['a', 'b'])
        await eventually(async () =>
          expect((await cluster.get(t.chart(name))).metadata.ownerReferences ?? []).toEqual([]),
        );
      await Promise.all(objects.map((object) => cluster.delete(object)));
      for (const object of objects) await t.gone(object);
      expect([await t.revisions('a'), await t.revisions('b')]).toEqual([['deployed'], ['deployed']]);
    });

    test('leaves the members of an orphaning deletion', async () => {
      const { t, objects, manifest } = await deployed('orphaning');
      await cluster.delete(manifest, { propagationPolicy: 'Orphan' });
      await t.gone(manifest);
      for (const object of objects.slice(0, -1))
        expect((await cluster.get(object)).metadata.deletionTimestamp).toBeUndefined();
    });

    test('lets a namespace go, although the deployer loses its rights', async () => {
      const { t } = await deployed('doomed');
      await cluster.delete(ref('v1', 'Namespace', t.namespace));
      await t.gone(ref('v1', 'Namespace', t.namespace));
      expect(await cluster.list(API, 'ArmadaChart', t.namespace)).toEqual([]);
    });
  });

  test.concurrent('the examples roll out', async () => {
    const folder = join(ROOT, 'examples/armada');
    cpSync(join(folder, 'charts'), stack.root, { recursive: true });
    const namespace = await cluster.createNamespace('example');
    const files = readdirSync(folder).filter((name) => name.endsWith('.yaml'));
    const text = files.map((name) => readFileSync(join(folder, name), 'utf8')).join('---\n');
    await cluster.kubectl(
      ['apply', '-n', namespace, '-f', '-'],
      text.replaceAll('location: /charts', `location: ${stack.root}`),
    );
    for (const name of ['backend', 'frontend']) {
      const deployment = ref('apps/v1', 'Deployment', name, namespace);
      await eventually(() =>
        cluster.patchStatus(deployment, {
          observedGeneration: 1,
          replicas: 1,
          updatedReplicas: 1,
          readyReplicas: 1,
          availableReplicas: 1,
        }),
      );
    }
    const manifest = parseManifests(text).find(({ kind }) => kind === 'ArmadaManifest');
    await cluster.kubectl([
      'wait',
      '-n',
      namespace,
      '--for=condition=Ready',
      '--timeout=90s',
      `amf/${manifest.metadata.name}`,
    ]);
    expect(await cluster.kubectl(['get', 'act', '-n', namespace])).toMatch(
      /STATE +TARGET STATE +SATISFIED[^]*frontend +deployed +deployed +true/,
    );
  });

  test.concurrent("the CRDs accept all of upstream's examples, and keep every field", async () => {
    const folder = upstream('armada', 'examples');
    const files = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.yaml'));
    const objects = readManifests(...files.map((name) => join(folder, name))).filter(
      ({ apiVersion }) => apiVersion === API,
    );
    expect(objects.length).toBeGreaterThan(40);
    for (const object of objects) {
      // A dry run stores nothing, so no source is ever fetched.
      const path = `/apis/${API}/namespaces/default/${object.kind.toLowerCase()}s?dryRun=All&fieldValidation=Strict`;
      object.metadata.namespace = 'default';
      const accepted = await cluster.request('POST', path, object);
      expect(accepted.spec).toEqual(object.spec);
    }
  });
});
