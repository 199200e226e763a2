import { describe, expect, test } from 'vitest';
import { markedFailed } from '../../../src/providers/armada/release/record.ts';
import { withBackgroundRuns } from '../../../src/sandbox/armada/setup.ts';
import { SECRETS } from '../../../src/sdk/kube/objects.ts';
import { annotated, chart, deployment, installed, object, openArmada } from './support.ts';

const secret = object('v1', 'Secret', 'keys', { data: { key: '', fixed: btoa('chart') } });
const app = (image = 'web:1') => chart('app', { values: { image, extra: [secret] } });
const corrections = (w) => w.cluster.events(app()).filter(({ reason }) => reason === 'DriftCorrected');

describe('a repair', () => {
  test('does not blank a key that is filled just before it', async () => {
    const w = await installed(app());
    w.cluster.patch(secret, { data: { fixed: btoa('by hand') } });
    w.bed.intercept = (request, deliver) => {
      if (request.method === 'PATCH' && /secrets\/keys(?!.*dryRun)/.test(request.path))
        w.cluster.patch(secret, { data: { key: btoa('made') } });
      return deliver();
    };
    await w.bed.advance(70_000);
    expect(w.cluster.get(secret).data).toEqual({ key: btoa('made'), fixed: btoa('chart') });
  });

  test('that was accepted and not carried out is not reported as done', async () => {
    const w = await installed(app());
    w.cluster.patch(deployment('app'), { spec: { replicas: 9 } });
    w.bed.intercept = (request, deliver) => {
      const reply = deliver();
      return Promise.resolve(reply).finally(() => {
        if (request.method === 'PATCH' && request.path.includes('/deployments/'))
          w.cluster.patch(deployment('app'), { spec: { replicas: 9 } });
      });
    };
    await w.bed.advance(70_000);
    expect([corrections(w), w.status(app()).actual_state]).toEqual([[], 'error']);
  });

  test('keeps the values at the paths that are ignored', async () => {
    const w = await installed(annotated(app(), 'ignore-drift', 'Deployment/*.spec.replicas'));
    const template = { spec: { containers: [{ name: 'main', image: 'by:hand' }] } };
    w.cluster.patch(deployment('app'), { spec: { replicas: 9, template } });
    await w.bed.advance(70_000);
    const { spec } = w.cluster.get(deployment('app'));
    expect([spec.replicas, spec.template.spec.containers[0].image]).toEqual([9, 'web:1']);
  });
});

test('an ignored difference blocks no upgrade', async () => {
  const annotations = { 'hawser.dev/ignore-drift': '*.replicas', 'hawser.dev/drift-policy': 'block' };
  const blocking = (given) => ({ ...given, metadata: { ...given.metadata, annotations } });
  const w = await installed(blocking(app()));
  w.cluster.patch(deployment('app'), { spec: { replicas: 9 } });
  await w.apply(blocking(app('web:2')));
  expect(w.runs()).toEqual(['install app', 'upgrade app']);
});

test.each([
  ['has finished', () => {}],
  ['has not finished', (w, latest) => w.cluster.patch(latest, markedFailed(latest, 'Interrupted'))],
])('what others had set is put back if Hawser dies in an upgrade that Helm %s', async (_, leave) => {
  const ignoring = (image) => annotated(app(image), 'ignore-drift', 'Deployment/*.spec.replicas');
  const w = await installed(ignoring());
  const revisions = () => w.helm.history({ release: 'app', namespace: 'shop' });
  w.cluster.patch(deployment('app'), { spec: { replicas: 9 } });
  w.cluster.patch(secret, { data: { key: btoa('made') } });
  w.bed.intercept = (_request, deliver) =>
    revisions().length > 1 ? { status: 503, headers: {}, body: '{}' } : deliver();
  await w.apply(ignoring('web:2'));
  expect(w.cluster.get(secret).data.key).toBe('');

  leave(w, revisions()[0]);
  w.bed.intercept = (_request, deliver) => deliver();
  w.bed.driver.post = withBackgroundRuns(w.bed.replica());
  await w.bed.advance(120_000);
  expect([w.cluster.get(deployment('app')).spec.replicas, w.cluster.get(secret).data.key]).toEqual([
    9,
    btoa('made'),
  ]);
  expect(w.cluster.list(SECRETS)).toHaveLength(revisions().length + 1);
});

test('a key that others had filled is put back if Hawser dies in an adoption', async () => {
  const w = await openArmada();
  w.cluster.apply({ ...secret, data: { key: btoa('made') } });
  const hasRun = () => w.helm.runs.length > 0;
  w.bed.intercept = (_request, deliver) => (hasRun() ? { status: 503, headers: {}, body: '{}' } : deliver());
  await w.apply(annotated(app(), 'adopt', 'app'));
  expect(w.cluster.get(secret).data.key).toBe('');

  w.bed.intercept = (_request, deliver) => deliver();
  w.bed.driver.post = withBackgroundRuns(w.bed.replica());
  await w.bed.advance(120_000);
  expect(w.cluster.get(secret).data).toEqual({ key: btoa('made'), fixed: btoa('chart') });
});

test('an upgrade that leaves more keys blank keeps what others had added, and clears its own', async () => {
  const w = await installed(app());
  w.cluster.patch(secret, { data: { added: btoa('made') } });
  await w.apply(chart('app', { values: { extra: [{ ...secret, data: { added: '', fixed: '' } }] } }));
  expect(w.cluster.get(secret).data).toMatchObject({ added: btoa('made'), fixed: '' });
});

test('an ignored value that cannot be put back holds up no later upgrade', async () => {
  const ignoring = (image) => annotated(app(image), 'ignore-drift', 'Deployment/*.spec.replicas');
  const w = await installed(ignoring());
  w.cluster.patch(deployment('app'), { spec: { replicas: 9 } });
  w.bed.intercept = ({ method, path }, deliver) =>
    method === 'PATCH' && path.endsWith('/deployments/app')
      ? { status: 422, headers: {}, body: '{}' }
      : deliver();
  await w.apply(ignoring('web:2'));
  await w.apply(ignoring('web:3'));
  expect(w.runs()).toEqual(['install app', 'upgrade app', 'upgrade app']);
});
