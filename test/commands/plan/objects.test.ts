import { describe, expect, it } from 'vitest';
import { httpWrite } from '../../../src/sdk/requests.ts';
import { ready } from '../../../src/sdk/verdict.ts';
import { aWidget, setUp, STORE, widgetWith } from '../../engine/widgets.ts';
import { plan } from '../support.ts';

describe('for an object that is being deleted, plan agrees with serve', () => {
  it.each([
    ["a stranger's", ['example.com/keep'], 'skipped', []],
    ["the old operator's", ['old.dev/finalizer'], 'delete', ['delete widget']],
    ["Hawser's", undefined, 'delete', ['delete widget']],
  ])('when the finalizer is %s', async (_, finalizers, action, steps) => {
    const { rig, store } = setUp();
    await rig.apply(aWidget());
    rig.cluster.patch(aWidget(), { metadata: { finalizers } });
    rig.cluster.delete(aWidget());
    expect((await plan(rig)).objects).toMatchObject([{ action, steps }]);
    await rig.settle();
    expect(store.widgets.has('w')).toBe(steps.length === 0);
  });

  it('and says what a retained one leaves', async () => {
    const { rig } = setUp();
    await rig.apply(aWidget({}, { 'deletion-policy': 'retain' }));
    rig.cluster.delete(aWidget());
    expect((await plan(rig)).objects).toMatchObject([
      { steps: [], message: 'The widget w is left as it is, since the deletion policy is retain' },
    ]);
  });
});

it.each([
  [true, ['sweep']],
  [false, []],
])(
  'past a held claim (independent: %s), plan lists the steps that serve takes',
  async (independent, steps) => {
    const taken = [];
    const ring = {
      summary: 'ring',
      independent,
      once: { key: 'ring', ifUnsure: { askAgain: 'Apply it anew' } },
      run: () => httpWrite({ method: 'POST', url: `${STORE}/bell` }),
    };
    const sweep = {
      summary: 'sweep',
      *run() {
        taken.push('sweep');
      },
    };
    const { rig } = setUp(widgetWith({ decide: () => ({ verdict: ready(), actions: [ring, sweep] }) }));
    rig.intercept = async (request, deliver) =>
      request.path === '/bell' ? { status: 500, headers: {}, body: '' } : deliver();
    await rig.apply(aWidget());

    expect((await plan(rig)).objects).toMatchObject([{ steps, reason: 'AwaitingOutcome' }]);
    taken.length = 0;
    await rig.sync(aWidget());
    expect(taken).toEqual(steps);
  },
);
