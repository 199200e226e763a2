import { describe, expect, it } from 'vitest';
import { controllerResource } from '../../src/engine/controller.ts';
import { rotate } from '../../src/commands/rotate.ts';
import { bootstrap, credentialsIn } from '../../src/server/hook-secret.ts';
import { openBed } from '../support/bed.ts';

const NAME = { namespace: 'hawser-system', name: 'hawser-hook' };
const SECRET = { apiVersion: 'v1', kind: 'Secret', metadata: NAME };
const WAIT = 120_000;
const STEPS = 6;

const controller = (name, secretRef) => ({
  apiVersion: 'metacontroller.k8s.io/v1alpha1',
  kind: 'DecoratorController',
  metadata: { name },
  spec: { endpointConfigs: [{ authorization: { secretRef } }], hooks: { sync: { webhook: {} } } },
});
const OURS = controller('ours', NAME);
const THEIRS = controller('theirs', { ...NAME, namespace: 'elsewhere' });

/**
 * Keeps every version of the Secret that either side may hold. A replica's files lag by up to `WAIT`.
 * Metacontroller may restart at any time, and is only sure to have read the Secret `WAIT` after a change
 * to its controller.
 */
async function setUp() {
  const bed = openBed({ providers: [] });
  bed.cluster.install(controllerResource('DecoratorController'));
  for (const object of [SECRET, OURS, THEIRS]) bed.cluster.apply(object);
  const first = await bootstrap(NAME, 'hawser.svc', bed.runtime.io);
  const stored = () => credentialsIn(bed.cluster.get(SECRET));
  let [replicas, callers] = [[first], [first]];
  let reloadedAt;

  function expectEveryPairToAgree() {
    for (const [replica, caller] of replicas.flatMap((one) => callers.map((other) => [one, other]))) {
      expect([replica.token, ...(replica['other-tokens'] ?? '').split('\n')]).toContain(caller.token);
      expect(caller['ca.crt']).toContain(replica['tls.crt']);
    }
  }

  function observe(request) {
    if (request.type === 'pause' && request.milliseconds >= WAIT) {
      replicas = [stored()];
      callers = callers.slice(reloadedAt ?? 0);
      reloadedAt = undefined;
    } else if (request.type === 'kube-write') {
      replicas.push(stored());
      callers.push(stored());
      if (request.resource.kind === OURS.kind) reloadedAt = callers.length - 1;
    }
    expectEveryPairToAgree();
  }

  function run(writesAllowed = Infinity) {
    const { io } = bed.runtime;
    async function perform(request, options) {
      if (request.type === 'kube-write' && writesAllowed-- === 0) throw new Error('Interrupted');
      const reply = request.type === 'pause' ? undefined : await io.perform(request, options);
      observe(request);
      return reply;
    }
    return rotate({ secret: NAME, wait: WAIT, io: { ...io, perform }, say: () => {} });
  }
  return { bed, first, stored, run };
}

describe('a rotation', () => {
  it('leaves each side accepting what the other offers, however late a change reaches it', async () => {
    const { bed, first, stored, run } = await setUp();
    const theirs = bed.cluster.get(THEIRS);
    await run();
    expect(JSON.stringify(stored())).not.toContain(first.token);
    expect(stored()['ca.crt']).toBe(stored()['tls.crt']);
    expect(stored()['tls.key']).not.toBe(first['tls.key']);
    expect(bed.cluster.get(THEIRS)).toEqual(theirs);
  });

  it.each(Array.from({ length: STEPS }, (_, writes) => writes))(
    'that was interrupted after %i writes can be run again',
    async (writes) => {
      const { first, stored, run } = await setUp();
      await expect(run(writes)).rejects.toThrow('Interrupted');
      await run();
      expect(JSON.stringify(stored())).not.toContain(first.token);
    },
  );
});
