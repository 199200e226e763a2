import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect } from 'vitest';
import { chartYaml, writeFiles } from '../../io/helm/fixtures.ts';
import { ref } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { programPath } from '../../support/needs.ts';
import { output, temporaryFolder } from '../../support/process.ts';
import { STACK_NEEDS, startStack } from '../../support/stack.ts';

export const NEEDS = [...STACK_NEEDS, 'helm'];
export const API = 'armada.airshipit.org/v1alpha1';

/** A Deployment and a ConfigMap, and whatever `extra` lists. */
export const APP = {
  'Chart.yaml': chartYaml('app'),
  'values.yaml': 'version: "1"\nreplicas: 1\nextra: []\n',
  'templates/app.yaml': `
{{- if .Values.broken }}{{ fail (printf "cannot use %s" .Values.broken) }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata: { name: {{ .Release.Name }} }
data: { version: {{ .Values.version | quote }} }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: {{ .Release.Name }} }
spec:
  replicas: {{ .Values.replicas }}
  selector: { matchLabels: { app: {{ .Release.Name }} } }
  template:
    metadata: { labels: { app: {{ .Release.Name }} } }
    spec:
      containers:
        - name: main
          image: app:{{ .Values.version }}
          resources: { requests: { cpu: 0.5 } }
{{- range .Values.extra }}
---
{{ toYaml . }}
{{- end }}
`,
};

const runsOnce = (image) => ({ restartPolicy: 'Never', containers: [{ name: 'main', image }] });

export const job = (name, { image = 'job:1', hook, labels } = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, labels, annotations: hook && { 'helm.sh/hook': hook } },
  spec: { template: { spec: runsOnce(image) } },
});

export const testPod = (name) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, annotations: { 'helm.sh/hook': 'test' } },
  spec: runsOnce('test:1'),
});

export const readiness = (object) => object?.status?.conditions?.find(({ type }) => type === 'Ready');

/** The whole stack, with a `helm` that notes each start and end before it runs the real one. */
export async function startArmada({ args = [], ...options } = {}) {
  const root = writeFiles(join(temporaryFolder('charts'), 'app'), APP).replace(/\/app$/, '');
  const bin = temporaryFolder('bin');
  const journal = join(bin, 'journal');
  const note = (what) => `echo "${what} $$ $*" >> '${journal}'`;
  const script = [
    '#!/bin/sh',
    'trap : TERM',
    note('start'),
    `'${programPath('helm')}' "$@"`,
    'code=$?',
    note('end'),
    'exit $code',
  ];
  chmodSync(join(writeFiles(bin, { helm: script.join('\n') }), 'helm'), 0o755);

  const stack = await startStack({
    providers: 'armada',
    args: ['--armada-chart-root', root, ...args],
    env: { PATH: bin + delimiter + process.env.PATH, TMPDIR: temporaryFolder('scratch') },
    ...options,
  });

  /** `{ edge, pid, command, release, line }` for each start and end of Helm, in order, except dry runs. */
  const helmLog = (namespace) =>
    (existsSync(journal) ? readFileSync(journal, 'utf8') : '')
      .split('\n')
      .filter((line) => line.includes(` --namespace=${namespace} `) && !line.includes(' --dry-run='))
      .map((line) => {
        const [edge, pid, command] = line.split(' ');
        return { edge, pid: Number(pid), command, release: / -- (\S+)/.exec(line)[1], line };
      });
  return {
    ...stack,
    root,
    tenant: (namespace) => tenant(stack.cluster, namespace, root, () => helmLog(namespace)),
  };
}

/** A namespace whose deployer may manage workloads and nothing else, and the ways to act in it. */
async function tenant(cluster, namespace, root, helmLog) {
  const named = (apiVersion, kind) => (name) => ref(apiVersion, kind, name, namespace);
  const rbac = 'rbac.authorization.k8s.io';
  const deployer = 'armada-deployer';
  await cluster.createNamespace(namespace);
  await cluster.apply([
    named('v1', 'ServiceAccount')(deployer),
    {
      ...named(`${rbac}/v1`, 'Role')(deployer),
      rules: [{ apiGroups: ['', 'apps', 'batch'], resources: ['*'], verbs: ['*'] }],
    },
    {
      ...named(`${rbac}/v1`, 'RoleBinding')(deployer),
      roleRef: { apiGroup: rbac, kind: 'Role', name: deployer },
      subjects: [{ kind: 'ServiceAccount', name: deployer, namespace }],
    },
  ]);

  const parked = { target_state: 'uninitialized' };
  const t = {
    namespace,
    deployment: named('apps/v1', 'Deployment'),
    configMap: named('v1', 'ConfigMap'),
    chart: (name, spec = {}, annotations) => ({
      apiVersion: API,
      kind: 'ArmadaChart',
      metadata: { name, namespace, annotations },
      spec: {
        chart_name: name,
        release: name,
        source: { type: 'local', location: root, subpath: 'app' },
        ...spec,
      },
    }),
    member: (name, spec = {}) => t.chart(name, { ...parked, ...spec }),
    group: (name, members, spec = {}) => ({
      ...named(API, 'ArmadaChartGroup')(name),
      spec: { chart_group: members, sequenced: true, ...parked, ...spec },
    }),
    manifest: (name, groups) => ({
      ...named(API, 'ArmadaManifest')(name),
      spec: { chart_groups: groups, release_prefix: 'site', target_state: 'deployed' },
    }),

    helmLog,
    /** `upgrade db` for each Helm process that was started. */
    runs: () =>
      helmLog().flatMap(({ edge, command, release }) => (edge === 'start' ? [`${command} ${release}`] : [])),
    helm: (...args) =>
      output('helm', [...args, '-n', namespace], { env: { KUBECONFIG: cluster.kubeconfig } }),

    /** The statuses of a release's revisions, oldest first. */
    async revisions(release) {
      const secrets = await cluster.list('v1', 'Secret', namespace, {
        labelSelector: `owner=helm,name=${release}`,
      });
      const labels = secrets.map(({ metadata }) => metadata.labels);
      return labels.sort((a, b) => a.version - b.version).map(({ status }) => status);
    },

    /** Waits until the status is about the present spec, has this state, and says this. */
    reaches: (object, state, saying = '') =>
      eventually(async () => {
        const live = await cluster.get(object);
        const seen = { state: live.status?.actual_state, saying: readiness(live)?.message };
        expect(seen).toEqual({ state, saying: expect.stringContaining(saying) });
        expect(live.status.observedGeneration).toBe(live.metadata.generation);
        return live;
      }),
    gone: (object) => eventually(async () => expect(await cluster.get(object)).toBeUndefined()),
    exists: (object) =>
      eventually(async () => (await cluster.get(object)) ?? expect.fail(`no ${object.kind} yet`)),

    /** Waits for the Deployment to have this version, and then plays its controller. */
    async rollOut(name, version = '1') {
      const { metadata, spec } = await eventually(async () => {
        const live = await cluster.get(t.deployment(name));
        expect(live?.spec.template.spec.containers[0].image).toBe(`app:${version}`);
        return live;
      });
      const counts = ['replicas', 'updatedReplicas', 'readyReplicas', 'availableReplicas'].map((key) => [
        key,
        spec.replicas,
      ]);
      return cluster.patchStatus(t.deployment(name), {
        observedGeneration: metadata.generation,
        conditions: [
          { type: 'Available', status: 'True' },
          { type: 'Progressing', status: 'True', reason: 'NewReplicaSetAvailable' },
        ],
        ...Object.fromEntries(counts),
      });
    },

    async completeJob(name) {
      const now = new Date().toISOString();
      const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' }));
      const live = await t.exists(named('batch/v1', 'Job')(name));
      return cluster.patchStatus(live, { succeeded: 1, startTime: now, completionTime: now, conditions });
    },

    async install(chart) {
      await cluster.apply(chart);
      await t.rollOut(chart.spec.release, chart.spec.values?.version);
      return t.reaches(chart, 'deployed');
    },
  };
  return t;
}
