import { armada } from '../../../src/providers/armada/index.ts';
import { readyForCharts, rollOut, webChart } from '../../../src/sandbox/armada/setup.ts';
import { openBed } from '../../support/bed.ts';

const API = 'armada.airshipit.org/v1alpha1';
export const WEB = '/charts/web';
export const PARKED = { target_state: 'uninitialized' };
export const ENABLED = { target_state: 'deployed' };

export const object = (apiVersion, kind, name, more = {}) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: 'shop' },
  ...more,
});
export const deployment = (name) => object('apps/v1', 'Deployment', name);

export const secret = (name, stringData) => object('v1', 'Secret', name, { stringData });

export const chart = (name, spec = {}) =>
  object(API, 'ArmadaChart', name, {
    spec: { chart_name: name, release: name, source: { type: 'local', location: WEB }, ...spec },
  });
export const member = (name, spec = {}) => chart(name, { ...PARKED, ...spec });
export const group = (name, members, spec = {}) =>
  object(API, 'ArmadaChartGroup', name, {
    spec: { chart_group: members, sequenced: true, ...ENABLED, ...spec },
  });
export const manifest = (name, groups) =>
  object(API, 'ArmadaManifest', name, { spec: { chart_groups: groups, release_prefix: 'site' } });

export const withMetadata = (given, metadata) => ({ ...given, metadata: { ...given.metadata, ...metadata } });
export const annotated = (given, key, value) =>
  withMetadata(given, { annotations: { [`hawser.dev/${key}`]: value } });

/** The provider with a simulated Helm. Its chart also renders whatever the value `extra` lists. */
export async function openArmada(settings = {}, provider = armada) {
  const bed = readyForCharts(openBed({ providers: [provider], settings }));
  const { helm } = bed;
  const web = webChart();
  helm.charts.set(WEB, {
    ...web,
    render: (values, name) => web.render(values, name).concat(values.extra ?? []),
  });
  const status = (ref) => bed.cluster.get(ref).status;
  const io = {
    bed,
    helm,
    cluster: bed.cluster,
    status,
    runs: () => helm.runs.map(({ command, release }) => `${command} ${release}`),
    /** `state reason: message`. */
    says(ref) {
      const { reason, message } = status(ref).conditions.find(({ type }) => type === 'Ready');
      return [status(ref).actual_state, `${reason}:`, message].join(' ');
    },
    /** Applies, and lets polls and the settling time pass. */
    async apply(...objects) {
      await bed.apply(...objects);
      await bed.advance(4000);
    },
    async remove(...objects) {
      await bed.delete(...objects);
      await bed.advance(10_000);
    },
    async ready(...names) {
      for (const name of names) {
        rollOut(bed.cluster, deployment(name));
        await bed.advance(1500);
      }
    },
    /** Holds Helm in the middle of each run until the function returned is called. */
    stall() {
      let release;
      const gate = new Promise((resolve) => (release = resolve));
      helm.hook = () => gate;
      return async () => {
        release();
        await new Promise((resolve) => setImmediate(resolve));
        await bed.advance(2000);
      };
    },
  };
  return io;
}

/** With this chart installed and ready. Its release must be named `app`. */
export async function installed(given = chart('app'), settings = {}) {
  const w = await openArmada(settings);
  await w.apply(given);
  await w.ready('app');
  return w;
}

/** What the events say became of the object's release. */
export const fate = (w, ref) =>
  w.cluster
    .events(ref)
    .filter(({ reason }) => ['TakenOver', 'Deleted', 'Retained'].includes(reason))
    .map(({ reason, message }) => `${reason}: ${message}`);
