import { stringifyJson } from '../../src/data/json.ts';
import { armada } from '../../src/providers/armada/index.ts';
import { unready } from '../../src/providers/armada/release/readiness.ts';
import { CHARTS, GROUPS } from '../../src/providers/armada/resources.ts';
import { readyForCharts, rollOut, webChart, withBackgroundRuns } from '../../src/sandbox/armada/setup.ts';
import { DEPLOYMENTS } from '../../src/sdk/kube/objects.ts';
import { proveInvariants } from './suite.ts';

const PASSWORD = 'database/pass word';
const VALUES = { image: 'web:1', config: { password: PASSWORD } };
const [LOGIN, NEXT_LOGIN] = ['from a/Secret', 'from the/next Secret'];
const [NEVER_READY, HOOK_FAILS] = ['web:never-ready', 'web:hook-fails'];
const RELEASES = ['backend', 'frontend'];
const ENABLED = { target_state: 'deployed' };
/** A list has nothing of its own that could drift. */
const LIST = { phases: ['create', 'edit', 'delete'], othersAreMinor: true };

/** Applies the members' files again, with a new image. */
const upgrading =
  (...resources) =>
  (life) => {
    for (const member of resources.flatMap((resource) => life.bed.cluster.list(resource))) {
      const values = member.spec.values && { image: 'web:2' };
      life.bed.cluster.patch(member, { spec: { target_state: 'uninitialized', values } });
    }
  };

const loginSecret = (login) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'login', namespace: 'default' },
  stringData: { login },
});
const WITH_SECRET = {
  ...ENABLED,
  values_from: [{ kind: 'Secret', name: 'login', values_key: 'login', target_path: 'config.login' }],
};
const rollingBack = (image) => ({
  kind: CHARTS.kind,
  spec: { ...WITH_SECRET, remediation: { rollback: true }, wait: { timeout: 130 } },
  needs: [],
  edit: { values: { image } },
  editEnds: 'stalled',
  phases: ['edit', 'delete'],
});

proveInvariants({
  provider: armada,
  alsoNeeds: ['backend'],
  secrets: [PASSWORD, LOGIN, NEXT_LOGIN],
  editsMayRepeat: true,
  adapt: (manifest) =>
    manifest.kind === CHARTS.kind ? { ...manifest, spec: { ...manifest.spec, values: VALUES } } : manifest,
  guises: { "in the owner's namespace": ({ kind }) => kind === CHARTS.kind && { namespace: 'default' } },
  plots: {
    ArmadaChart: { spec: ENABLED, needs: [], edit: { values: { image: 'web:2' } } },
    'a chart whose Secret changes': {
      kind: CHARTS.kind,
      spec: WITH_SECRET,
      needs: [],
      edit: (life) => life.bed.cluster.apply(loginSecret(NEXT_LOGIN)),
      phases: ['edit', 'drift'],
    },
    'an upgrade that fails and is rolled back': rollingBack(HOOK_FAILS),
    'an upgrade that is never ready and is rolled back': { ...rollingBack(NEVER_READY), phases: ['edit'] },
    ArmadaChartGroup: {
      spec: ENABLED,
      needs: ['backend', 'armadachart'],
      edit: upgrading(CHARTS),
      ...LIST,
    },
    ArmadaManifest: {
      needs: ['backend', 'armadachart', 'armadachartgroup'],
      edit: upgrading(CHARTS, GROUPS),
      ...LIST,
    },
  },

  start(makeBed, clock) {
    const bed = readyForCharts(makeBed({}));
    const { cluster, helm } = bed;
    const replica = bed.replica.bind(bed);
    bed.replica = () => withBackgroundRuns(replica());
    helm.charts.set('/charts', webChart());
    cluster.apply(loginSecret(LOGIN));
    startWorkloadsAsTimePasses(cluster, clock);

    const owned = (resource) =>
      cluster.list(resource).filter(({ metadata }) => metadata.namespace === 'default');
    const objects = () =>
      owned().filter(({ metadata }) => metadata.annotations?.['meta.helm.sh/release-name']);
    const deployment = (name) => owned(DEPLOYMENTS).find(({ metadata }) => metadata.name === name);

    function isOutOfTurn({ command, release, values }) {
      const [backend, frontend] = RELEASES.map(deployment);
      if (cluster.list(GROUPS).length === 0) return false;
      if (command === 'uninstall') return release === 'backend' && frontend !== undefined;
      if (release === 'backend') return false;
      return (
        backend?.spec.template.spec.containers[0].image !== values.image || unready(backend) !== undefined
      );
    }
    const runs = {};
    helm.hook = (request) => {
      const run = `helm ${request.command} ${request.release}${isOutOfTurn(request) ? ', out of turn,' : ''}`;
      runs[run] = (runs[run] ?? 0) + 1;
      if (request.values?.image === HOOK_FAILS)
        throw new Error(`cannot log in as ${request.values.config.login}`);
    };

    return {
      bed,
      outside: () => ({
        objects: objects()
          .map(({ kind, metadata, spec, data }) => stringifyJson([kind, metadata.name, spec ?? data]))
          .sort(),
        releases: RELEASES.map(
          (release) => helm.history({ release, namespace: 'default' })[0]?.metadata.labels.status ?? 'none',
        ),
      }),
      data: () =>
        owned(DEPLOYMENTS).map(({ metadata }) => `${metadata.name} of ${metadata.creationTimestamp}`),
      // Each run sets off the chart's hooks, which may be a migration.
      onceOnly: () => ({ ...runs }),
      tamper() {
        for (const object of objects()) {
          cluster.patch(object, object.spec ? { spec: { replicas: 9 } } : { data: { password: 'by hand' } });
        }
      },
    };
  },
});

/** Each takes two moves of the clock, so that its chart is seen to wait, and not for a whole interval. */
function startWorkloadsAsTimePasses(cluster, clock) {
  const advance = clock.advance.bind(clock);
  let starting = [];
  clock.advance = (milliseconds) => {
    advance(milliseconds);
    for (const deployment of starting) {
      const image = cluster.find(deployment)?.spec.template.spec.containers[0].image;
      if (image && image !== NEVER_READY) rollOut(cluster, deployment);
    }
    starting = cluster.list(DEPLOYMENTS).filter((deployment) => unready(deployment));
  };
}
