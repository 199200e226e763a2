import { expect } from 'vitest';
import { serveSimulator } from '../../../src/sandbox/simulator.ts';
import { findCondition } from '../../../src/sdk/kube/conditions.ts';
import { CREDENTIALS } from '../../providers/instaclustr/scene.ts';
import { Vendor } from '../../sandbox/instaclustr/vendor.ts';
import { eventually } from '../../support/eventually.ts';
import { startStack } from '../../support/stack.ts';

/** The simulator on loopback. Its operations take a second. */
export async function startVendor(behaviour = {}) {
  const vendor = new Vendor({ operationTime: 1000, behaviour });
  return Object.assign(vendor, await serveSimulator(vendor));
}

/** Hawser, Metacontroller and an API server, with the simulator as the vendor. */
export async function startSite(vendor, { args = [], ...options } = {}) {
  const env = { ...CREDENTIALS, HAWSER_INSTACLUSTR_URL: vendor.url, HAWSER_INSTACLUSTR_RATE: '200' };
  const stack = await startStack({
    providers: 'instaclustr',
    args: ['--log-level', 'debug', ...args],
    env,
    ...options,
  });
  const { cluster } = stack;
  return {
    ...stack,
    cli: (args, options = {}) => stack.cli(args, { ...options, env: { ...env, ...options.env } }),
    /** The object, once the Ready condition of its latest generation gives this reason. */
    expectReason: (ref, reason) =>
      eventually(async () => {
        const object = await cluster.get(ref);
        const { generation: observedGeneration } = object.metadata;
        const readiness = findCondition(object.status, 'Ready');
        expect(readiness, `${ref.kind} ${ref.metadata.name}: ${readiness?.message}`).toMatchObject({
          reason,
          observedGeneration,
        });
        return object;
      }),
    expectGone: (...refs) =>
      eventually(async () => {
        for (const ref of refs) expect(await cluster.get(ref)).toBeUndefined();
      }),
  };
}

export const readyMessage = ({ status }) => findCondition(status, 'Ready').message;
