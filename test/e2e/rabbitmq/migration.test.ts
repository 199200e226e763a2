import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { stringifyJson } from '../../../src/data/json.ts';
import {
  conditionOf,
  decoded,
  edited,
  manifest,
  named,
  provisionedCluster,
  secret,
} from '../../providers/rabbitmq/manifests.ts';
import { BY_HAND, examples } from '../../providers/rabbitmq/setup.ts';
import { BROKER_NEEDS, startBroker } from '../../support/broker.ts';
import { parseManifests, readManifests, startCluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { CLI, NAMESPACE } from '../../support/install.ts';
import { installFromChart, MUTATING_ADMISSION } from '../../support/install-chart.ts';
import { lacks, upstream } from '../../support/needs.ts';
import { freePort, run, startProcess, temporaryFolder } from '../../support/process.ts';
import { answersOk, restartable } from '../../support/service.ts';
import { STACK_NEEDS } from '../../support/stack.ts';
import { inNamespace, provision, startRecorder, using, watching } from './support.ts';

const ONLY = ['--providers', 'rabbitmq'];
const CONTROLLER_KINDS =
  'compositecontrollers,decoratorcontrollers,mutatingadmissionpolicies,mutatingadmissionpolicybindings';
const UNOWNED = '{"metadata":{"ownerReferences":null,"finalizers":null,"resourceVersion":null,"uid":null}}';
const LABELS = { 'rabbitmq.com/topology-operator': 'true' };
const uriSecret = { name: 'legacy-orders' };

const ONE_SHOT = named('Shovel', 'once', {
  vhost: 'shop',
  uriSecret,
  srcQueue: 'backlog',
  destQueue: 'transient',
  srcDeleteAfter: 'queue-length',
});

/** The examples as a user of the operator has them, and what they leave out. */
const MANIFESTS = [
  ...examples()
    .filter(({ apiVersion }) => !apiVersion.startsWith('hawser.dev'))
    .map((object) =>
      object.kind === 'Queue' ? edited(object, { durable: true, deleteIfEmpty: false }) : object,
    ),
  named('Queue', 'transient', { vhost: 'shop' }),
  secret('chosen', { username: 'chosen', password: 'chosen-password' }),
  secret('locked', { username: 'locked', passwordHash: '' }),
  ...['chosen', 'locked'].map((name) => manifest('User', name, { importCredentialsSecret: { name } })),
  ONE_SHOT,
].map((object) =>
  object.kind === 'Secret'
    ? { ...object, metadata: { ...object.metadata, labels: LABELS } }
    : edited(object, { rabbitmqClusterReference: { name: 'main' } }),
);
const TOPOLOGY = MANIFESTS.filter(({ kind }) => kind !== 'Secret');

/** No kubelet runs it: the operator itself is a local process. */
const OPERATORS_DEPLOYMENT = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'messaging-topology-operator' },
  spec: {
    selector: { matchLabels: LABELS },
    template: {
      metadata: { labels: LABELS },
      spec: { containers: [{ name: 'manager', image: 'rabbitmqoperator/messaging-topology-operator' }] },
    },
  },
};

const deadWebhook = (url) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingWebhookConfiguration',
  metadata: { name: 'validating-webhook-configuration' },
  webhooks: [
    {
      name: 'vqueue.kb.io',
      clientConfig: { url },
      rules: [
        { apiGroups: ['rabbitmq.com'], apiVersions: ['*'], resources: ['queues'], operations: ['UPDATE'] },
      ],
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    },
  ],
});

describe.skipIf(lacks(...STACK_NEEDS, ...BROKER_NEEDS, 'kube-controller-manager'))('moving RabbitMQ', () => {
  let cluster, broker, recorder, hawser, expectReady, expectGone, read, expectOnBroker, logsIn;
  const cli = (args, kubeconfig = cluster.kubeconfig, input = '') =>
    run(process.execPath, [CLI, ...args], { input, env: { KUBECONFIG: kubeconfig } });
  const operatorsCrds = () => {
    const folder = upstream('rabbitmq/crds');
    return readManifests(...readdirSync(folder).map((file) => join(folder, file)));
  };
  async function install() {
    await hawser?.stop();
    hawser = await installFromChart(cluster, {
      providers: 'rabbitmq',
      args: [],
      env: {},
      interval: '2s',
      replicas: 1,
    });
  }

  beforeAll(async () => {
    [cluster, broker] = await Promise.all([
      startCluster({ apiServerArgs: MUTATING_ADMISSION }),
      startBroker({ links: true }),
    ]);
    recorder = await startRecorder(broker);
    await cluster.apply(operatorsCrds());
    await Promise.all([
      cluster.startMetacontroller(),
      cluster.startControllerManager(),
      cluster.createNamespace(NAMESPACE),
    ]);
    ({ expectReady, expectGone } = watching(cluster));
    ({ read, expectOnBroker, logsIn } = using(broker));
  });
  afterAll(() => Promise.all([hawser?.stop(), cluster?.stop(), broker?.stop(), recorder?.close()]));

  describe.skipIf(lacks('topology-operator'))('from the real topology operator, and back', () => {
    let operator, before;
    const later = named('Queue', 'later', {
      vhost: 'shop',
      rabbitmqClusterReference: { connectionSecret: { name: 'unlabelled' } },
    });

    async function everything() {
      const kinds = new Map(MANIFESTS.map(({ kind, apiVersion }) => [kind, apiVersion]));
      return (
        await Promise.all([...kinds].map(([kind, apiVersion]) => cluster.list(apiVersion, kind, 'default')))
      ).flat();
    }
    const versions = async () => (await everything()).map(({ metadata }) => metadata.resourceVersion);
    const controllers = async () =>
      (await cluster.kubectl(['get', '--output=name', CONTROLLER_KINDS])).split('\n').filter(Boolean);
    /** All that a takeover must leave as it is. For a Secret, that is everything. */
    const kept = (objects) =>
      objects.map((object) => {
        const { uid, generation, ownerReferences } = object.metadata;
        return object.kind === 'Secret' ? object : { uid, generation, ownerReferences, spec: object.spec };
      });
    const readyForOperator = () =>
      eventually(
        async () => {
          const unready = (await everything()).filter(
            (one) =>
              one.kind !== 'Secret' &&
              (conditionOf(one, 'Ready')?.status !== 'True' ||
                one.status.observedGeneration !== one.metadata.generation),
          );
          expect(unready.map(({ kind, metadata, status }) => [kind, metadata.name, status])).toEqual([]);
        },
        { every: 1000 },
      );

    beforeAll(async () => {
      const probes = `127.0.0.1:${await freePort()}`;
      const env = { KUBECONFIG: cluster.kubeconfig, OPERATOR_NAMESPACE: 'default', ENABLE_WEBHOOKS: 'false' };
      const launch = () =>
        startProcess('topology-operator', [`--health-probe-bind-address=${probes}`], { env });
      operator = await restartable('topology-operator', launch, () =>
        answersOk(`http://${probes}/readyz`),
      ).start();
    });
    afterAll(() => operator?.dispose());

    it('starts from a topology of every kind that the operator built', async () => {
      const annotations = { 'rabbitmq.com/operator-connection-uri': recorder.url };
      await provision(cluster, provisionedCluster('main', 'default', { annotations }));
      // Under the operator, a shovel that came first would declare these queues its own way.
      await cluster.apply(MANIFESTS.filter(({ kind }) => kind !== 'Shovel'));
      await readyForOperator();
      await cluster.apply(MANIFESTS.filter(({ kind }) => kind === 'Shovel'));
      await readyForOperator();
      await eventually(async () => expect(await read('parameters/shovel/shop/once')).toBeUndefined());
      expect(await read('queues/shop/transient')).toMatchObject({ durable: false });
    });

    it('is planned beside the operator with read-only rights, and examined', async () => {
      await cluster.apply((await cli(['manifests', 'rbac', '--read-only', ...ONLY])).stdout);
      const planned = await cli(
        ['plan', '-o', 'json', ...ONLY],
        await cluster.kubeconfigFor(NAMESPACE, 'hawser-read-only'),
      );
      const { objects } = JSON.parse(planned.stdout);
      expect(objects.filter(({ action }) => action !== 'none')).toMatchObject([
        { kind: 'SuperStream', action: 'update', steps: Array(5).fill(expect.stringMatching(/^take over/)) },
      ]);
      expect(objects).toHaveLength(TOPOLOGY.length + 5);
      await cluster.apply(OPERATORS_DEPLOYMENT);
      const examined = await cli(['doctor', '-o', 'json', ...ONLY]);
      const problems = JSON.parse(examined.stdout).findings.filter(({ severity }) => severity === 'problem');
      expect([examined.code, ...problems.map(({ code }) => code)]).toEqual([
        1,
        'OldOperatorRunning',
        'ForeignCrd',
        'MissingCrd',
      ]);
      await cluster.kubectl(/kubectl (.*--replicas=0)/.exec(problems[0].remedy)[1].split(' '));
    });

    it('is taken over with no broker write, and with Secrets, specs and owners as they were', async () => {
      await operator.stop();
      before = await everything();
      const writes = recorder.writes().length;
      await install();
      await expectReady(before.filter(({ kind }) => kind !== 'Secret'));
      await recorder.checks('users/chosen', 3);

      const after = await everything();
      expect(recorder.writes().slice(writes)).toEqual([]);
      expect(kept(after)).toEqual(kept(before));
      expect(
        after
          .flatMap(({ metadata }) => metadata.finalizers ?? [])
          .filter((name) => !name.startsWith('metacontroller.io/')),
      ).toEqual([]);
      expect(await cli(['plan', ...ONLY])).toMatchObject({ code: 0 });
      expect(await cli(['doctor', ...ONLY])).toMatchObject({ code: 0 });
    });

    it('is planned from what kubectl exports, and with an edit that the API server would refuse', async () => {
      // kubectl remembers the categories of the operator's CRDs.
      await cluster.kubectl(['api-resources']);
      const exported = await cluster.kubectl(['get', 'hawser', '--output=yaml']);
      const planOf = (input) => cli(['plan', '-f', '-', ...ONLY], cluster.kubeconfig, input);
      expect(await planOf(exported)).toMatchObject({
        code: 0,
        stdout: `Plan: ${TOPOLOGY.length + 5} in sync.\n`,
      });

      const moved = edited(
        MANIFESTS.find(({ kind }) => kind === 'Queue'),
        { vhost: '/' },
      );
      const refusal = 'vhost cannot be changed';
      expect(await planOf(stringifyJson(moved))).toMatchObject({
        code: 2,
        stdout: expect.stringContaining(refusal),
      });
      await expect(cluster.apply(moved)).rejects.toThrow(refusal);
    });

    it('is restored from a backup after its objects are lost, with no broker write and the same passwords', async () => {
      const backup = await cluster.kubectl(['get', 'hawser,secrets', '--output=yaml']);
      const writes = recorder.writes().length;
      await hawser.replicas[0].stop();
      const lost = (await everything()).filter(
        ({ kind, metadata }) => kind !== 'Secret' || metadata.ownerReferences,
      );
      for (const object of lost) await cluster.delete(object);
      for (const object of lost.filter(({ kind }) => kind !== 'Secret'))
        await cluster.patch(object, { metadata: { finalizers: null } });
      await expectGone(lost);

      const strip = ['patch', '--local', '--filename=-', '--output=json', '--type=merge', '--patch', UNOWNED];
      await cluster.kubectl(['apply', '--server-side', '--filename=-'], await cluster.kubectl(strip, backup));
      expect((await cli(['plan', ...ONLY])).stdout).not.toMatch(/^\S .*: (create|delete|unknown)$/m);
      await hawser.replicas[0].start();
      // Metacontroller has been backing off from the stopped service.
      await cluster.kubectl(['annotate', 'hawser', '--all', 'hawser.dev/reconcile-requested-at=restored']);
      await expectReady(lost.filter(({ kind }) => kind !== 'Secret'));
      await eventually(async () => expect(await cli(['plan', ...ONLY])).toMatchObject({ code: 0 }));
      const passwords = (objects) => objects.filter(({ kind }) => kind === 'Secret').map(({ data }) => data);
      expect([recorder.writes().slice(writes), passwords(await everything())]).toEqual([
        [],
        passwords(before),
      ]);
    });

    it("is not handed back at all while the stopped operator's webhook would refuse it", async () => {
      await cluster.apply([
        secret('unlabelled', { uri: recorder.url, username: 'guest', password: 'guest' }),
        later,
      ]);
      await expectReady(later);
      const webhook = await cluster.apply(deadWebhook(`https://127.0.0.1:${await freePort()}`));
      await eventually(() => expect(cluster.patch(later, {})).rejects.toThrow('failed calling webhook'));
      expect(await cli(['doctor', ...ONLY])).toMatchObject({
        code: 1,
        stdout: expect.stringContaining('OldWebhooks'),
      });

      const [objects, served] = [await versions(), await controllers()];
      expect(served).toContain('mutatingadmissionpolicy.admissionregistration.k8s.io/hawser-rabbitmq-queues');
      const refused = await cli(['hand-back', 'rabbitmq']);
      expect(refused).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/webhook[^]+Nothing was changed/),
      });
      await cluster.delete(webhook);
      await eventually(() => cluster.patch(later, {}));
      expect(await cli(['hand-back', 'rabbitmq', '--dry-run'])).toMatchObject({ code: 0 });
      expect([await versions(), await controllers()]).toEqual([objects, served]);
    });

    it('is handed back, with what was made meanwhile, and the operator works again', async () => {
      const handed = await cli(['hand-back', 'rabbitmq']);
      expect(handed).toMatchObject({ code: 0 });
      expect(handed.stdout + handed.stderr).toMatch(/Queue default\/later: set spec.durable: true/);
      expect(handed.stdout + handed.stderr).toMatch(
        /Shovel default\/once: the operator will run this one-shot/,
      );
      expect(await controllers()).toEqual([]);
      const once = await versions();
      expect(await cli(['hand-back', 'rabbitmq'])).toMatchObject({ code: 0 });
      expect(await versions()).toEqual(once);

      await hawser.helm(['uninstall', 'hawser']);
      await hawser.stop();
      await cluster.apply(operatorsCrds());
      expect(
        await cluster.kubectl(['get', 'crd', '--selector=app.kubernetes.io/part-of=hawser']),
      ).not.toContain('rabbitmq.com');
      await broker.api('DELETE', 'policies/shop/orders');
      await operator.start();
      await expectOnBroker('policies/shop/orders', { pattern: '^orders$' });
      await readyForOperator();
      await cluster.delete(later);
      await expectGone(later);
      expect(await read('queues/shop/later')).toBeUndefined();
      expect(
        await logsIn(decoded(before.find(({ metadata }) => metadata.name === 'checkout-user-credentials'))),
      ).toBe(true);
    });

    it('is taken over again, and every object can be deleted, even one whose deletion came first', async () => {
      await operator.stop();
      const orphan = TOPOLOGY.find(({ kind }) => kind === 'OperatorPolicy');
      await cluster.delete(orphan);
      await install();
      await expectGone(orphan);
      expect(await read('operator-policies')).toEqual([]);
      await expectReady(TOPOLOGY.filter((object) => object !== orphan));

      for (const object of TOPOLOGY) await cluster.delete(object);
      await expectGone(before.filter(({ kind, metadata }) => kind !== 'Secret' || metadata.ownerReferences));
      expect(await read('definitions')).toMatchObject({
        vhosts: [{ name: '/' }],
        users: [{ name: 'guest' }],
        parameters: [],
      });
    });
  });

  it('from a broker made by hand: the plan of its import is empty, and applying it writes nothing', async () => {
    for (const call of BY_HAND) expect((await broker.api(...call)).status, call[1]).toBeLessThan(300);
    const folder = temporaryFolder('import');
    const file = (name, text) => (writeFileSync(join(folder, name), text), join(folder, name));
    const common = [
      'import',
      'rabbitmq',
      '--connection-secret=rabbitmq',
      '--include-secrets',
      '--namespace=imported',
    ];
    const live = await cli([
      ...common,
      `--url=${recorder.url}`,
      '--username=guest',
      `--password-file=${file('password', 'guest\n')}`,
    ]);
    expect(live).toMatchObject({ code: 0, stdout: expect.stringContaining('9007199254740993') });
    const objects = parseManifests(live.stdout);
    expect(new Set(objects.map(({ kind }) => kind)).size).toBe(13);

    const exported = await cli([
      ...common,
      '-f',
      file('definitions.json', stringifyJson(await read('definitions'))),
    ]);
    const isComparable = ({ kind, metadata }) => kind !== 'Vhost' && metadata.name !== 'rabbitmq';
    expect(parseManifests(exported.stdout).filter(isComparable)).toEqual(objects.filter(isComparable));
    const ofOneVhost = await cli([
      ...common,
      '--vhost=shop',
      '-f',
      file('shop.json', stringifyJson(await read('definitions/shop'))),
    ]);
    const isShopQueue = ({ kind, spec }) => kind === 'Queue' && spec.vhost === 'shop';
    expect(parseManifests(ofOneVhost.stdout).filter(isShopQueue)).toEqual(objects.filter(isShopQueue));

    const writes = recorder.writes().length;
    await eventually(async () =>
      expect(await cli(['plan', ...ONLY, '-f', file('import.yaml', live.stdout)])).toMatchObject({ code: 0 }),
    );
    if (!hawser) await install();
    await cluster.apply(objects.map(inNamespace(await cluster.createNamespace('imported'))));
    const topology = objects.filter(({ kind }) => kind !== 'Secret');
    await expectReady(topology);
    for (const object of topology) await cluster.delete(object);
    await expectGone(topology);
    expect(recorder.writes().slice(writes)).toEqual([]);

    // The manual's way to end the trial.
    const trial = objects.filter(({ metadata }) => metadata.name.startsWith('certificate-only'));
    const user = trial.find(({ kind }) => kind === 'User');
    await cluster.apply(trial);
    await expectReady(user);
    const trialFile = file('trial.yaml', trial.map(stringifyJson).join('\n'));
    await cluster.kubectl(['annotate', '-f', trialFile, 'hawser.dev/deletion-policy-']);
    await cluster.delete(user);
    await expectGone(user);
    expect(await read('users/certificate-only')).toBeUndefined();
  });
});
