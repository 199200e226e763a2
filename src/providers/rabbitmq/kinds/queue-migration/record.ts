import Type, { type Static } from 'typebox';
import type { Json } from '../../../../data/json.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import { memoryOf, type MemoryChange } from '../../../../sdk/memory.ts';
import type { Reason } from '../../../../sdk/reasons.ts';
import { freeForm, oneOf } from '../../../../sdk/schema.ts';
import { validatorOf } from '../../../../sdk/validator.ts';

/** Milliseconds since the epoch. */
const Time = Type.Number();

const Failure = Type.Object({
  state: oneOf(['failed', 'stalled']),
  reason: Type.Unsafe<Reason>(Type.String()),
  message: Type.String(),
});

const Limits = Type.Object({
  'max-length': Type.Optional(Type.Number()),
  'max-length-bytes': Type.Optional(Type.Number()),
  'message-ttl': Type.Optional(Type.Number()),
  expires: Type.Optional(Type.Number()),
});

const Migration = Type.Object({
  /** The uid of the object that runs it. A copy or a restored backup must not go on from an old stage. */
  by: Type.String(),
  stage: oneOf(['trial', 'out', 'back']),
  /** What the queue is declared anew with. The broker has accepted it under a scratch name. */
  target: Type.Object({ type: Type.String(), durable: Type.Boolean(), arguments: freeForm() }),
  /** A digest of later settings that the broker refused. */
  refused: Type.Optional(Type.String()),
  /** A limit that is no tighter than these drops nothing that would have been kept. */
  tolerated: Limits,
  messages: Type.Number(),

  /** A call is writing to the broker, or was when it ended. See turns.ts. */
  turn: Type.Optional(Type.Object({ nonce: Type.String(), at: Time })),
  quietUntil: Type.Optional(Time),
  /** Why the last step failed. */
  failure: Type.Optional(Failure),
  /** A digest of the last step that was done. */
  last: Type.Optional(Type.Object({ step: Type.String(), at: Time })),

  /** What the source of this leg held at some time since the last step, to tell whether it shrinks. */
  backlog: Type.Optional(Type.Object({ messages: Type.Number(), at: Time })),
  /** Since when the source has been seen with no binding, shovel, consumer or message. */
  emptySince: Type.Optional(Time),
  /** How often its shovel has died, since the check that `request` asked for. */
  deaths: Type.Optional(Type.Object({ count: Type.Number(), request: Type.String() })),
  hadConsumers: Type.Optional(Type.Boolean()),
  /** Its shovel was removed because it was empty. */
  isDrained: Type.Optional(Type.Boolean()),
  /** How often it has had messages again after it was drained. */
  refills: Type.Optional(Type.Number()),
});
export type Migration = Static<typeof Migration>;

/** The migration that this object has begun and not finished. */
export function migrationOf(object: KubeObject): Migration | undefined {
  const { migration } = memoryOf(object).facts;
  // Without a record that can be read, what is on the broker is taken up as if another object had left it.
  return validatorOf(Migration)(migration) && migration.by === object.metadata.uid ? migration : undefined;
}

/** Null ends it. */
export function recording(migration: Migration | null): MemoryChange {
  return { facts: { migration: migration as Json } };
}
