import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { CLUSTER_NEEDS, readManifests, ref, startCluster } from '../../support/cluster.ts';
import { NAMESPACE } from '../../support/install.ts';
import { CHART } from '../../support/install-chart.ts';
import { lacks, upstream } from '../../support/needs.ts';
import { output, temporaryFolder } from '../../support/process.ts';

const BUNDLED = '--set=metacontroller.bundled=true';
const BUNDLED_DEPLOYMENT = ref('apps/v1', 'Deployment', 'hawser-metacontroller', NAMESPACE);
const labels = { app: 'metacontroller' };
const OWN = {
  ...ref('apps/v1', 'StatefulSet', 'metacontroller'),
  spec: {
    selector: { matchLabels: labels },
    template: {
      metadata: { labels },
      spec: { containers: [{ name: 'main', image: 'example.com/metacontroller:v4.17.2' }] },
    },
  },
};

// One life of one cluster, so the tests run in order.
describe.skipIf(lacks(...CLUSTER_NEEDS, 'helm', 'upstream'))('a slip in a Helm command', () => {
  let cluster, home, crdFile;

  const helm = (...args) =>
    output('helm', [`--namespace=${NAMESPACE}`, ...args], {
      env: { KUBECONFIG: cluster.kubeconfig, HOME: home },
    });
  // Hawser's own CRDs take most of the time, and play no part.
  const withChart = (verb, name, ...flags) => helm(verb, name, CHART, '--set=crds.install=false', ...flags);
  const install = (...flags) => withChart('install', 'hawser', '--create-namespace', ...flags);
  const upgrade = (...flags) => withChart('upgrade', 'hawser', ...flags);
  const crds = () => Promise.all(readManifests(crdFile).map(async (crd) => (await cluster.get(crd)).spec));
  const refusalOf = (command) => command.then(expect.unreachable, ({ message }) => message);

  beforeAll(async () => {
    cluster = await startCluster();
    home = temporaryFolder('helm');
    crdFile = upstream('metacontroller/metacontroller-crds-v1.yaml');
  });
  afterAll(() => cluster?.stop());

  it('with no Metacontroller, the install names the value that brings one', async () => {
    await expect(install()).rejects.toThrow(/has no Metacontroller.*metacontroller\.bundled=true/);
  });

  describe('beside a Metacontroller that Helm installed', () => {
    let theirs;

    beforeAll(async () => {
      const chart = temporaryFolder('chart');
      writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: own\nversion: 1.0.0\n');
      cpSync(crdFile, join(chart, 'crds/crds.yaml'));
      await helm('install', 'own', chart, '--create-namespace');
      await cluster.apply(OWN);
      theirs = await crds();
    });
    afterAll(() => cluster.delete(OWN));

    it('the bundled one is refused, and the CRDs stay as they are', async () => {
      const refusal = await refusalOf(install(BUNDLED, '--server-side=false'));
      expect(refusal).toContain('A Metacontroller already runs here, as default/metacontroller');
      expect(refusal).not.toContain('replaced');
      expect(await crds()).toEqual(theirs);
    });

    it('without --server-side=false, its controllers lose nothing, and the way back is given', async () => {
      const controller = await cluster.apply({
        apiVersion: 'metacontroller.k8s.io/v1alpha1',
        kind: 'DecoratorController',
        metadata: { name: 'theirs' },
        spec: {
          resources: [{ apiVersion: 'v1', resource: 'pods' }],
          hooks: { sync: { webhook: { url: 'http://hook.example.com' } } },
        },
      });
      const refusal = await refusalOf(install(BUNDLED));
      expect(await cluster.get(controller)).toEqual(controller);
      expect((await crds()).map(({ names }) => names)).toEqual(theirs.map(({ names }) => names));

      const [, restore] = /Helm has replaced .* kubectl (apply .*) FILE/.exec(refusal);
      await cluster.kubectl([...restore.split(' '), crdFile]);
      expect(await crds()).toEqual(theirs);
    });
  });

  describe('beside an operator that Hawser replaces', () => {
    const TOPOLOGY = 'rabbitmqoperator/messaging-topology-operator:1.20.0';
    const scope = (value) => [{ name: 'OPERATOR_SCOPE_NAMESPACE', value }];
    const scoped = (value) => `--set-json=env=${JSON.stringify(scope(value))}`;
    const SELECTOR = '--set=controllers.selector.matchLabels.trial=hawser';
    const SHARDS = '--set=controllers.shards.a.matchLabels.shard=a';
    const RUNS = 'is running as Deployment default/operator';
    const operator = (image, env) => ({
      ...ref('apps/v1', 'Deployment', 'operator'),
      spec: {
        replicas: 1,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [{ name: 'main', image, env }] } },
      },
    });
    const rehearse = (...flags) => install('--dry-run=server', ...flags);
    afterAll(() =>
      Promise.all([cluster.delete(operator()), helm('uninstall', 'hawser', '--ignore-not-found')]),
    );

    it.each([
      ['rabbitmq', TOPOLOGY],
      ['instaclustr', 'icoperator/instaclustr-operator:0.2.6'],
      ['armada', 'keleustes/armada-operator:v0.1'],
    ])('the install of %s is refused until the command that it prints is run', async (provider, image) => {
      await cluster.apply(operator(image));
      const enabled = `--set=providers.${provider}.enabled=true`;
      const refusal = await refusalOf(rehearse(enabled));
      expect(refusal).toContain(RUNS);
      await cluster.kubectl(/kubectl (scale .*--replicas=0)/.exec(refusal)[1].split(' '));
      await rehearse(enabled);
      await cluster.delete(operator());
    });

    it("Redpanda's operator, and that of a provider which is off, may run", async () => {
      for (const image of ['redpandadata/redpanda-operator:v25.1.1', 'keleustes/armada-operator:v0.1']) {
        await cluster.apply(operator(image));
        expect(await rehearse('--set=providers.redpanda.enabled=true')).toContain('pending-install');
      }
    });

    it('a trial with a selector, and a render without the cluster, are not refused, but shards are', async () => {
      await cluster.apply(operator(TOPOLOGY));
      await rehearse(SELECTOR);
      await rehearse('--set=controllers.install=false');
      await withChart('template', 'hawser');
      await expect(rehearse(SHARDS)).rejects.toThrow(RUNS);
    });

    it('the two may serve different namespaces, but not the same one', async () => {
      await expect(rehearse(scoped('shop'))).rejects.toThrow(RUNS);
      await cluster.apply(operator(TOPOLOGY, scope('depot, till')));
      await rehearse(scoped('shop'));
      await expect(rehearse(scoped('shop,till'))).rejects.toThrow(RUNS);
      await expect(rehearse()).rejects.toThrow(RUNS);
    });

    it('an upgrade is refused only if it ends a trial or enables the provider', async () => {
      await install(SELECTOR);
      await expect(upgrade('--reset-values')).rejects.toThrow(RUNS);
      await cluster.delete(operator());
      for (const flags of [[SHARDS], ['--reset-values']]) {
        await upgrade(...flags);
        await cluster.apply(operator(TOPOLOGY));
        await upgrade(...flags);
        await cluster.apply(operator('keleustes/armada-operator:v0.1'));
      }
      await expect(upgrade('--set=providers.armada.enabled=true')).rejects.toThrow(RUNS);
    });
  });

  describe('with the bundled Metacontroller', () => {
    let notes;

    beforeAll(async () => {
      notes = await install(BUNDLED, '--server-side=false');
    });

    it.each([[[BUNDLED]], [['--take-ownership', '--force-conflicts']]])(
      'a second release with %j is refused, and takes nothing from the first',
      async (flags) => {
        const second = withChart('install', 'second', '--namespace=default', '--skip-crds', ...flags);
        await expect(second).rejects.toThrow(`already installed, as the release hawser in ${NAMESPACE}`);
      },
    );

    it('an upgrade that forgets the values does not remove it', async () => {
      await expect(upgrade('--set=logLevel=debug')).rejects.toThrow('--reset-then-reuse-values');
      expect(await cluster.get(BUNDLED_DEPLOYMENT)).toBeDefined();
    });

    it('the command in the notes keeps it, since it has to take the finalizers off', async () => {
      const [, command] = /^helm (upgrade .*)$/m.exec(notes);
      await helm(...command.split(' ').map((word) => (word === 'CHART' ? CHART : word)));
      expect(JSON.parse(await helm('get', 'values', 'hawser', '--output=json'))).toMatchObject({
        metacontroller: { bundled: true },
        controllers: { finalizers: false },
      });
    });

    it('it can be removed with none to follow, by saying so', async () => {
      await upgrade('--set=metacontroller.replicas=0');
      expect(await cluster.get(BUNDLED_DEPLOYMENT)).toBeUndefined();
    });

    it('it can be added again, and removed once another one runs', async () => {
      await upgrade(BUNDLED);
      expect(await cluster.get(BUNDLED_DEPLOYMENT)).toBeDefined();
      await cluster.apply(OWN);
      await upgrade();
      expect(await cluster.get(BUNDLED_DEPLOYMENT)).toBeUndefined();
    });
  });
});
