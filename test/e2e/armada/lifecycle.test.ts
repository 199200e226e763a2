import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { chartYaml, tgz, writeFiles } from '../../io/helm/fixtures.ts';
import { ref } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks } from '../../support/needs.ts';
import { LOGIN, startRegistry, startRepository } from './publishers.ts';
import { APP, NEEDS, startArmada } from './support.ts';

const RBAC = 'rbac.authorization.k8s.io';
const unwatched = { wait: { native: { enabled: false } } };

describe
  .skipIf(lacks(...NEEDS, 'docker-registry'))
  .concurrent('sources, values, CRDs and rollbacks, with the real Helm', () => {
    let stack, cluster, registry, repository;
    beforeAll(async () => {
      [stack, registry, repository] = await Promise.all([
        startArmada({ interval: '10m' }),
        startRegistry(),
        startRepository(),
      ]);
      ({ cluster } = stack);
    });
    afterAll(() => Promise.all([stack?.stop(), registry?.stop(), repository?.close()]));

    const secret = (t, name, stringData) => ({ ...ref('v1', 'Secret', name, t.namespace), stringData });
    const configMap = (name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });
    async function plan(...objects) {
      const input = objects.map((one) => JSON.stringify(one)).join('\n---\n');
      const { stdout, stderr } = await stack.cli(['plan', '-f', '-', '--armada-chart-root', stack.root], {
        input,
      });
      return stdout + stderr;
    }

    test('charts from a repository and a registry follow a Secret in order, and show none of it', async () => {
      const t = await stack.tenant('remote');
      await repository.publish(APP, 'db', '1.0.0');
      const digest = await registry.publish(APP, 'api', '2.1.0');
      const login = { secret_ref: { name: 'login' } };
      const values_from = [{ kind: 'Secret', name: 'shared', values_key: 'version', target_path: 'version' }];
      const db = t.member('db', {
        source: { type: 'helm', location: repository.url, version: '1.x', ...login },
        values_from,
      });
      const api = t.member('api', {
        source: { type: 'oci', location: `${registry.url}/api`, plain_http: true, ...login },
        values_from,
      });
      const group = t.group('all', ['db', 'api'], { target_state: 'deployed' });
      await cluster.apply([
        secret(t, 'login', { ...LOGIN, password: 'wrong' }),
        secret(t, 'shared', { version: 'hunter2' }),
        db,
        api,
        group,
      ]);
      await t.reaches(db, 'error', 'The source refuses access');
      await cluster.apply(secret(t, 'login', LOGIN));
      for (const name of ['db', 'api']) await t.rollOut(name, 'hunter2');
      expect((await t.reaches(api, 'deployed')).status.release).toMatchObject({
        version: '2.1.0',
        source_digest: digest,
      });

      const next = secret(t, 'shared', { version: 'hunter3' });
      const planned = await plan(next, {
        ...db,
        spec: { ...db.spec, target_state: 'deployed', values: { replicas: 2 } },
      });
      expect(planned).toContain('Deployment/db.spec.replicas: 1 -> 2');
      expect(planned).toContain('containers[main].image: (secret) differs');

      // With ten minutes between checks, only the Secret's change can have brought this.
      await cluster.apply(next);
      await t.reaches(api, 'pending', 'ArmadaChart db, which comes first');
      for (const name of ['db', 'api']) await t.rollOut(name, 'hunter3');
      await t.reaches(api, 'deployed', 'Revision 2');
      expect(t.runs()).toEqual(['install db', 'install api', 'upgrade db', 'upgrade api']);
      const shown = [planned, stack.log(), await cluster.get(db), await cluster.events(db)];
      expect(JSON.stringify(shown)).not.toMatch(/hunter|sesame/);
    });

    test('a plan hides what a template looks up', async () => {
      const t = await stack.tenant('lookup');
      const found = '{{ dig "data" "login" "" (lookup "v1" "Secret" .Release.Namespace "db") | b64dec }}';
      repository.routes['/lookup.tgz'] = tgz({
        'Chart.yaml': chartYaml('lookup'),
        'templates/it.yaml': `${stringify(configMap('it'))}data: { level: {{ .Values.level }}, dsn: '${found}@db' }`,
      });
      const source = { type: 'tar', location: `${repository.url}/lookup.tgz`, secret_ref: { name: 'login' } };
      const chart = (level) => t.chart('app', { source, values: { level } });
      await cluster.apply([secret(t, 'login', LOGIN), secret(t, 'db', { login: 'hunter2' }), chart('info')]);
      await t.reaches(chart(), 'deployed');
      await cluster.apply(secret(t, 'db', { login: 'hunter3' }));
      const planned = await plan(chart('debug'));
      expect(planned).toContain('data.level: info -> debug');
      expect(planned).toContain('data.dsn: (secret) differs');
    });

    test('dependencies that are not vendored are fetched, also one chart in two versions', async () => {
      const t = await stack.tenant('umbrella');
      const part = {
        'templates/it.yaml': `${stringify(configMap('NAME')).replace('NAME', '{{ .Chart.Name }}')}data: { version: {{ .Chart.Version }} }`,
      };
      for (const version of ['1.0.0', '2.0.0']) await repository.publish(part, 'part', version);
      const dependencies = [
        ['old', '1.x'],
        ['new', '2.x'],
      ].map(([alias, version]) => ({ name: 'part', alias, version, repository: repository.url }));
      // At the repository's origin, so that its login serves the dependencies too.
      repository.routes['/umbrella.tgz'] = tgz({
        'Chart.yaml': chartYaml('umbrella') + stringify({ dependencies }),
      });
      const chart = t.chart('app', {
        source: { type: 'tar', location: `${repository.url}/umbrella.tgz`, secret_ref: { name: 'login' } },
      });
      await cluster.apply([secret(t, 'login', LOGIN), chart]);
      await t.reaches(chart, 'deployed');
      const versions = await Promise.all(
        ['old', 'new'].map(async (name) => (await cluster.get(t.configMap(name))).data.version),
      );
      expect(versions).toEqual(['1.0.0', '2.0.0']);
    });

    test('an upgrade that fails before it has removed an object is rolled back, and so is one that is never ready', async () => {
      const t = await stack.tenant('rollback');
      const chart = (version, extra, timeout = 600) =>
        t.chart('app', { values: { version, extra }, remediation: { rollback: true }, wait: { timeout } });
      const image = async () =>
        (await cluster.get(t.deployment('app'))).spec.template.spec.containers[0].image;
      await t.install(chart('1', [configMap('old')]));

      await cluster.apply(
        chart('2', [configMap('new'), { ...configMap('refused'), data: { 'not a key': '' } }]),
      );
      await t.reaches(chart(), 'failed', 'Revision 2 failed and was rolled back to 1');
      const left = await Promise.all(['old', 'new'].map((name) => cluster.get(t.configMap(name))));
      expect([await image(), ...left]).toEqual(['app:1', expect.anything(), undefined]);

      await cluster.apply(chart('3', [], 15));
      await t.reaches(chart(), 'failed', 'Revision 4 failed and was rolled back to 3');
      expect([await image(), t.runs()]).toEqual([
        'app:1',
        ['install', 'upgrade', 'rollback', 'upgrade', 'rollback'].map((run) => `${run} app`),
      ]);
      expect((await cluster.get(chart())).status.drift).toBeUndefined();
      await cluster.delete(chart());
      await t.gone(chart());
    });

    test('a rollback loses no claim and shrinks none, and the next upgrade takes up the one that it left', async () => {
      const t = await stack.tenant('stores');
      await cluster.apply({
        ...ref('storage.k8s.io/v1', 'StorageClass', 'growing'),
        provisioner: 'example.com/none',
        allowVolumeExpansion: true,
      });
      const claim = (name, storage = '1Gi') => ({
        ...ref('v1', 'PersistentVolumeClaim', name, t.namespace),
        spec: {
          storageClassName: 'growing',
          accessModes: ['ReadWriteOnce'],
          resources: { requests: { storage } },
        },
      });
      const chart = (version, extra, timeout = 600) =>
        t.chart('app', {
          values: { version, extra },
          remediation: { rollback: true },
          wait: { timeout, native: { skip_kinds: [claim().kind] } },
        });
      const sizes = async () =>
        (await cluster.list('v1', claim().kind, t.namespace))
          .filter(({ metadata }) => !metadata.deletionTimestamp)
          .map(({ metadata, spec }) => `${metadata.name} ${spec.resources.requests.storage}`);
      await t.install(chart('1', [claim('old'), claim('grown')]));
      await cluster.patchStatus(claim('grown'), { phase: 'Bound', capacity: { storage: '1Gi' } });

      const next = [claim('new'), claim('grown', '2Gi')];
      await cluster.apply(chart('2', next, 15));
      await t.reaches(chart(), 'failed', 'Revision 2 failed and was rolled back to 1');
      expect([await sizes(), t.runs().filter((run) => run === 'rollback app')]).toEqual([
        ['grown 2Gi', 'new 1Gi', 'old 1Gi'],
        ['rollback app'],
      ]);
      expect(JSON.stringify(await cluster.events(chart()))).toContain('PersistentVolumeClaim new leaves');

      await t.install(chart('3', next));
      await cluster.patch(claim('grown'), { metadata: { finalizers: null } });
      await cluster.delete(chart());
      await t.gone(chart());
      expect(await sizes()).toEqual(['new 1Gi', 'old 1Gi']);
    });

    test('an ignored replica count outlasts an upgrade', async () => {
      const t = await stack.tenant('ignored');
      const chart = (version) =>
        t.chart('app', { values: { version }, ...unwatched }, { 'hawser.dev/ignore-drift': 'Deployment/*' });
      await cluster.apply(chart('1'));
      await t.reaches(chart(), 'deployed');
      await cluster.patch(t.deployment('app'), { spec: { replicas: 9 } });
      await cluster.apply(chart('2'));
      await t.reaches(chart(), 'deployed', 'Revision 2');
      expect((await cluster.get(t.deployment('app'))).spec).toMatchObject({
        replicas: 9,
        template: { spec: { containers: [{ image: 'app:2' }] } },
      });
    });

    test('a claim is waited for by its class, and a plan marks its removal', async () => {
      const t = await stack.tenant('claims');
      const classOf = (name, volumeBindingMode) => ({
        ...ref('storage.k8s.io/v1', 'StorageClass', name),
        provisioner: 'example.com/none',
        volumeBindingMode,
      });
      await cluster.apply([classOf('late', 'WaitForFirstConsumer'), classOf('early', 'Immediate')]);
      const claim = (name) => ({
        ...ref('v1', 'PersistentVolumeClaim', name, t.namespace),
        spec: {
          storageClassName: name,
          accessModes: ['ReadWriteOnce'],
          resources: { requests: { storage: '1Gi' } },
        },
      });
      const chart = (...names) => t.chart('app', { values: { extra: names.map(claim) } });
      await cluster.apply(chart('late', 'early'));
      await t.rollOut('app');
      await t.reaches(chart(), 'running', 'PersistentVolumeClaim early is not bound');
      await cluster.patchStatus(claim('early'), { phase: 'Bound' });
      await t.reaches(chart(), 'deployed');
      expect(await plan(chart('late'))).toContain(
        'delete PersistentVolumeClaim early, and the data in it (destructive)',
      );
      expect(await t.revisions('app')).toEqual(['deployed']);
    });

    test('CRDs are skipped, created or updated as the policy says', async () => {
      const t = await stack.tenant('policies');
      await cluster.apply({
        ...ref(`${RBAC}/v1`, 'ClusterRoleBinding', t.namespace),
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'cluster-admin' },
        subjects: [{ kind: 'ServiceAccount', name: 'armada-deployer', namespace: t.namespace }],
      });
      const name = ref('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'stores.example.com');
      async function fieldsAfter(crd_policy, field) {
        const schema = { openAPIV3Schema: { type: 'object', properties: { [field]: { type: 'string' } } } };
        const spec = {
          group: 'example.com',
          scope: 'Namespaced',
          names: { kind: 'Store', plural: 'stores' },
          versions: [{ name: 'v1', served: true, storage: true, schema }],
        };
        writeFiles(join(stack.root, 'stores'), {
          'Chart.yaml': chartYaml('stores'),
          'crds/store.json': JSON.stringify({ ...name, spec }),
        });
        const chart = t.chart('app', {
          source: { type: 'local', location: stack.root, subpath: 'stores' },
          crd_policy,
          values: { field },
        });
        await cluster.apply(chart);
        await t.reaches(chart, 'deployed');
        return Object.keys(
          (await cluster.get(name))?.spec.versions[0].schema.openAPIV3Schema.properties ?? {},
        );
      }
      expect(await fieldsAfter('skip', 'a')).toEqual([]);
      expect(await fieldsAfter('create', 'a')).toEqual(['a']);
      expect(await fieldsAfter('create', 'b')).toEqual(['a']);
      expect(await fieldsAfter('update', 'b')).toEqual(['b']);
      await eventually(async () =>
        expect((await cluster.get(t.chart('app'))).status.warnings).toBeUndefined(),
      );
    });
  });
