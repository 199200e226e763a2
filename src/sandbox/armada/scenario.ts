import { CHARTS, GROUPS, MANIFESTS } from '../../providers/armada/resources.ts';
import type { Stored } from '../../providers/armada/status.ts';
import { findCondition } from '../../sdk/kube/conditions.ts';
import { DEPLOYMENTS, type Manifest, type Resource } from '../../sdk/kube/objects.ts';
import type { Scenario } from '../stage.ts';
import { readyForCharts, rollOut, webChart } from './setup.ts';

const LOCATION = '/charts/web';
const CHART_NAMES = ['database', 'api', 'storefront'];
const MOMENT = 5_000;

function object({ apiVersion, kind }: Resource, name: string, spec: object = {}): Manifest {
  return { apiVersion, kind, metadata: { name, namespace: 'shop' }, spec };
}

function site(images: Record<string, string>): Manifest[] {
  const parked = { target_state: 'uninitialized' };
  const source = { type: 'local', location: LOCATION };
  return [
    ...CHART_NAMES.map((name) =>
      object(CHARTS, name, {
        chart_name: name,
        release: name,
        source,
        values: { image: images[name] },
        ...parked,
      }),
    ),
    object(GROUPS, 'data', { chart_group: ['database'], ...parked }),
    object(GROUPS, 'apps', { chart_group: ['api', 'storefront'], sequenced: true, ...parked }),
    object(MANIFESTS, 'shop', { chart_groups: ['data', 'apps'], release_prefix: 'shop' }),
  ];
}

export const scenario: Scenario = {
  title: 'Armada: ordered Helm rollouts (Helm and the workloads are simulated)',

  async play(stage) {
    const bed = readyForCharts(await stage.start({}));
    const { helm } = bed;
    helm.charts.set(LOCATION, webChart());
    const manifest = object(MANIFESTS, 'shop');
    let told = 0;

    function report(): void {
      const runs = helm.runs.slice(told).map(({ command, release }) => `${command} ${release}`);
      told = helm.runs.length;
      if (runs.length > 0) stage.note(`helm: ${runs.join(', ')}`);
      const status: Stored | undefined = bed.cluster.find(manifest)?.status;
      const state = status && `${status.actual_state}: ${findCondition(status, 'Ready')?.message}`;
      stage.note(`ArmadaManifest shop is ${state ?? 'gone'}`);
    }
    async function becomeReady(...names: string[]): Promise<void> {
      for (const name of names) {
        rollOut(bed.cluster, object(DEPLOYMENTS, name));
        await bed.advance(MOMENT);
      }
    }
    async function apply(images: Record<string, string>): Promise<void> {
      await bed.apply(...site(images));
      await bed.advance(MOMENT);
    }

    stage.say(
      'Apply a manifest of two groups. Only the first chart starts, and the status says what is awaited.',
    );
    await apply({ database: 'db:1', api: 'api:1', storefront: 'web:1' });
    report();

    stage.say('Each chart starts when the one before it is ready.');
    await becomeReady(...CHART_NAMES);
    report();

    stage.say('Apply new images, one of them mistyped. Upgrades keep the order, and stop at the fault.');
    await apply({ database: 'db:2', api: 'api-2', storefront: 'web:2' });
    await becomeReady('database');
    report();

    stage.say('Fix it. The database has not changed, so Helm leaves it alone, and the rollout goes on.');
    await apply({ database: 'db:2', api: 'api:2', storefront: 'web:2' });
    await becomeReady('api', 'storefront');
    report();

    stage.say('Someone scales the API by hand. Hawser puts it back, without a new revision.');
    const api = object(DEPLOYMENTS, 'api');
    bed.cluster.patch(api, { spec: { replicas: 9 } });
    await bed.advance();
    await becomeReady('api');
    const corrections = bed.cluster
      .events(object(CHARTS, 'api'))
      .filter(({ reason }) => reason === 'DriftCorrected');
    for (const { reason, message } of corrections) stage.note(`event ${reason}: ${message}`);
    report();

    stage.say('Delete the manifest. The releases go in reverse, each gone before the next.');
    await bed.delete(manifest);
    await bed.advance(4 * MOMENT);
    report();
  },
};
