import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { chartYaml, serve, tgz, under, writeFiles } from '../../io/helm/fixtures.ts';
import { ref } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks } from '../../support/needs.ts';
import { temporaryFolder } from '../../support/process.ts';
import { createRepository, smartServer } from './git-server.ts';
import { job, NEEDS, readiness, startArmada } from './support.ts';

const RBAC = 'rbac.authorization.k8s.io';

/** Renders the objects that its values list. */
const ANYTHING = {
  'Chart.yaml': chartYaml('anything'),
  'templates/all.yaml': '{{- range .Values.objects }}\n---\n{{ toYaml . }}\n{{- end }}\n',
};

const named = (kind, name, more = {}, annotations) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, annotations },
  ...more,
});

const idle = (name, pod = {}, container = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name },
  spec: {
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name } },
      spec: { containers: [{ name: 'main', image: 'app:1', ...container }], ...pod },
    },
  },
});

const crd = (kind, ...fields) => {
  const plural = `${kind.toLowerCase()}s`;
  const properties = Object.fromEntries(fields.map((name) => [name, { type: 'string', nullable: false }]));
  const schema = { openAPIV3Schema: { type: 'object', required: [], properties } };
  return {
    ...ref('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.example.com`),
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
};

describe.skipIf(lacks(...NEEDS, 'git')).concurrent('what real charts do, with the real Helm', () => {
  let stack, cluster, sources;
  beforeAll(async () => {
    stack = await startArmada({ interval: '2s' });
    ({ cluster } = stack);
    sources = await serve();
    writeFiles(join(stack.root, 'anything'), ANYTHING);
  });
  afterAll(() => Promise.all([stack?.stop(), sources?.close()]));

  /** A tenant whose deployer may do anything. Its objects go when the test ends, so that their checks do too. */
  async function open(namespace, { onTestFinished }) {
    const t = await stack.tenant(namespace);
    await cluster.apply({
      ...ref(`${RBAC}/v1`, 'ClusterRoleBinding', namespace),
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'ServiceAccount', name: 'armada-deployer', namespace }],
    });
    onTestFinished(async () => {
      for (const chart of await cluster.list(t.chart('any').apiVersion, 'ArmadaChart', namespace))
        await annotate(t.chart(chart.metadata.name), 'paused', 'true').catch(() => {});
    });
    const source = (subpath) => ({ type: 'local', location: stack.root, subpath });
    const at = (object) => ({ ...object, metadata: { ...object.metadata, namespace } });
    const unwatched = { wait: { native: { enabled: false } } };
    return {
      ...t,
      at,
      live: (object) => cluster.get(at(object)),
      of: (name, objects, spec) =>
        t.chart(name, { source: source('anything'), values: { objects }, ...unwatched, ...spec }),
      from(files, spec) {
        writeFiles(join(stack.root, namespace), { 'Chart.yaml': chartYaml('app'), ...files });
        return t.chart('app', { source: source(namespace), ...unwatched, ...spec });
      },
      async deploy(chart, saying) {
        await cluster.apply(chart);
        return t.reaches(chart, 'deployed', saying);
      },
      async remove(chart) {
        await cluster.delete(chart);
        await t.gone(chart);
      },
      async failJob(name) {
        const conditions = ['FailureTarget', 'Failed'].map((type) => ({ type, status: 'True' }));
        const startTime = new Date().toISOString();
        return cluster.patchStatus(await t.exists(at(job(name))), { failed: 1, startTime, conditions });
      },
    };
  }

  const annotate = (object, key, value) =>
    cluster.patch(object, { metadata: { annotations: { [`hawser.dev/${key}`]: value } } });
  const events = async (object) =>
    (await cluster.events(object)).map(({ type, reason, message }) => `${type} ${reason} ${message}`);
  const warns = (chart, ...warnings) =>
    eventually(async () =>
      expect((await cluster.get(chart)).status.warnings ?? []).toEqual(
        warnings.map((words) => expect.stringContaining(words)),
      ),
    );

  test('values of 4096 bytes reach the chart', async (context) => {
    const t = await open('values', context);
    const kept = named('ConfigMap', 'kept');
    const template = `{{ if .Values.persist }}\n${JSON.stringify(kept)}\n{{ end }}`;
    const chart = (values) => t.from({ 'templates/kept.yaml': template }, { values });
    await t.deploy(chart({ persist: true }));
    const pad = 'x'.repeat(4096 - JSON.stringify({ persist: true, pad: '' }).length);
    await t.deploy(chart({ persist: true, pad }), 'Revision 2');
    expect(await t.live(kept)).toBeDefined();
  });

  test('a failed install is tried again as an install, and keeps what it has made', async (context) => {
    const t = await open('reinstall', context);
    const [before, after] = [job('before', { hook: 'pre-install' }), job('after', { hook: 'post-install' })];
    const chart = t.from({
      'templates/hooks.yaml': [before, after].map((one) => JSON.stringify(one)).join('\n---\n'),
      'templates/seen.yaml': JSON.stringify(
        named('ConfigMap', 'seen', { data: { install: '{{ .Release.IsInstall }}' } }),
      ),
    });
    const again = ({ metadata }) =>
      eventually(async () => {
        const live = await t.exists(t.at(job(metadata.name)));
        expect(live.metadata.uid).not.toBe(metadata.uid);
        return t.completeJob(metadata.name);
      });
    await cluster.apply(chart);
    const second = await again(await t.failJob('before'));
    const failed = await t.failJob('after');
    const { metadata } = await t.live(t.configMap('seen'));
    await t.reaches(chart, 'failed', 'post-install');
    await annotate(chart, 'reconcile-requested-at', 'now');
    await again(second);
    await again(failed);
    await t.reaches(chart, 'deployed', 'Revision 3');
    expect(await t.live(t.configMap('seen'))).toMatchObject({
      metadata: { uid: metadata.uid },
      data: { install: 'true' },
    });
  });

  test('an install makes the missing CRDs of the subcharts that are on, and a warning names those that differ', async (context) => {
    const t = await open('crds', context);
    await cluster.apply(crd('Store', 'size', 'backup'));
    const store = { ...ref('example.com/v1', 'Store', 'one', t.namespace), size: 'big', backup: 'daily' };
    await eventually(() => cluster.apply(store));
    const subchart = (name, definition) =>
      tgz(
        under(name, {
          'Chart.yaml': chartYaml(name),
          'crds/all.json': JSON.stringify(definition),
          'templates/needs.yaml': '{{ if not (lookup "v1" "Namespace" "" "default") }}{{ fail "" }}{{ end }}',
        }),
      );
    const gadget = ref('example.com/v1', 'Gadget', 'one', t.namespace);
    const chart = (...fields) =>
      t.from({
        'Chart.yaml': `${chartYaml('app')}kubeVersion: '>=1.32.0-0 <1.35.0-0 || >=1.40.0-0'\ndependencies:
  - { name: used, version: 1.0.0 }
  - { name: unused, version: 1.0.0, condition: unused.enabled }\n`,
        'values.yaml': 'unused: { enabled: false }\n',
        'crds/all.yaml': [crd('Store', 'size'), crd('Widget', ...fields)]
          .map((one) => `---\n${JSON.stringify(one)}\n`)
          .join(''),
        'charts/used-1.0.0.tgz': subchart('used', crd('Gadget')),
        'charts/unused-1.0.0.tgz': subchart('unused', crd('Gizmo')),
        'templates/gadget.yaml': JSON.stringify(gadget),
      });

    await t.deploy(chart('colour'), 'Revision 1');
    expect(await cluster.get(store)).toMatchObject({ size: 'big', backup: 'daily' });
    expect([await cluster.get(gadget), await cluster.get(crd('Gizmo'))]).toEqual([
      expect.anything(),
      undefined,
    ]);
    await warns(chart('colour'), 'stores.example.com');

    await warns(chart('colour', 'shape'), 'stores.example.com', 'widgets.example.com');
    await cluster.apply(crd('Widget', 'colour', 'shape'));
    await warns(t.chart('app'), 'stores.example.com');
  });

  test('what a chart leaves empty is for others to fill, through a repair and an upgrade', async (context) => {
    const t = await open('blanks', context);
    const secret = named('Secret', 'keys', { data: { key: '', unset: null }, stringData: { text: '' } });
    const role = {
      ...ref(`${RBAC}/v1`, 'ClusterRole', 'aggregated'),
      aggregationRule: { clusterRoleSelectors: [{ matchLabels: { a: 'b' } }] },
      rules: [],
    };
    const webhook = (caBundle) => ({
      name: 'none.example.com',
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
      clientConfig: { service: { name: 'none', namespace: t.namespace }, caBundle },
    });
    const hooks = {
      ...ref('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'without-rules'),
      webhooks: [webhook('')],
    };
    const chart = (fixed) =>
      t.of('app', [{ ...secret, data: { ...secret.data, fixed: btoa(fixed) } }, role, hooks]);
    await t.deploy(chart('first'));

    const filled = { key: btoa('made-key'), unset: btoa('made-too'), text: btoa('made-text') };
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
    await cluster.patch(role, { rules });
    await cluster.patch(hooks, { webhooks: [webhook(btoa('root'))] });
    await cluster.patch(t.at(secret), { data: { ...filled, fixed: btoa('by hand') } });
    await eventually(async () =>
      expect((await events(chart('first'))).filter((one) => one.includes('Drift'))).toEqual([
        'Normal DriftCorrected Corrected Secret/keys.data.fixed differs',
      ]),
    );
    expect((await t.live(secret)).data).toEqual({ ...filled, fixed: btoa('first') });
    expect((await cluster.get(role)).rules).toEqual(rules);
    expect((await cluster.get(hooks)).webhooks[0].clientConfig.caBundle).toBe(btoa('root'));

    await t.deploy(chart('second'), 'Revision 2');
    expect((await t.live(secret)).data).toEqual({ ...filled, fixed: btoa('second') });
  });

  test.for(['upgrade', 'uninstall'])(
    'an object that another release has taken outlives the %s of the first',
    async (step, context) => {
      const t = await open(`taken-${step}`, context);
      const secret = named('Secret', 'shared');
      const [first, second] = ['first', 'second'].map((name) => t.of(name, [secret]));
      await t.deploy(first);
      const { uid } = (await t.live(secret)).metadata;
      await cluster.apply(second);
      await t.reaches(second, 'failed', 'hawser.dev/adopt=second');
      await annotate(second, 'adopt', 'second');
      await warns(first, 'Secret shared now belongs to release "second"');

      if (step === 'upgrade') await t.deploy(t.of('first', []), 'Revision 2');
      else await t.remove(first);
      expect((await t.live(secret)).metadata).toMatchObject({
        uid,
        annotations: { 'meta.helm.sh/release-name': 'second' },
      });
    },
  );

  test('a failed Job that is cleaned up keeps its chart failed, until a request', async (context) => {
    const t = await open('cleaned', context);
    const chart = t.of('app', [job('migrate')], { wait: {} });
    await cluster.apply(chart);
    const failed = await t.failJob('migrate');
    await t.reaches(chart, 'error', 'Job migrate has failed');
    await cluster.delete(failed, { propagationPolicy: 'Background' });
    await t.reaches(chart, 'error', 'Job migrate has failed, and is gone');
    await annotate(chart, 'reconcile-requested-at', 'now');
    expect((await t.reaches(chart, 'deployed')).status.release.revision).toBe(1);
  });

  test('YAML that only Helm and Kubernetes accept is read as they read it', async (context) => {
    const t = await open('lax', context);
    const head = (kind, name) => `apiVersion: v1\nkind: ${kind}\nmetadata: { name: ${name} }\n`;
    const volumes = [{ name: 'v', secret: { secretName: 's', defaultMode: 'MODE' } }];
    const chart = t.from({
      'templates/service.yaml': `${head('Service', 'lax')}spec:\n  ports: [\n  {port: 80}\n  ]\n`,
      'templates/mode.yaml': JSON.stringify(idle('lax', { volumes }))
        .replace('"MODE"', ' 0o440')
        .replace(/^/, '# YAML\n'),
      'templates/odd.yaml': `${head('ConfigMap', 'odd')}data:\n  a: b\n...\n[\n`,
    });
    await t.deploy(chart);
    await warns(chart, 'app/templates/odd.yaml');
    for (const object of [named('Service', 'lax'), idle('lax')]) await cluster.delete(t.at(object));
    expect((await t.exists(t.at(named('Service', 'lax')))).spec.ports).toMatchObject([{ port: 80 }]);
    expect((await t.exists(t.at(idle('lax')))).spec.template.spec.volumes[0].secret.defaultMode).toBe(0o440);
    await t.remove(chart);
    expect(await t.live(named('ConfigMap', 'odd'))).toBeUndefined();
  });

  test('a client-side release stays so, and is repaired although no apply could take its objects', async (context) => {
    const t = await open('client-side', context);
    const env = ['1', '2'].map((value) => ({ name: 'LEVEL', value }));
    const twice = idle('twice', { hostNetwork: false }, { env, resources: { requests: { cpu: 0.5 } } });
    const values = `--set-json=objects=${JSON.stringify([twice])}`;
    await t.helm('install', 'app', join(stack.root, 'anything'), '--server-side=false', values);
    const chart = t.of('app', [twice]);
    chart.metadata.annotations = { 'hawser.dev/adopt': 'app' };
    expect((await t.deploy(chart, 'Revision 2')).status.drift).toBeUndefined();
    expect(JSON.parse(await t.helm('get', 'metadata', 'app', '-o', 'json')).applyMethod).toBe('csa');
    expect(await events(chart)).toContainEqual(expect.stringContaining('Normal TakenOver'));

    await cluster.patch(t.at(twice), { spec: { template: { spec: { hostNetwork: true } } } });
    await eventually(async () => expect((await t.live(twice)).spec.template.spec.hostNetwork).toBeFalsy());
    await cluster.delete(t.at(twice));
    expect((await t.exists(t.at(twice))).spec.template.spec.containers[0].env).toEqual(env);
  });

  test('edits to false, [] and {} are drift, and what an apply would leave is not', async (context) => {
    const t = await open('empties', context);
    const policy = {
      ...ref('networking.k8s.io/v1', 'NetworkPolicy', 'closed', t.namespace),
      spec: { podSelector: {}, policyTypes: ['Ingress'], ingress: [] },
    };
    const workload = idle('plain', { hostNetwork: false, securityContext: {} });
    await t.deploy(t.of('app', [policy, workload]));
    const securityContext = { runAsUser: 1 };
    await cluster.patch(policy, { spec: { ingress: [{}], podSelector: { matchLabels: { a: 'b' } } } });
    await cluster.patch(t.at(workload), {
      spec: { template: { spec: { hostNetwork: true, securityContext } } },
    });
    await eventually(async () => {
      expect((await cluster.get(policy)).spec).toEqual({ podSelector: {}, policyTypes: ['Ingress'] });
      const { spec } = (await t.live(workload)).spec.template;
      expect([spec.hostNetwork, spec.securityContext]).toEqual([undefined, securityContext]);
    });
  });

  test('an object that cannot be repaired is named, and the others are repaired', async (context) => {
    const t = await open('immutable', context);
    const [secret, map] = [named('Secret', 'fixed', { data: { a: btoa('b') } }), named('ConfigMap', 'lost')];
    const chart = t.of('app', [secret, map]);
    await t.deploy(chart);
    await cluster.patch(t.at(secret), { data: { a: btoa('c') }, immutable: true });
    await cluster.delete(t.at(map));
    await t.exists(t.at(map));
    const stuck = await t.reaches(chart, 'error', 'Could not restore Secret fixed:');
    expect(readiness(stuck).reason).toBe('RepairFailed');
  });

  test('a deletion ends although Helm leaves an object with any resource policy', async (context) => {
    const t = await open('policy', context);
    const left = named('ConfigMap', 'left', {}, { 'helm.sh/resource-policy': 'delete' });
    const chart = await t.deploy(t.of('app', [left]));
    await t.remove(chart);
    expect(await events(chart)).toContainEqual(expect.stringMatching(/^Normal Deleted .*ConfigMap left/));
  });

  test('a packaged chart keeps the files of its subcharts, whatever its .helmignore says', async (context) => {
    const t = await open('packaged', context);
    const folder = writeFiles(temporaryFolder(), {
      'outer/Chart.yaml': chartYaml('outer'),
      'outer/.helmignore': '*.md\n',
      'outer/charts/inner-1.0.0.tgz': tgz(
        under('inner', {
          'Chart.yaml': chartYaml('inner'),
          'files/help.md': 'help',
          'templates/help.yaml':
            'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: help }\ndata: { text: "{{ .Files.Get "files/help.md" }}" }',
        }),
      ),
    });
    await t.helm('package', join(folder, 'outer'), '--destination', folder);
    sources.routes['/outer.tgz'] = readFileSync(join(folder, 'outer-1.0.0.tgz'));
    const source = { type: 'tar', location: `${sources.url}/outer.tgz`, subpath: 'outer' };
    await t.deploy(t.chart('app', { source }));
    expect((await t.live(t.configMap('help'))).data).toEqual({ text: 'help' });
  });

  test.for(['upgrade', 'uninstall'])(
    'what a failed upgrade made goes with the next %s',
    async (step, context) => {
      const t = await open(`stray-${step}`, context);
      const [first, stray] = [named('ConfigMap', 'first'), named('Secret', 'stray')];
      const kept = named('Secret', 'kept', {}, { 'helm.sh/resource-policy': 'keep' });
      const invalid = named('Service', 'invalid', { spec: { ports: [{ port: 99_999 }] } });
      const chart = (objects) => t.of('app', objects, { revisionHistoryLimit: 2, protected: {} });
      await t.deploy(chart([first]));
      for (const objects of [[stray, kept, invalid], [invalid]]) {
        await cluster.apply(chart(objects));
        await t.reaches(chart(), 'failed', 'It is protected');
      }
      expect(await t.live(stray)).toBeDefined();

      if (step === 'upgrade') await t.deploy(chart([first]), 'Revision 4');
      else await t.remove(chart());
      const left = await Promise.all([first, stray, kept].map(t.live));
      expect(left.map(Boolean)).toEqual([step === 'upgrade', false, true]);
    },
  );

  test('a failed post-delete hook is a warning, and no success', async (context) => {
    const t = await open('post-delete', context);
    const chart = await t.deploy(t.of('app', [job('tidy', { hook: 'post-delete' })]));
    await cluster.delete(chart);
    await t.failJob('tidy');
    await t.gone(chart);
    const told = await events(chart);
    expect(told).toContainEqual(expect.stringMatching(/^Warning HookFailed .*Job tidy/));
    expect(told.join()).not.toContain('UninstallSuccessful');
  });

  test("a Secret that holds the release's name does not hide it", async (context) => {
    const t = await open('names', context);
    const chart = t.of('site-rabbitmq', [named('Secret', 'login', { stringData: { user: 'rabbitmq' } })]);
    expect(readiness(await t.deploy(chart)).message).toBe('Revision 1 of release site-rabbitmq is ready');
  });

  test('one commit that changes two charts of a sequence upgrades them in order', async (context) => {
    const t = await open('branch', context);
    const projects = temporaryFolder('projects');
    sources.routes['*'] = smartServer(projects);
    const { commit } = await createRepository(join(projects, 'charts'));
    const files = (note) => ({
      ...under('db', { ...ANYTHING, note }),
      ...under('web', { ...ANYTHING, note }),
    });
    await commit(files('first'));
    const [db, web] = ['db', 'web'].map((subpath) =>
      t.member(subpath, { source: { type: 'git', location: `${sources.url}/charts`, subpath } }),
    );
    // Left to itself, it would not look again before the test is over.
    db.metadata.annotations = { 'hawser.dev/interval': '1h' };
    const group = t.group('all', ['db', 'web'], { target_state: 'deployed' });
    await cluster.apply([db, web, group]);
    await t.reaches(group, 'deployed');
    await commit(files('second'));
    await t.reaches(web, 'deployed', 'Revision 2');
    expect(t.runs().slice(2)).toEqual(['upgrade db', 'upgrade web']);
  });
});
