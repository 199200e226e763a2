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
    const { bed, store } = setUp();
    await bed.apply(aWidget());
    bed.cluster.patch(aWidget(), { metadata: { finalizers } });
    bed.cluster.delete(aWidget());
    expect((await plan(bed)).objects).toMatchObject([{ action, steps }]);
    await bed.settle();
    expect(store.widgets.has('w')).toBe(steps.length === 0);
  });

  it('and says what a retained one leaves', async () => {
    const { bed } = setUp();
    await bed.apply(aWidget({}, { 'deletion-policy': 'retain' }));
    bed.cluster.delete(aWidget());
    expect((await plan(bed)).objects).toMatchObject([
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
    const { bed } = setUp(
      widgetWith({
        *decide() {
          return { verdict: ready(), actions: [ring, sweep] };
        },
      }),
    );
    bed.intercept = async (request, deliver) =>
      request.path === '/bell' ? { status: 500, headers: {}, body: '' } : deliver();
    await bed.apply(aWidget());

    expect((await plan(bed)).objects).toMatchObject([{ steps, reason: 'AwaitingOutcome' }]);
    taken.length = 0;
    await bed.sync(aWidget());
    expect(taken).toEqual(steps);
  },
);
