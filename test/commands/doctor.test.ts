import { describe, expect, it } from 'vitest';
import { examine } from '../../src/commands/doctor/doctor.ts';
import { controllerResource } from '../../src/engine/controller.ts';
import { PROVIDERS } from '../../src/providers/index.ts';
import { CRDS } from '../../src/sdk/kube/objects.ts';
import { readSettings } from '../../src/sdk/settings.ts';
import { annotated, named } from '../providers/rabbitmq/manifests.ts';
import { hawser } from '../support/cli.ts';
import { onPorts } from './on-ports.ts';
import { ARMADA, INSTACLUSTR, RABBITMQ, REDPANDA } from './sites.ts';
import { ADMISSION, install, METACONTROLLER_CRD, objectOf, refuse, workload } from './support.ts';

const SETTINGS = readSettings(PROVIDERS.flatMap(({ settings }) => settings));
const OPERATOR = 'rabbitmqoperator/messaging-topology-operator:1.20.0';
const QUEUES_CRD = objectOf(CRDS, 'queues.rabbitmq.com');

const adding = (manifest) => (bed) => bed.cluster.apply(manifest);
const removing = (ref) => (bed) => bed.cluster.delete(ref);
const patching = (ref, changes) => (bed) => bed.cluster.patch(ref, changes);
const metacontroller = (tag, ...args) =>
  adding(workload('metacontroller', `metacontroller${tag}`, { kind: 'StatefulSet', args }));
const webhook = (kind, apiGroups, resources) =>
  adding(
    objectOf({ apiVersion: ADMISSION, kind }, 'hooks', { webhooks: [{ rules: [{ apiGroups, resources }] }] }),
  );
const guarded = (finalizer) => named('Queue', 'q', {}, { finalizers: [finalizer] });
const leaving = (manifest) => (bed) => bed.cluster.delete(bed.cluster.apply(manifest));
function charted(name, status, replicas = 2) {
  const manifest = workload(name, 'renamed', { replicas });
  const labels = { 'app.kubernetes.io/part-of': 'hawser' };
  return adding({ ...manifest, metadata: { name, labels }, status: { observedGeneration: 1, ...status } });
}
const OLD_QUEUE = guarded('deletion.finalizers.queues.rabbitmq.com');

async function findingsAfter(change, site = RABBITMQ, providers = [site.provider]) {
  const { bed } = await Promise.resolve(site.start());
  install(bed);
  change(bed);
  const version = bed.cluster.version;
  const findings = await examine(providers, SETTINGS, bed.runtime.io);
  expect(bed.cluster.version).toBe(version);
  return findings;
}

it.each([
  ['a sound installation', () => {}],
  ['a Hawser with one replica of two', charted('hawser', { replicas: 2, availableReplicas: 1 })],
  [
    "someone else's Deployment that is down",
    adding({ ...workload('web', 'web:1'), status: { observedGeneration: 1 } }),
  ],
  ['an operator that is scaled to zero', adding(workload('operator', OPERATOR, { replicas: 0 }))],
  [
    "the cluster operator's webhook",
    webhook('ValidatingWebhookConfiguration', ['rabbitmq.com'], ['rabbitmqclusters']),
  ],
  ['a later Metacontroller', metacontroller(':v5.0.1-distroless', '--client-go-qps', '50')],
  ['a Metacontroller by its digest', metacontroller('@sha256:0123', '--client-go-qps=50')],
  ['a retained object that is being deleted', leaving(annotated(OLD_QUEUE, 'deletion-policy', 'retain'))],
  [
    'an object under its controller',
    adding(guarded('metacontroller.io/decoratorcontroller-hawser-rabbitmq-queues')),
  ],
])('finds nothing in %s', async (_, change) => {
  expect(await findingsAfter(change)).toEqual([]);
});

it.each([
  [
    'OldOperatorRunning',
    adding(workload('operator', OPERATOR)),
    'Deployment default/operator',
    'kubectl scale deployment operator -n default --replicas=0',
  ],
  [
    'OldOperatorRunning',
    adding({ ...workload('operator', OPERATOR, { replicas: 0 }), status: { replicas: 1 } }),
    'is running',
    'Do not uninstall',
  ],
  [
    'OldWebhooks',
    webhook('MutatingWebhookConfiguration', ['rabbitmq.com'], ['queues']),
    'blocks every edit',
    'kubectl delete mutatingwebhookconfiguration hooks',
  ],
  [
    'ForeignCrd',
    patching(QUEUES_CRD, { metadata: { labels: null } }),
    'queues.rabbitmq.com',
    'Never delete a CRD',
  ],
  [
    'OutdatedCrd',
    patching(QUEUES_CRD, { spec: { versions: [{ schema: {} }] } }),
    'queues.rabbitmq.com',
    'hawser manifests crds',
  ],
  ['MissingCrd', removing(QUEUES_CRD), 'queues.rabbitmq.com', 'hawser manifests crds'],
  [
    'MissingController',
    removing(objectOf(controllerResource('DecoratorController'), 'hawser-rabbitmq-queues')),
    'hawser-rabbitmq-queues',
    'providers.rabbitmq',
  ],
  [
    'MetacontrollerTooOld',
    patching(METACONTROLLER_CRD, { spec: { properties: null } }),
    'CRDs',
    'apply them with kubectl',
  ],
  [
    'MetacontrollerTooOld',
    metacontroller(':v4.9.3', '--client-go-qps=50'),
    'runs Metacontroller 4.9',
    '4.17.2 or later',
  ],
  [
    'MetacontrollerTooOld',
    metacontroller(':v4.17.0', '--client-go-qps=50'),
    'runs Metacontroller 4.17.0',
    '4.17.2 or later',
  ],
  [
    'MetacontrollerTwice',
    (bed) => {
      metacontroller(':v4.17.2', '--client-go-qps=50')(bed);
      const bundled = workload('hawser-metacontroller', 'metacontroller:v4.17.2');
      bundled.spec.template.spec.containers[0].args = ['--client-go-qps=50', '--target-label-selector=a=b'];
      adding(bundled)(bed);
    },
    'Deployment default/hawser-metacontroller',
    'metacontroller.bundled off',
  ],
  [
    'NotRunning',
    charted('hawser', { replicas: 2 }),
    'Deployment default/hawser has no',
    'kubectl describe pods -n default',
  ],
  [
    'NotRunning',
    charted('hawser-metacontroller', {}, 0),
    'Deployment default/hawser-metacontroller',
    'Scale it up',
  ],
  ['MetacontrollerSlow', metacontroller(':v4.17.2'), '5 API requests a second', '--client-go-qps=2000'],
  [
    'MetacontrollerApplyStrategy',
    metacontroller(':v4.17.2', '--client-go-qps=50', '--apply-strategy=server-side-apply'),
    'server-side',
    'Remove',
  ],
  ['Terminating', leaving(OLD_QUEUE), 'Queue default/q', 'deletion-policy=retain'],
  [
    'OrphanedFinalizer',
    adding(guarded('metacontroller.io/decoratorcontroller-hawser-rabbitmq-queues-east')),
    'Queue default/q',
    'hand-back',
  ],
  ['NotChecked', (bed) => refuse(bed, /webhookconfigurations/), '403', 'the right to read it'],
])('finds %s, and says what to do', async (code, change, message, remedy) => {
  expect(await findingsAfter(change)).toEqual([
    {
      severity: 'problem',
      code,
      message: expect.stringContaining(message),
      remedy: expect.stringContaining(remedy),
    },
  ]);
});

it.each([
  ['Instaclustr', INSTACLUSTR, 'icoperator/instaclustr-operator:0.2.6'],
  ['Armada', ARMADA, 'keleustes/armada-operator:v0.1'],
])('knows the %s operator by its image', async (name, site, image) => {
  expect(await findingsAfter(adding(workload('operator', image)), site)).toMatchObject([
    { code: 'OldOperatorRunning', message: expect.stringContaining(`The ${name} operator is running`) },
  ]);
});

describe('with controllers that nothing may be running', () => {
  const QUEUES = objectOf(controllerResource('DecoratorController'), 'hawser-rabbitmq-queues');
  const OURS = 'metacontroller.io/decoratorcontroller-hawser-rabbitmq-queues';
  const ready = (queue) => ({ ...queue, status: { conditions: [{ type: 'Ready', status: 'True' }] } });
  const selecting = (labelSelector) => patching(QUEUES, { spec: { resources: [{ labelSelector }] } });
  const expression = (operator, values) =>
    selecting({ matchExpressions: [{ key: 'team', operator, values }] });
  const INHERITED = ready({ ...OLD_QUEUE, metadata: { ...OLD_QUEUE.metadata, labels: { team: 'shop' } } });

  async function problemsWith(queue, change = () => {}, age = 120_000) {
    const findings = await findingsAfter((bed) => {
      bed.cluster.delete(workload('metacontroller', '', { kind: 'StatefulSet' }));
      bed.cluster.apply(queue);
      change(bed);
      bed.clock.advance(age);
    });
    return findings.filter(({ severity }) => severity === 'problem');
  }

  it.each([
    ["the operator's Ready and finalizer", INHERITED],
    ['a finalizer from admission, and no status', guarded(OURS)],
    [
      'a Metacontroller that runs and does nothing',
      INHERITED,
      metacontroller(':v4.17.2', '--client-go-qps=50'),
    ],
    ['labels that the selector names', INHERITED, selecting({ matchLabels: { team: 'shop' } })],
    ['a label among those of the selector', INHERITED, expression('In', ['depot', 'shop'])],
    ['a value that the selector does not exclude', INHERITED, expression('NotIn', ['depot', 'till'])],
    ['a label that the selector asks for', INHERITED, expression('Exists')],
  ])('finds an object with %s', async (_, queue, change) => {
    expect(await problemsWith(queue, change)).toMatchObject([
      { code: 'NotServed', message: expect.stringContaining('Queue default/q') },
    ]);
  });

  it.each([
    ['that a Metacontroller outside the cluster serves', ready(guarded(OURS))],
    ['that is new', INHERITED, undefined, 5000],
    ['with other labels than the selector names', INHERITED, selecting({ matchLabels: { team: 'depot' } })],
    ['with a value that the selector excludes', INHERITED, expression('NotIn', ['shop'])],
    ['with a label that the selector excludes', INHERITED, expression('DoesNotExist')],
    ['whose finalizer was turned off', INHERITED, patching(QUEUES, { spec: { hooks: { finalize: null } } })],
  ])('passes an object %s', async (_, queue, change, age) => {
    expect(await problemsWith(queue, change, age)).toEqual([]);
  });
});

it('lists the steps of a takeover in the order in which they are safe', async () => {
  const findings = await findingsAfter((bed) => {
    patching(QUEUES_CRD, { metadata: { labels: null } })(bed);
    webhook('MutatingWebhookConfiguration', ['rabbitmq.com'], ['queues'])(bed);
    adding(workload('operator', OPERATOR))(bed);
  });
  expect(findings.map(({ code }) => code)).toEqual(['OldOperatorRunning', 'OldWebhooks', 'ForeignCrd']);
});

it('finds Metacontroller missing, and with it every controller', async () => {
  expect(await findingsAfter(removing(METACONTROLLER_CRD))).toMatchObject([
    { code: 'MetacontrollerMissing', remedy: expect.stringContaining('4.17.2 or later') },
    { code: 'MissingController' },
  ]);
});

it("misses the controller of a kind whose CRD is another operator's", async () => {
  const name = 'hawser-redpanda-redpandas';
  const change = (bed) => {
    bed.cluster.apply(objectOf(CRDS, 'redpandas.cluster.redpanda.com'));
    bed.cluster.delete(objectOf(controllerResource('DecoratorController'), name));
  };
  expect(await findingsAfter(change, REDPANDA)).toMatchObject([
    { code: 'MissingController', message: expect.stringContaining(name) },
  ]);
});

it("adds each provider's own findings", async () => {
  expect(await findingsAfter(adding(ARMADA.manifests[0]), ARMADA)).toMatchObject([
    { code: 'MissingServiceAccount' },
  ]);
});

it('only notes a provider that is not installed, and a Metacontroller that it cannot see', async () => {
  const findings = await findingsAfter(
    adding(workload('metacontroller', 'renamed', { kind: 'StatefulSet' })),
    RABBITMQ,
    PROVIDERS,
  );
  expect(findings.map(({ severity, code }) => `${severity} ${code}`)).toEqual([
    'note MetacontrollerNotFound',
    ...Array(3).fill('note ProviderAbsent'),
  ]);
});

it('the command exits with 1 for a problem, and with 0 for notes alone', async () => {
  const { bed, env } = await onPorts();
  install(bed);
  expect(await hawser(['doctor'], { env })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^note: [^]+No problems found.\n$/),
  });
  bed.cluster.apply(workload('operator', 'messaging-topology-operator:1'));
  const { code, stdout } = await hawser(['doctor', '--providers=rabbitmq', '-o', 'json'], { env });
  expect([code, JSON.parse(stdout)]).toMatchObject([
    1,
    { version: 1, findings: [{ severity: 'problem', code: 'OldOperatorRunning' }] },
  ]);
});
