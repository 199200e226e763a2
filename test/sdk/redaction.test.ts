import fc from 'fast-check';
import { expect, it } from 'vitest';
import { jsonReply } from '../../src/sandbox/simulator.ts';
import { create, get } from '../../src/sdk/kube/client.ts';
import { SECRETS } from '../../src/sdk/kube/objects.ts';
import { mask } from '../../src/sdk/redaction.ts';
import { failed, Problem } from '../../src/sdk/verdict.ts';
import { aWidget, setUp, widgetWith } from '../engine/widgets.ts';

const one = aWidget();

it('leaves no part of two secrets that overlap', () => {
  expect(mask('is abcdefgh here', ['abcdef', 'defgh'], '*')).toBe('is * here');
});

it('leaves no part of a secret, wherever a long text is cut', () => {
  fc.assert(
    fc.property(fc.stringMatching(/^[A-Z]{4,300}$/), fc.nat(9000), fc.nat(100), (secret, lead, times) => {
      const masked = mask(`${'.'.repeat(lead)}${`${secret} amqp://u:PASS@h `.repeat(times)}`, [secret], '*');
      expect(masked).not.toMatch(/[A-Z]/);
      expect(masked.length).toBeLessThan(8200);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it('masks a generated value that an admission webhook quotes', async () => {
  const { bed } = setUp();
  bed.intercept = async ({ body }) =>
    jsonReply(400, { message: `denied: ${JSON.parse(body).data.password}` });
  const secret = { metadata: { name: 'new', namespace: 'default' }, data: { password: btoa('fresh one') } };
  await expect(bed.run(create(SECRETS, secret))).rejects.toThrow(/denied: \[redacted\]$/);
});

it("masks another namespace's Secret once it is read, and confirms no guess at it before", async () => {
  const { bed, condition, annotate } = setUp(
    widgetWith({
      related: () => [{ resource: SECRETS, namespace: 'other', names: ['theirs'] }],
      *decide() {
        yield* get(SECRETS, 'other', 'theirs');
        throw new Problem(failed('Quoted', 'It is swordfish'));
      },
    }),
  );
  const metadata = { name: 'theirs', namespace: 'other' };
  await bed.apply({ apiVersion: 'v1', kind: 'Secret', metadata, stringData: { password: 'swordfish' } }, one);
  expect(condition(one, 'Ready').message).toBe('It is [redacted]');
  annotate(one, { paused: 'swordfish' });
  await bed.settle();
  expect(condition(one, 'Ready').message).toContain('is "swordfish"');
});
