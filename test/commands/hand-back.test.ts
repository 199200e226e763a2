import { describe, expect, it } from 'vitest';
import { controllerResource } from '../../src/engine/controller.ts';
import { CRDS } from '../../src/sdk/kube/objects.ts';
import { annotated, named } from '../providers/rabbitmq/manifests.ts';
import { ADDRESS, CONNECTION, setUp } from '../providers/rabbitmq/setup.ts';
import { hawser } from '../support/cli.ts';
import { onPorts } from './on-ports.ts';
import { ADMISSION, handingBack, install, objectOf, refuse } from './support.ts';

const QUEUE = named('Queue', 'q', {}, { finalizers: ['example.com/backup'] });
const EXCHANGE = named('Exchange', 'e');
const DECORATORS = controllerResource('DecoratorController');
const OURS = 'metacontroller.io/decoratorcontroller-hawser-rabbitmq-queues';

async function served(...more) {
  const { bed, broker } = setUp();
  install(bed);
  await bed.apply(QUEUE, EXCHANGE, ...more);
  return { bed, broker, cluster: bed.cluster, run: (dryRun) => handingBack(bed, dryRun) };
}

it("removes Hawser's controllers and admission policies, swaps the finalizers, and leaves all else", async () => {
  const { cluster, broker, run } = await served();
  const admission = ['MutatingAdmissionPolicy', 'MutatingAdmissionPolicyBinding'].map((kind) =>
    objectOf({ apiVersion: ADMISSION, kind }, 'hawser-rabbitmq-queues'),
  );
  const others = ['hawser-rabbitmq-queues-east', 'hawser-armada-armadacharts', 'mine'].map((name) =>
    objectOf(DECORATORS, name),
  );
  for (const manifest of [...admission, ...others]) cluster.apply(manifest);
  const writes = broker.writes.length;

  expect(await run()).toMatchObject({ isRehearsal: false, failures: new Set() });
  expect(cluster.list(DECORATORS).map(({ metadata }) => metadata.name)).toEqual([
    'hawser-armada-armadacharts',
    'mine',
  ]);
  expect(admission.filter((one) => cluster.find(one))).toEqual([]);
  expect(cluster.get(QUEUE)).toMatchObject({
    metadata: { finalizers: ['example.com/backup', 'deletion.finalizers.queues.rabbitmq.com'] },
    spec: { durable: true },
  });
  expect(cluster.get(CONNECTION).metadata.labels).toEqual({ 'rabbitmq.com/topology-operator': 'true' });
  expect(broker.writes).toHaveLength(writes);
});

it("leaves Hawser's label, by which its CRDs are uninstalled, on none that the operator needs", async () => {
  const { cluster, run } = await served();
  await run();
  const labelled = cluster
    .list(CRDS)
    .filter(({ metadata }) => metadata.labels?.['app.kubernetes.io/part-of'] === 'hawser');
  expect(labelled.map(({ metadata }) => metadata.name).sort()).toEqual([
    'federationupstreamsets.hawser.dev',
    'globalparameters.hawser.dev',
    'rabbitmqaudits.hawser.dev',
  ]);
});

it('changes nothing the second time', async () => {
  const { cluster, run } = await served();
  await run();
  const { version } = cluster;
  expect([await run(), cluster.version]).toMatchObject([{ steps: new Set(), failures: new Set() }, version]);
});

it('names in a dry run what it then does, and changes nothing', async () => {
  const { cluster, run } = await served();
  const { version } = cluster;
  const { steps, notes } = await run(true);
  expect(cluster.version).toBe(version);
  expect([...steps]).toContain('Queue default/q: set spec.durable: true');
  // Whichever object comes first labels the Secret that they share.
  const butLabels = (lines) => new Set([...lines].filter((line) => !line.includes(': label ')));
  const made = await run();
  expect([butLabels(made.steps), made.notes]).toEqual([butLabels(steps), notes]);
});

describe('does not begin', () => {
  it.each([
    [
      'an object is being deleted',
      (bed) => bed.cluster.delete(EXCHANGE),
      'Exchange default/e: is being deleted',
    ],
    ['the broker is out of reach', (bed) => delete bed.upstreams[ADDRESS], 'refused the connection'],
    [
      'it may not change an object',
      (bed) => refuse(bed, /^PATCH .*exchanges\//),
      'patch exchanges default/e',
    ],
    ['it may not label a Secret', (bed) => refuse(bed, /^PATCH .*secrets/), 'patch secrets default/rabbitmq'],
    [
      'it may not change a CRD',
      (bed) => refuse(bed, /^PATCH .*customresourcedefinitions/),
      'patch customresourcedefinitions',
    ],
    [
      'it may not delete a controller',
      (bed) => refuse(bed, /^DELETE .*superstreams/),
      'delete compositecontrollers',
    ],
  ])('while %s', async (_, hinder, why) => {
    const { bed, cluster, run } = await served();
    hinder(bed);
    const { version } = cluster;
    const { isRehearsal, failures } = await run();
    expect([isRehearsal, cluster.version, [...failures][0]]).toEqual([
      true,
      version,
      expect.stringContaining(why),
    ]);
  });
});

describe('when a call that was under way puts the finalizer back', () => {
  async function interrupted(times) {
    const { bed, cluster, run } = await served();
    bed.intercept = async (request, deliver) => {
      const reply = await deliver();
      if (!cluster.get(QUEUE).metadata.finalizers.includes(OURS) && times-- > 0)
        cluster.patch(QUEUE, { metadata: { finalizers: [OURS] } });
      return reply;
    };
    return { failures: [...(await run()).failures], finalizers: cluster.get(QUEUE).metadata.finalizers };
  }

  it('it is taken off again', async () => {
    expect(await interrupted(2)).toEqual({
      failures: [],
      finalizers: ['deletion.finalizers.queues.rabbitmq.com'],
    });
  });

  it('for ever, it says so', async () => {
    expect((await interrupted(Infinity)).failures).toEqual([
      expect.stringContaining('Queue default/q: keeps changing'),
    ]);
  });
});

it('warns that the operator will not hold back where Hawser did', async () => {
  const { run } = await served(annotated(named('Exchange', 'watched'), 'drift-policy', 'report'));
  expect([...(await run()).notes]).toContain(
    'Exchange default/watched: the operator does not heed hawser.dev/drift-policy',
  );
});

it('the command says what it would do, what holds it up, and what it did', async () => {
  const { bed, connection, env } = await onPorts();
  const exchange = named('Exchange', 'leaving');
  await bed.apply(connection, named('Queue', 'orders'), exchange);
  bed.cluster.delete(exchange);
  expect(await hawser(['hand-back', 'rabbitmq'], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(
      /Exchange default\/leaving: is being deleted.*\nhawser: Nothing was changed/,
    ),
  });
  await bed.settle();
  const dry = await hawser(['hand-back', 'rabbitmq', '--dry-run'], { env });
  expect(dry).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Note: .* put spec.durable: true .*\nWould make 16 changes.\n$/),
  });
  expect(await hawser(['hand-back', 'rabbitmq'], { env })).toEqual({
    ...dry,
    stdout: dry.stdout.replace('Would make', 'Made'),
  });
});

it('the command offers only the flags that it acts on, and takes the others of serve with a note', async () => {
  const { stdout: help } = await hawser(['hand-back', '--help']);
  expect(help).toMatch(/--rabbitmq-vault-paths.*--armada-v1/s);
  expect(help).not.toMatch(/--armada-max-runs|--default-drift-policy|INSTACLUSTR/);

  const { env } = await onPorts();
  expect(
    await hawser(['hand-back', 'rabbitmq', '--dry-run', '--armada-max-runs', '2'], { env }),
  ).toMatchObject({
    code: 0,
    stderr: 'hawser: --armada-max-runs has no effect on hand-back\n',
  });
});
