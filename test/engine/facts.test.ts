import Type from 'typebox';
import { expect, test } from 'vitest';
import { MEMORY_ANNOTATION } from '../../src/sdk/memory.ts';
import { aWidget, setUp, widgetWith } from './widgets.ts';

const withFacts = widgetWith({ facts: Type.Object({ sentAt: Type.Optional(Type.Number()) }) });

function remembering(bed, facts) {
  const { metadata } = bed.cluster.get(aWidget());
  const memory = JSON.stringify({ version: 1, uid: metadata.uid, facts });
  bed.cluster.patch(aWidget(), { metadata: { annotations: { [MEMORY_ANNOTATION]: memory } } });
}

test.each([
  [{ sentAt: 5, fromALaterRelease: true }, 'InSync'],
  [{ sentAt: 'yesterday' }, 'UnreadableMemory'],
])('facts %j give %s', async (facts, reason) => {
  const { bed, condition } = setUp(withFacts);
  await bed.apply(aWidget());
  remembering(bed, facts);
  await bed.settle();
  expect(condition(aWidget(), 'Ready').reason).toBe(reason);
});
