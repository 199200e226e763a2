import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ref } from '../../support/cluster.ts';
import { lacks } from '../../support/needs.ts';
import { NEEDS, startArmada } from './support.ts';

const SWITCHES = ['--armada-release-prefix', '--armada-target-namespaces', '--armada-cross-namespace'];

describe.skipIf(lacks(...NEEDS))('An Airship site, with the switches that give it its old names', () => {
  let stack, cluster;
  beforeAll(async () => {
    stack = await startArmada({ interval: '10m', args: SWITCHES });
    ({ cluster } = stack);
  });
  afterAll(() => stack?.stop());

  test.concurrent('an import rolls out under its prefix into its namespace, and its plan is empty', async () => {
    const [home, target] = await Promise.all([stack.tenant('home'), stack.tenant('target')]);
    const source = { type: 'local', location: stack.root, subpath: 'app' };
    const document = (kind, name, data) =>
      JSON.stringify({ schema: `armada/${kind}/v1`, metadata: { name }, data });
    const input = [
      document('Manifest', 'site', { release_prefix: 'old', chart_groups: ['all'] }),
      document('ChartGroup', 'all', { sequenced: true, chart_group: ['db'] }),
      document('Chart', 'db', {
        chart_name: 'db',
        release: 'db',
        namespace: 'target',
        source,
        test: false,
      }),
    ].join('\n---\n');
    const { stdout: imported } = await stack.cli(
      ['import', 'armada', '-f', '-', '-n', 'home', '--include-secrets'],
      { input },
    );
    await cluster.kubectl(['apply', '-f', '-'], imported);

    // The target namespace consents by its RBAC.
    await home.reaches(home.chart('db'), 'error', 'system:serviceaccount:home:armada-deployer');
    await cluster.patch(ref('rbac.authorization.k8s.io/v1', 'RoleBinding', 'armada-deployer', 'target'), {
      subjects: [{ kind: 'ServiceAccount', name: 'armada-deployer', namespace: 'home' }],
    });
    await target.rollOut('old-db');
    await home.reaches(home.manifest('site'), 'deployed');
    expect([home.runs(), target.runs()]).toEqual([[], ['install old-db']]);

    const flags = [...SWITCHES, '--armada-chart-root', stack.root];
    const { code, stdout } = await stack.cli(['plan', '-f', '-', '-o', 'json', ...flags], {
      input: imported,
    });
    expect([code, JSON.parse(stdout).objects.map(({ steps }) => steps)]).toEqual([0, [[], [], []]]);
  });

  test.concurrent('a group is woken by members in another namespace, and does not delete them', async () => {
    const [near, far] = await Promise.all([stack.tenant('near'), stack.tenant('far')]);
    const group = near.group('both', ['first', 'second'], { target_state: 'deployed' });
    await cluster.apply([group, far.member('first'), near.member('second')]);
    await near.reaches(group, 'running', 'Deployment first');
    expect(near.runs()).toEqual([]);
    await far.rollOut('first');
    await near.rollOut('second');
    await near.reaches(group, 'deployed');

    await cluster.delete(group);
    await near.gone(group);
    expect([await far.revisions('first'), await near.revisions('second')]).toEqual([['deployed'], []]);
  });
});
