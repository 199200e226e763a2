import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { createRepository } from '../e2e/armada/git-server.ts';
import { LOGIN, packaged, registryConfig } from '../e2e/armada/publishers.ts';
import { API, readiness } from '../e2e/armada/support.ts';
import { chartYaml } from '../io/helm/fixtures.ts';
import { eventually } from '../support/eventually.ts';
import { ref } from '../support/kube-api.ts';
import { lacks } from '../support/needs.ts';
import { temporaryFolder } from '../support/process.ts';
import {
  hawserImage,
  idleImage,
  IMAGE,
  IMAGE_NEEDS,
  METACONTROLLER,
  metacontrollerImage,
} from './pods/images.ts';
import { NODE_NEEDS, startNode } from './pods/node.ts';

const NAMES = ['db', 'api', 'web'];
const HAWSER = '--namespace hawser-system';
const SLOWLY = { every: 1000, timeout: 240_000 };

/** A Pod that gets the password from the chart's own Secret, and takes a while to count as available. */
const files = (image) => ({
  'values.yaml': `image: ${image}\n`,
  'templates/all.yaml': `
apiVersion: v1
kind: Secret
metadata: { name: {{ .Release.Name }} }
stringData: { PASSWORD: {{ required "a password is needed" .Values.auth.password | quote }} }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: {{ .Release.Name }} }
spec:
  minReadySeconds: 3
  selector: { matchLabels: { app: {{ .Release.Name }} } }
  template:
    metadata:
      labels: { app: {{ .Release.Name }} }
      annotations: { checksum: {{ sha256sum .Values.auth.password | quote }} }
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: main
          image: {{ .Values.image }}
          imagePullPolicy: Never
          envFrom: [{ secretRef: { name: {{ .Release.Name }} } }]
`,
});

const secret = (name, stringData) => ({ ...ref('v1', 'Secret', name), stringData });
const inTurn = (generation) =>
  NAMES.flatMap((name) => [`${name} ${generation} starts`, `${name} ${generation} is ready`]);

// One life of one group, so the tests run in order.
describe.skipIf(lacks(...NODE_NEEDS, ...IMAGE_NEEDS, 'git', 'docker-registry'))(
  'charts from a repository, a registry and git, in real Pods',
  { timeout: 600_000 },
  () => {
    let node, sh, host, folder, repository;
    let seen = 0;

    const publish = {
      async db(version, image) {
        await packaged(files(image), 'db', version, {}, folder);
        await sh(`helm repo index '${folder}'`);
      },
      async api(version, image) {
        const login = `--username '${LOGIN.username}' --password '${LOGIN.password}'`;
        const archive = await packaged(files(image), 'api', version);
        const printed = await sh(
          `helm push '${archive}' oci://${host}:5000/charts --plain-http ${login} 2>&1`,
        );
        return /sha256:\w+/.exec(printed)[0];
      },
      async web(version, image) {
        const commit = await repository.commit({ ...files(image), 'Chart.yaml': chartYaml('web') });
        await repository.git('tag', version);
        return commit;
      },
    };

    function site(version, impatient) {
      const sources = {
        db: { type: 'helm', location: `http://${host}:8000`, version: `~${version}` },
        api: { type: 'oci', location: `oci://${host}:5000/charts/api`, version, plain_http: true },
        web: { type: 'git', location: `http://${host}:8000/web.git`, reference: version },
      };
      const charts = NAMES.map((name) => ({
        ...ref(API, 'ArmadaChart', name),
        spec: {
          chart_name: name,
          release: name,
          target_state: 'uninitialized',
          source: { ...sources[name], secret_ref: { name: 'login' } },
          values_from: [
            { kind: 'Secret', name: 'database', values_key: 'password', target_path: 'auth.password' },
          ],
          wait: name === impatient ? { timeout: 30 } : undefined,
          remediation: { rollback: true },
        },
      }));
      const spec = { chart_group: NAMES, sequenced: true, target_state: 'deployed' };
      return [...charts, { ...ref(API, 'ArmadaChartGroup', 'shop'), spec }];
    }

    /** What has happened to the Deployments since the last step, as a watch on them saw it. */
    async function expectSteps(expected) {
      const steps = () => {
        const lines = readFileSync(join(folder, 'watch'), 'utf8').split('\n').slice(0, -1);
        const all = lines.map((line) => {
          const {
            type,
            object: { metadata, status },
          } = JSON.parse(line);
          const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
          const isReady =
            status.observedGeneration === metadata.generation && counts.every((count) => count === 1);
          if (type === 'DELETED') return `${metadata.name} is gone`;
          return `${metadata.name} ${metadata.generation} ${isReady ? 'is ready' : 'starts'}`;
        });
        return [...new Set(all)].slice(seen);
      };
      await eventually(() => expect(steps()).toContain(expected.at(-1)), SLOWLY);
      expect(steps()).toEqual(expected);
      seen += expected.length;
    }

    const reaches = (what, reason, saying = '') =>
      eventually(async () => {
        const live = await node.get(what);
        expect(readiness(live)).toMatchObject({ reason, message: expect.stringContaining(saying) });
        return live;
      }, SLOWLY);
    const passwords = async () =>
      (
        await sh(
          `for name in ${NAMES.join(' ')}; do kubectl exec deployment/$name -- printenv PASSWORD; done`,
        )
      )
        .trim()
        .split('\n');
    const images = async () =>
      Object.fromEntries(
        (await node.get('pods')).items.map(({ metadata, spec }) => [
          metadata.name.split('-')[0],
          spec.containers[0].image,
        ]),
      );

    beforeAll(async () => {
      node = await startNode();
      sh = node.sh;
      host = (await sh('echo "$NODE_IP"')).trim();
      await node.loadImage(IMAGE, await hawserImage(node));
      await node.loadImage(METACONTROLLER, await metacontrollerImage(node));
      for (const tag of [1, 2]) await node.loadImage(`app:${tag}`, await idleImage(node));

      folder = temporaryFolder('published');
      repository = await createRepository(join(folder, 'web.git'));
      // These end with the node. A watch from the latest version fails while the API server's cache is behind.
      await sh(`setsid docker-registry serve '${registryConfig(`${host}:5000`)}' >/dev/null 2>&1 &
        setsid npx tsx test/slow/pods/chart-server.ts '${folder}' ${host} 8000 >/dev/null 2>&1 &
        setsid kubectl get --raw '/apis/apps/v1/namespaces/default/deployments?watch=true&resourceVersion=0' >'${folder}/watch' 2>/dev/null &
        helm install hawser charts/hawser ${HAWSER} --create-namespace --wait --timeout 6m \\
          --server-side=false --set metacontroller.bundled=true,providers.armada.enabled=true,providers.rabbitmq.enabled=false
        kubectl apply --filename examples/armada/deployer.yaml`);
      await node.apply([secret('login', LOGIN), secret('database', { password: 'hunter2' })]);
    }, 900_000);
    afterAll(() => node?.stop());
    beforeEach(({ onTestFailed }) =>
      onTestFailed(async () => {
        const state = await sh(`kubectl get pods,hawser --all-namespaces || true
          kubectl logs ${HAWSER} --selector app.kubernetes.io/part-of=hawser --prefix --tail=10 | cut -c -500 || true`);
        process.stderr.write(state);
      }),
    );

    it('are installed in order, with a password from a Secret', async () => {
      const [, digest, commit] = await Promise.all(NAMES.map((name) => publish[name]('1.0.0', 'app:1')));
      await node.apply(site('1.0.0'));
      await expectSteps(inTurn(1));
      await reaches('armadachartgroup/shop', 'Deployed');
      expect(await passwords()).toEqual(Array(3).fill('hunter2'));
      const charts = await Promise.all(NAMES.map((name) => node.get(`armadachart/${name}`)));
      expect(charts.map(({ status }) => status.release)).toMatchObject([
        { version: '1.0.0' },
        { version: '1.0.0', source_digest: digest },
        { commit },
      ]);
    });

    it('are upgraded in order, as the plan has said', async () => {
      await Promise.all(NAMES.map((name) => publish[name]('2.0.0', 'app:2')));
      const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: site('2.0.0') });
      const plan = await sh('hawser plan --providers armada -n default -f - || [ $? = 2 ]', input);
      for (const name of NAMES)
        expect(plan).toContain(
          `Deployment/${name}.spec.template.spec.containers[main].image: app:1 -> app:2`,
        );
      await node.apply(site('2.0.0'));
      await expectSteps(inTurn(2));
      await reaches('armadachartgroup/shop', 'Deployed');
    });

    it('follow the Secret in order', async () => {
      await node.apply([secret('database', { password: 'hunter3' })]);
      await expectSteps(inTurn(3));
      await reaches('armadachartgroup/shop', 'Deployed');
      await eventually(async () => expect(await passwords()).toEqual(Array(3).fill('hunter3')), SLOWLY);
    });

    it('roll a bad upgrade back and halt there, also when the files are applied again', async () => {
      await Promise.all(
        NAMES.map((name) => publish[name]('3.0.0', name === 'api' ? 'app:missing' : 'app:1')),
      );
      await node.apply(site('3.0.0', 'api'));
      await expectSteps(['db 4 starts', 'db 4 is ready', 'api 4 starts', 'api 5 starts', 'api 5 is ready']);
      const { status } = await reaches(
        'armadachart/api',
        'RolledBack',
        'Revision 4 failed and was rolled back to 3',
      );
      expect(status.release).toMatchObject({ revision: 5, version: '2.0.0' });
      await reaches('armadachartgroup/shop', 'MemberBroken', 'api');

      await node.apply(site('3.0.0', 'api'));
      await eventually(async () => {
        const { metadata, spec, status: now } = await node.get('armadachart/api');
        expect([spec.target_state, readiness({ status: now })]).toMatchObject([
          'deployed',
          { reason: 'RolledBack', observedGeneration: metadata.generation },
        ]);
      }, SLOWLY);
      await eventually(
        async () => expect(await images()).toEqual({ db: 'app:1', api: 'app:2', web: 'app:2' }),
        SLOWLY,
      );
      const releases = JSON.parse(await sh('helm list --output json'));
      expect(releases.map(({ name, revision }) => `${name} ${revision}`)).toEqual(['api 5', 'db 4', 'web 3']);
    });

    it('have shown no password', async () => {
      const shown = await sh(`kubectl get hawser,events --output json
        kubectl get leases ${HAWSER} --output json
        kubectl logs ${HAWSER} --selector app.kubernetes.io/part-of=hawser --tail=-1`);
      expect(shown).toContain('Done: upgrade release');
      expect(shown).not.toMatch(/hunter|sesame/);
    });

    it('are removed in reverse', async () => {
      await sh('kubectl delete armadachartgroup/shop --timeout=240s');
      await expectSteps(NAMES.toReversed().map((name) => `${name} is gone`));
      expect(await sh('kubectl get armadacharts --output name; kubectl get secrets --output name')).toBe(
        'secret/database\nsecret/login\n',
      );
    });
  },
);
