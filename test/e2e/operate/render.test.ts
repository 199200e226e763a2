import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { serve } from '../../../src/cli/serve.ts';
import { PROVIDERS } from '../../../src/providers/index.ts';
import { hawser, NO_CLUSTER } from '../../support/cli.ts';
import { NAMESPACE } from '../../support/install.ts';
import { CHART } from '../../support/install-chart.ts';
import { parseManifests, readManifests } from '../../support/kube-api.ts';
import { lacks } from '../../support/needs.ts';
import { output } from '../../support/process.ts';

const ADMISSION = '--api-versions=admissionregistration.k8s.io/v1/MutatingAdmissionPolicy';
const DIGEST = `sha256:${'0'.repeat(64)}`;
const helm = (args, values) =>
  output('helm', [...args, '--kube-version=1.32.0', `--namespace=${NAMESPACE}`, '-f', '-'], {
    input: JSON.stringify(values),
    env: NO_CLUSTER,
  });
const template = (values = {}, ...flags) => helm(['template', 'hawser', CHART, ...flags], values);
/** Without the CRDs, which take most of the time. */
const render = async (values, ...flags) =>
  parseManifests(await template({ crds: { install: false }, ...values }, ...flags));
const printed = async (line) => parseManifests((await hawser(['manifests', ...line.split(' ')])).stdout);

const all = (settings = {}) =>
  Object.fromEntries(PROVIDERS.map(({ name }) => [name, { enabled: true, settings: settings[name] ?? {} }]));
const ofKind = (objects, pattern) =>
  objects
    .filter(({ kind }) => pattern.test(kind))
    .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
const argsOf = (objects) => ofKind(objects, /Deployment/)[0].spec.template.spec.containers[0].args;

/** One line for each thing that Hawser's own roles allow, however their rules are grouped. */
function permissions(objects) {
  const lines = ofKind(objects, /Role$/)
    .filter(({ metadata }) => metadata.name === 'hawser')
    .flatMap(({ kind, rules }) => rules.map((rule) => ({ kind, ...rule })))
    .flatMap(({ kind, apiGroups, resources, verbs, resourceNames = [''] }) =>
      resources.flatMap((resource) =>
        verbs.flatMap((verb) =>
          resourceNames.map((name) => [kind, verb, apiGroups, resource, name].join(' ')),
        ),
      ),
    );
  return new Set(lines);
}

describe.skipIf(lacks('helm'))('the chart', () => {
  it('renders the same every time, with no hook, no Job and no credential', async () => {
    const [first, second] = await Promise.all([template(), template()]);
    expect(second).toBe(first);
    expect(first).not.toMatch(/helm\.sh\/hook|^kind: Job/m);
    const objects = parseManifests(first);
    expect(ofKind(objects, /^Secret$/).map(Object.keys)).toEqual([
      ['apiVersion', 'kind', 'metadata', 'type'],
    ]);
    expect(argsOf(objects)).toContain('--providers=rabbitmq');
  });

  it('passes helm lint', async () => {
    expect(await helm(['lint', '--strict', CHART], { providers: all() })).toContain('0 chart(s) failed');
  });

  it('has the CRDs of `hawser manifests`, each marked so that no tool deletes it', async () => {
    const crds = ofKind(await render({ providers: all(), crds: { install: true } }), /CustomResource/);
    const expected = ofKind(await printed('crds'), /./);
    expect(crds.map(({ spec }) => spec)).toEqual(expected.map(({ spec }) => spec));
    for (const { metadata } of crds) {
      expect(metadata.annotations).toMatchObject({
        'helm.sh/resource-policy': 'keep',
        'argocd.argoproj.io/sync-options': expect.stringContaining('Prune=false,Delete=false'),
      });
    }
  });

  it.each([
    ['--interval=60s', {}],
    ['--interval=7s --no-finalizers', { intervalSeconds: 7, controllers: { finalizers: false } }],
    ['--selector=a=b', { controllers: { selector: { matchLabels: { a: 'b' } } } }],
    ['--selector=a=b --shard=x', { controllers: { shards: { x: { matchLabels: { a: 'b' } } } } }],
    ['--kubevirt', { providers: all({ instaclustr: { kubevirt: true } }) }],
    ['--armada-service-account=ci', { providers: all({ armada: { 'armada-service-account': 'ci' } }) }],
    ['--armada-service-account=', { providers: all({ armada: { 'armada-service-account': '' } }) }],
  ])('has the controllers and rights of `hawser manifests %s`', async (flags, values) => {
    const hooks = { tokenSecret: 'token', tlsSecret: 'tls' };
    const [objects, controllers, rbac] = await Promise.all([
      render({ providers: all(), hooks, ...values }),
      printed(`controllers --hook-url=https://hawser.${NAMESPACE}.svc ${flags}`),
      printed(`rbac ${flags}`),
    ]);
    const withoutCredentials = ({ spec: { endpointConfigs, ...spec }, ...rest }) => ({ ...rest, spec });
    expect(ofKind(objects, /Controller$/).map(withoutCredentials)).toEqual(ofKind(controllers, /./));
    expect(permissions(objects)).toEqual(permissions(rbac));
  });

  it.each([
    [60, 300],
    [600, 1200],
    [1_000_000, 2_000_000],
  ])('at an interval of %i s, alerts on %i s without a hook call', async (intervalSeconds, silence) => {
    const objects = await render({ intervalSeconds, prometheusRule: { enabled: true } });
    const { rules } = ofKind(objects, /PrometheusRule/)[0].spec.groups[0];
    expect(rules.find(({ alert }) => alert === 'HawserNoHookCalls').expr).toContain(`< ${silence})`);
  });

  it('turns values into flags that `serve` has', async () => {
    const args = argsOf(
      await render({
        intervalSeconds: 1_000_000,
        defaultDriftPolicy: 'report',
        clusterDomain: 'cluster.local',
        caBundleConfigMap: 'roots',
        providers: all({
          instaclustr: { 'instaclustr-namespaces': ['a', 'b'], 'instaclustr-rate': 0.5, kubevirt: false },
          armada: { 'armada-release-prefix': true },
        }),
      }),
    );
    const flags = [
      'interval=1000000s',
      'instaclustr-namespaces=a,b',
      'instaclustr-rate=0.5',
      'armada-release-prefix',
    ];
    expect(args).toEqual(expect.arrayContaining(flags.map((flag) => `--${flag}`)));
    expect(args).not.toContain('--kubevirt');
    const known = serve.settings.map(({ name }) => `--${name}`);
    expect(args.filter((arg) => !known.includes(arg.split('=')[0]))).toEqual(['serve']);
  });

  it.each([
    [{ finalizers: false }],
    [{ finalizersAtAdmission: false }],
    [{ install: false }],
    [{ selector: { matchLabels: { a: 'b' } } }],
    [{ shards: { x: { matchLabels: { a: 'b' } } } }],
  ])('sets no finalizer at admission with controllers: %j', async (controllers) => {
    const policies = async (values) => ofKind(await render(values, ADMISSION), /Admission/).length;
    expect([(await policies({})) > 0, await policies({ controllers })]).toEqual([true, 0]);
  });

  const bundled = { metacontroller: { bundled: true } };
  const podsOf = (objects) => ofKind(objects, /Deployment/).map(({ spec }) => spec.template);

  it('brings Metacontroller and its CRDs only when asked', async () => {
    const names = async (values) =>
      ofKind(await render(values, '--include-crds'), /Deployment|CustomResource/).map(
        ({ metadata }) => metadata.name,
      );
    expect(await names({})).toEqual(['hawser']);
    expect(await names(bundled)).toEqual([
      'compositecontrollers.metacontroller.k8s.io',
      'controllerrevisions.metacontroller.k8s.io',
      'decoratorcontrollers.metacontroller.k8s.io',
      'hawser',
      'hawser-metacontroller',
    ]);
  });

  it("gives it the arguments and rights of the values for Metacontroller's own chart", async () => {
    const [{ commandArgs, clusterRole }] = readManifests(join(CHART, '../metacontroller-values.yaml'));
    const rules = (objects) =>
      ofKind(objects, /Role$/).flatMap((role) =>
        role.metadata.name === 'hawser-metacontroller' ? role.rules : [],
      );
    const [own, objects] = await Promise.all([render({}), render(bundled)]);
    expect(podsOf(objects)[1].spec.containers[0].args.slice(0, -2)).toEqual(commandArgs);
    expect(new Set(rules(objects))).toEqual(new Set([...clusterRole.rules, ...rules(own)]));
  });

  it('runs one for each shard, with an election of its own, and lets each past the NetworkPolicy', async () => {
    const shards = { a: { matchLabels: { shard: 'a' } }, b: { matchLabels: { shard: 'b' } } };
    const objects = await render({ ...bundled, controllers: { shards }, networkPolicy: { enabled: true } });
    const [, ...pods] = podsOf(objects);
    expect(pods.map(({ spec }) => spec.containers[0].args.slice(-2))).toEqual(
      ['a', 'b'].map((shard) => [
        `--leader-election-id=hawser-metacontroller-${shard}`,
        `--target-label-selector=app.kubernetes.io/part-of=hawser,hawser.dev/shard=${shard}`,
      ]),
    );
    const [{ namespaceSelector, podSelector }] = ofKind(objects, /NetworkPolicy/)[0].spec.ingress[0].from;
    expect(Object.values(namespaceSelector.matchLabels)).toEqual([NAMESPACE]);
    for (const { metadata } of pods) expect(metadata.labels).toMatchObject(podSelector.matchLabels);
  });

  it('leaves the ids to OpenShift, except those that were chosen', async () => {
    const objects = await render(
      { ...bundled, podSecurityContext: { fsGroup: 5 } },
      '--api-versions=security.openshift.io/v1',
    );
    const expected = { runAsNonRoot: true, fsGroup: 5, seccompProfile: { type: 'RuntimeDefault' } };
    expect(podsOf(objects).map(({ spec }) => spec.securityContext)).toEqual([expected, expected]);
  });

  it('has a ServiceMonitor for the metrics port, and the alerts', async () => {
    const on = { enabled: true, labels: { release: 'prometheus' } };
    const objects = await render({ serviceMonitor: on, prometheusRule: on });
    const [[service], [monitor], [rule]] = [/^Service$/, /Monitor/, /PrometheusRule/].map((kind) =>
      ofKind(objects, kind),
    );
    expect(service.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
    expect(service.spec.ports).toContainEqual({
      name: monitor.spec.endpoints[0].port,
      port: 8081,
      targetPort: 'probes',
    });
    expect(rule).toMatchObject({ metadata: { labels: on.labels }, spec: { groups: [{ name: 'hawser' }] } });
  });

  it.each([
    [{ repository: 'localhost:5000/a_b/hawser', tag: 'v1.0-rc_1' }, 'localhost:5000/a_b/hawser:v1.0-rc_1'],
    [{ repository: '[::1]:5000/hawser', tag: `1@${DIGEST}` }, `[::1]:5000/hawser:1@${DIGEST}`],
    [{ repository: 'hawser:1', digest: DIGEST }, `hawser:1@${DIGEST}`],
  ])('takes the image %j', async (image, expected) => {
    expect(podsOf(await render({ image }))[0].spec.containers[0].image).toBe(expected);
  });

  it("passes on a Pod's fields as they are given", async () => {
    const container = {
      env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 'a', key: 'a' } } }, { name: 'B' }],
      envFrom: [{ prefix: 'C', configMapRef: { name: 'c' } }],
      resources: {
        requests: { cpu: 0.5, memory: 0, 'ephemeral-storage': '1.5G' },
        limits: { cpu: '2', memory: 1e9, 'hugepages-2Mi': '4Mi', 'example.com/device': 1 },
      },
    };
    const pod = {
      imagePullSecrets: [{ name: 'login' }],
      tolerations: [{ key: 'a', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 5 }],
      affinity: { podAntiAffinity: {} },
    };
    const [{ spec }] = podsOf(await render({ ...container, ...pod }));
    expect(spec).toMatchObject({ ...pod, containers: [container] });
  });

  it.each([
    [{ defaultDeletionPolicy: 'retian' }, 'defaultDeletionPolicy'],
    [{ provider: {} }, "'provider' not allowed"],
    [{ providers: { armada: { settings: { 'chart-root': ['/x'] } } } }, "'chart-root' not allowed"],
    [{ providers: { rabbitmq: { enabled: false } } }, 'Enable at least one provider'],
    [{ controllers: { selector: { a: 'b' } } }, "'a' not allowed"],
    [{ controllers: { shards: { x: { a: 'b' } } } }, "'a' not allowed"],
    [
      { controllers: { selector: { matchLabels: { a: 'b' } }, shards: { x: { matchLabels: { a: 'b' } } } } },
      'not both',
    ],
    [{ hooks: { url: 'http://hawser' } }, '/hooks/url'],
    [{ hooks: { tlsSecret: 'Own Secret' } }, '/hooks/tlsSecret'],
    [{ image: { digest: 'latest' } }, '/image/digest'],
    [{ image: { repository: '' } }, '/image/repository'],
    [{ image: { repository: 'example.com/hawser:0.1.0' } }, '/image/repository'],
    [{ image: { repository: 'https://example.com/hawser' } }, '/image/repository'],
    [{ image: { repository: 'example.com/Acme/hawser' } }, '/image/repository'],
    [{ image: { tag: 'hawser:0.1.0' } }, '/image/tag'],
    [{ imagePullSecrets: ['login'] }, '/imagePullSecrets/0'],
    [{ resources: { limits: { memory: '1GB' } } }, '/resources/limits/memory'],
    [{ resources: { limits: { memory: '512m' } } }, '/resources/limits/memory'],
    [{ resources: { limits: { memory: 512 } } }, '/resources/limits/memory'],
    [{ resources: { requests: { mem: '512Mi' } } }, "'mem' not allowed"],
    [{ podSecurityContext: { runAsuser: 5 } }, "'runAsuser' not allowed"],
    [{ env: [{ name: 'A', vaule: 'b' }] }, "'vaule' not allowed"],
    [{ env: [{ name: 'A', value: 1 }] }, '/env/0/value'],
    [{ envFrom: [{ secretref: { name: 'a' } }] }, "'secretref' not allowed"],
    [{ tolerations: [{ efect: 'NoSchedule' }] }, "'efect' not allowed"],
    [{ affinity: { nodeaffinity: {} } }, "'nodeaffinity' not allowed"],
    [{ extraVolumeMounts: [{ name: 'a', mountPath: '/a', readonly: true }] }, "'readonly' not allowed"],
    [{ serviceMonitor: { labels: { release: 1 } } }, '/serviceMonitor/labels/release'],
    [{ controllers: { selector: { matchLabels: { canary: true } } } }, '/matchLabels/canary'],
    [{ controllers: { selector: { matchExpressions: [{ key: 'a', operator: 'in' }] } } }, '/0/operator'],
    [{ providers: { armada: { settings: { 'armada-max-runs': 'many' } } } }, '/armada-max-runs'],
    [{ providers: { instaclustr: { settings: { 'instaclustr-rate': '5/s' } } } }, '/instaclustr-rate'],
    [{ podLabels: { team: 7 } }, '/podLabels/team'],
    [{ resources: { limit: {} } }, "'limit' not allowed"],
    [{ metacontroller: { bundled: 'yes' } }, '/metacontroller/bundled'],
    [{ metacontroller: { bundle: true } }, "'bundle' not allowed"],
    [{ metacontroller: { replicas: -1 } }, '/metacontroller/replicas'],
    [{ metacontroller: { bundled: true, namespace: 'other' } }, 'metacontroller.namespace names'],
  ])('refuses %j', async (values, message) => {
    await expect(template(values)).rejects.toThrow(message);
  });
});
