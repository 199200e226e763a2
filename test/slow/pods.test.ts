import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { ref } from '../support/kube-api.ts';
import { blocksOf } from '../support/manual.ts';
import { lacks, upstream } from '../support/needs.ts';
import {
  brokerImage,
  buildRelease,
  hawserImage,
  idleImage,
  IMAGE,
  IMAGE_NEEDS,
  METACONTROLLER,
  metacontrollerImage,
} from './pods/images.ts';
import { NODE_NEEDS, startNode } from './pods/node.ts';
import { ownMetacontroller } from './pods/own-metacontroller.ts';

const LAST_RELEASE = 'eea312e';
const HERE = '--namespace hawser-system';

const printed = (heading, page = 'docs/tutorial.md') => blocksOf(page, { heading, language: 'sh' });
const shownUnder = (heading) => blocksOf('docs/tutorial.md', { heading, language: 'text' })[0];
const withoutAges = (table) => table.replace(/ +\d\w+$/gm, '').trim();

const queue = (name) => ({
  ...ref('rabbitmq.com/v1beta1', 'Queue', name),
  spec: { name, durable: true, rabbitmqClusterReference: { connectionSecret: { name: 'rabbitmq' } } },
});

// One life of one cluster, so the tests run in order.
describe.skipIf(lacks(...NODE_NEEDS, ...IMAGE_NEEDS, 'upstream', 'git'))(
  'in real Pods',
  { timeout: 600_000 },
  () => {
    let node, sh;

    const pods = async (name) =>
      (await node.get(`pods ${HERE} --selector app.kubernetes.io/name=${name}`)).items;
    const untilPods = (name, count) =>
      eventually(
        async () => {
          const ready = (await pods(name)).map(({ status }) => status.containerStatuses?.[0].ready);
          expect(ready).toEqual(Array(count).fill(true));
        },
        { every: 1000 },
      );
    const untilReady = (what, seconds = 120) =>
      sh(`kubectl wait ${what} --for=condition=Ready --timeout=${seconds}s`);
    async function expectServed(names, seconds) {
      await node.apply(names.map(queue));
      await untilReady(names.map((name) => `queue/${name}`).join(' '), seconds);
    }
    const upgrade = (values) =>
      sh(
        `helm upgrade hawser charts/hawser ${HERE} --reset-then-reuse-values --wait --values -`,
        JSON.stringify(values),
      );
    const queuesOnBroker = async () =>
      (await sh('kubectl exec deployment/rabbitmq -- rabbitmqctl list_queues --silent name'))
        .split('\n')
        .sort();

    /** Returns a check that no call of Metacontroller's has failed since. */
    async function watchCalls(where) {
      async function expectNoneFailed(since) {
        const log = await sh(`kubectl logs ${where} --tail=-1 ${since}`);
        // A controller that is restarted abandons the call that it was making.
        const failures = log
          .split('\n')
          .filter(
            (line) => /http error|unsupported status code/.test(line) && !/context canceled/.test(line),
          );
        expect(failures).toEqual([]);
      }
      // A call from before the Service had a Pod takes seconds to fail.
      await eventually(() => expectNoneFailed('--since=5s'), { every: 1000 });
      const start = new Date().toISOString();
      return () => expectNoneFailed(`--since-time=${start}`);
    }

    /** Takes one step after another until `work` is done. */
    async function during(work, step) {
      let done = false;
      const finished = work.finally(() => (done = true));
      const repeat = async (turn) => done || (await step(turn), repeat(turn + 1));
      await Promise.all([finished, repeat(0)]);
    }

    async function uninstall() {
      const [[takeOff], [remove]] = ['1. Take the finalizers off', '2. Remove the release'].map((heading) =>
        printed(heading, 'docs/guides/uninstall.md'),
      );
      await sh(takeOff);
      await eventually(async () => expect(await sh(takeOff.split('\n')[1])).not.toContain('hawser'));
      await sh(remove);
      await untilPods('hawser', 0);
    }

    beforeAll(async () => {
      // OpenShift's API server has this plugin.
      node = await startNode(['--enable-admission-plugins=OwnerReferencesPermissionEnforcement']);
      sh = node.sh;
      await node.loadImage(IMAGE, await hawserImage(node));
      await node.loadImage(METACONTROLLER, await metacontrollerImage(node));
      await node.loadImage('rabbitmq:4.2-management', await brokerImage(node));
      await node.loadImage('nginx:1.27-alpine', await idleImage(node));
    }, 600_000);
    afterAll(() => node?.stop());
    beforeEach(({ onTestFailed }) =>
      onTestFailed(async () => {
        const state = await sh(`kubectl get pods,hawser --all-namespaces || true
        kubectl logs ${HERE} --selector app.kubernetes.io/part-of=hawser --prefix --tail=10 | cut -c -500 || true`);
        process.stderr.write(state);
      }),
    );

    describe('with the bundled Metacontroller', () => {
      const BUNDLED_PODS = `${HERE} --selector app.kubernetes.io/component=metacontroller`;

      it('the tutorial leads from an empty cluster to a Ready queue', async () => {
        const [install] = printed('2. Install the chart');
        expect(await sh(install)).toContain('kind: Queue');
        await sh(printed('3. Point it at a broker')[0]);
        const shown = await sh(printed('4. Declare a queue')[0]);
        expect(withoutAges(shown)).toContain(withoutAges(shownUnder('4. Declare a queue')));
        expect(await queuesOnBroker()).toContain('orders');
        await sh('hawser doctor --providers rabbitmq');
      });

      it('and on to a drift, which is shown and then corrected', async () => {
        const [drift, correct] = printed('5. See a drift');
        const shown = await sh(drift);
        expect(withoutAges(shown)).toContain(withoutAges(shownUnder('5. See a drift')));
        await sh(correct);
        expect(await queuesOnBroker()).toContain('orders');
      });

      it('runs as a user whom the image does not know, under the restricted profile', async () => {
        await sh(`kubectl label namespace hawser-system pod-security.kubernetes.io/enforce=restricted
        cd examples/armada/charts/web
        kubectl create configmap web ${HERE} --from-file=. --from-file=templates`);
        const items = ['Chart.yaml', 'values.yaml', 'templates/web.tpl'].map((path) => ({
          key: path.split('/').at(-1),
          path,
        }));
        await upgrade({
          podSecurityContext: { runAsUser: 1_000_680_000, runAsGroup: null, fsGroup: null },
          providers: { armada: { enabled: true, settings: { 'armada-chart-root': ['/charts'] } } },
          extraVolumes: [{ name: 'web', configMap: { name: 'web', items } }],
          extraVolumeMounts: [{ name: 'web', mountPath: '/charts/web' }],
        });
        await Promise.all([untilPods('hawser', 2), untilPods('hawser-metacontroller', 2)]);
        await expectServed(['assigned']);
        expect(await sh(`kubectl exec ${HERE} deployment/hawser -- ssh -G git.example.com`)).toMatch(
          /^user .*1000680000$/m,
        );
      });

      it('Helm runs inside the Pod, for an ArmadaChart whose Deployment starts', async () => {
        await sh(`kubectl apply --filename examples/armada/deployer.yaml --filename examples/armada/armadachart.yaml
          kubectl patch armadachart frontend --type merge --patch '{"spec": {"target_state": "deployed"}}'`);
        await untilReady('armadachart/frontend');
        expect((await node.get('deployment frontend')).status.readyReplicas).toBe(1);
        expect(await sh('helm list --deployed --short')).toBe('frontend\n');
      });

      it('a User owns its permissions, and leaves its Secret when it is retained', async () => {
        const kinds = ['vhost', 'exchange', 'user', 'permission', 'topicpermission'];
        const files = kinds.map((kind) => `--filename examples/rabbitmq/${kind}.yaml`).join(' ');
        await sh(`kubectl apply ${files}`);
        await untilReady(files);
        await eventually(async () => {
          const { items } = await node.get('permissions,topicpermissions');
          expect(items.map(({ metadata }) => metadata.ownerReferences?.[0].kind)).toEqual(['User', 'User']);
        });
        await sh(`kubectl annotate users.rabbitmq.com checkout hawser.dev/deletion-policy=retain
        kubectl delete users.rabbitmq.com checkout --timeout=60s`);
        expect((await node.get('secret checkout-user-credentials')).metadata.ownerReferences).toBeUndefined();
      });

      it('`hawser rotate` fails no call', async () => {
        const secret = async () => (await node.get(`secret hawser-hook ${HERE}`)).data;
        const before = await secret();
        const expectNoneFailed = await watchCalls(BUNDLED_PODS);
        // A kubelet refreshes a Pod's Secrets when the Pod changes, and otherwise only after a minute or more.
        await during(sh('hawser rotate --wait 10s'), (turn) =>
          sh(`kubectl annotate pods ${HERE} --selector app.kubernetes.io/name=hawser --overwrite turn=${turn}
          kubectl annotate queue orders --overwrite hawser.dev/reconcile-requested-at=${turn}
          sleep 1.5`),
        );
        await expectServed(['rotated']);
        await expectNoneFailed();
        const after = await secret();
        expect(['token', 'tls.key', 'ca.crt'].filter((key) => after[key] === before[key])).toEqual([]);
      });

      /** Does `harm` to one of the two Pods, while the Service sends every call to it. */
      async function whileServing(label, harm) {
        await untilPods('hawser', 2);
        const [pod] = await pods('hawser');
        const select = (serving) =>
          sh(
            `kubectl patch service hawser ${HERE} --patch '${JSON.stringify({ spec: { selector: { serving } } })}'`,
          );
        await sh(`kubectl label pod ${pod.metadata.name} ${HERE} --overwrite serving=${label}`);
        await select(label);
        try {
          await expectServed([`before-${label}`]);
          await harm(pod);
        } finally {
          await select(null);
        }
      }
      const remove = ({ metadata }) =>
        sh(`kubectl delete pod ${metadata.name} ${HERE} --force --grace-period=0`);

      it('when the serving Pod is killed, the other one serves', async () => {
        await whileServing('kill', ({ status }) =>
          sh(
            `ctr --namespace k8s.io tasks kill --signal SIGKILL ${status.containerStatuses[0].containerID.split('//')[1]}`,
          ),
        );
        await expectServed(['after-kill'], 60);
      });

      it('when the serving Pod goes silent, one new Queue is Ready within a minute', async ({
        onTestFinished,
      }) => {
        const expectNoneFailed = await watchCalls(BUNDLED_PODS);
        await whileServing('silence', (pod) => {
          onTestFinished(() => remove(pod));
          // The worst moment is just after a call: the connection is still open, and no other call uses it up.
          return node.cutOff(pod, {
            connectedOn: 8443,
            after: `turn=$RANDOM
            kubectl annotate queue before-silence --overwrite hawser.dev/reconcile-requested-at=$turn
            kubectl wait queue/before-silence --for=jsonpath={.status.lastHandledReconcileAt}=$turn`,
          });
        });
        const since = Date.now();
        await expectServed(['after-silence'], 60);
        console.log(`Ready ${Math.round((Date.now() - since) / 1000)} s after it was applied`);
        await eventually(
          () =>
            expect(expectNoneFailed(), 'a call has met the silence').rejects.toThrow('to deeply equal []'),
          {
            every: 1000,
          },
        );
      });

      it('when the leading Metacontroller goes silent, the other one leads', async ({ onTestFinished }) => {
        const { spec } = await node.get(`lease hawser-metacontroller ${HERE}`);
        const leader = await node.get(`pod ${spec.holderIdentity.split('_')[0]} ${HERE}`);
        onTestFinished(() => remove(leader));
        await node.cutOff(leader);
        await expectServed(['after-election'], 60);
      });

      it('an uninstall leaves the objects, the queues and the releases, and no Pod', async () => {
        const left = async () => [
          await sh('kubectl get hawser --output name; helm list --short'),
          await queuesOnBroker(),
        ];
        const before = await left();
        await uninstall();
        await untilPods('hawser-metacontroller', 0);
        expect(await left()).toEqual(before);
      });
    });

    describe('with a Metacontroller of its own', () => {
      const ITS_PODS = '--namespace metacontroller --selector app.kubernetes.io/instance=metacontroller';

      beforeAll(async () => {
        await sh(`kubectl delete queues --all --wait=false
        kubectl apply --server-side --force-conflicts --filename '${upstream('metacontroller/metacontroller-crds-v1.yaml')}'`);
        await node.apply(ownMetacontroller(METACONTROLLER));
      });

      it('the bundled one is refused, and the CRDs stay as they are', async () => {
        const crds = () => node.get(`--filename '${upstream('metacontroller/metacontroller-crds-v1.yaml')}'`);
        const before = await crds();
        await expect(sh(printed('2. Install the chart')[0])).rejects.toThrow(
          'A Metacontroller already runs here, as metacontroller/metacontroller',
        );
        expect(await crds()).toEqual(before);
      });

      it('a first start that comes late needs no restart of Metacontroller', async () => {
        const [, install] = printed('With your own Metacontroller', 'docs/guides/install.md');
        const installed = sh(`${install.trim()} --set image.tag=late --set image.pullPolicy=Never`);
        // Each failed try doubles the wait for the next. This many take it to its longest, 1,000 s.
        await eventually(
          async () =>
            expect(await sh(`kubectl logs ${ITS_PODS} --tail=-1`)).toMatch(/can't resolve.*hawser-hook/),
          { every: 2000 },
        );
        await sh(
          `for turn in {1..20}; do kubectl annotate decoratorcontroller hawser-rabbitmq-queues --overwrite turn=$turn; done`,
        );
        await sh(
          `ctr --namespace k8s.io images tag docker.io/library/${IMAGE} docker.io/library/hawser:late`,
        );
        await installed;
        await expectServed(['late'], 60);
        await sh('hawser doctor --providers rabbitmq');
      });

      it('an upgrade from the last release, while Queues are being applied, fails none of them', async () => {
        await uninstall();
        const release = await buildRelease(LAST_RELEASE);
        await node.loadImage(`hawser:${LAST_RELEASE}`, await hawserImage(node, release));
        await sh(
          `helm install hawser '${release}/charts/hawser' ${HERE} --set image.tag=${LAST_RELEASE} --wait`,
        );
        // That release does not end Metacontroller's wait for its Secret.
        await sh('kubectl annotate decoratorcontrollers,compositecontrollers --all started=true');
        await expectServed(['before-upgrade']);

        const expectNoneFailed = await watchCalls(ITS_PODS);
        const applied = [];
        await during(
          upgrade({ image: { tag: '' } }).then(() => untilPods('hawser', 2)),
          async (turn) => {
            applied.push(`upgrade-${turn}`);
            await node.apply([queue(applied.at(-1))]);
            await sh('sleep 0.5');
          },
        );
        await expectServed(applied);
        await expectNoneFailed();
        expect((await pods('hawser')).map(({ spec }) => spec.containers[0].image)).toEqual([IMAGE, IMAGE]);
        expect(await queuesOnBroker()).toEqual(expect.arrayContaining(applied));
        const { items } = await node.get('events --field-selector type=Warning,involvedObject.kind=Queue');
        const ours = items.filter(
          ({ involvedObject, reason }) => involvedObject.name.includes('upgrade') && reason !== 'SyncError',
        );
        expect(ours).toEqual([]);
      });
    });
  },
);
