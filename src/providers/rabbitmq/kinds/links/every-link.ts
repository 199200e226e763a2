import { textIn, type JsonObject } from '../../../../data/json.ts';
import type { Decision, Loss } from '../../../../sdk/kind.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { waiting } from '../../../../sdk/verdict.ts';
import { readList, unlessRefused } from '../../api.ts';
import { table } from '../../broker/definitions.ts';
import { isInScope, OutOfScope } from '../../broker/scope.ts';
import type { Removal } from '../../deletion.ts';
import type { Context } from '../../parent.ts';
import type { Named } from '../../schema.ts';
import { federatedBuffers } from './federated.ts';
import { UPSTREAM } from './federation.ts';
import { bufferedMessages, keepsItsQueues, spareBuffers, type AnyBuffers } from './guards.ts';

// When an upstream set is written or deleted, the broker restarts every federation link, in every vhost and whether
// or not it has to do with the set. Each takes its queue along.

export function* spareEveryLink(context: Context<Named>, what: string): Reads<Removal | undefined> {
  const buffers = yield* buffersAtRisk(context);
  if (!buffers || context.objectOptions.deletionPolicy !== 'guarded') return undefined;
  return yield* spareBuffers(context, `${what}, which restarts every federation link,`, buffers);
}

export function* messagesOfEveryLink(context: Context<Named>): Reads<Loss[]> {
  const buffers = yield* buffersAtRisk(context);
  return buffers ? [yield* bufferedMessages(context, buffers)] : [];
}

/** Holds a set's write while a link may have messages waiting, and otherwise says what it does. */
export function* restartingEveryLink(
  context: Context<Named>,
  decision: Decision<object>,
): Reads<Decision<object>> {
  const [loss] = decision.actions?.length ? yield* messagesOfEveryLink(context) : [];
  if (loss && loss.count !== 0) {
    const why = loss.count
      ? 'which hold messages'
      : 'which are down, or are in a vhost where the login may not look';
    const message = `A write would restart every federation link and destroy the queues named "federation: …", ${why}`;
    return { ...decision, actions: [], verdict: waiting('LinksBusy', message) };
  }
  // Said even where no link runs yet, since one may come with the same change.
  const actions = decision.actions?.map((action) => ({
    ...action,
    summary: `${action.summary}, which restarts every federation link and discards any messages in its queue`,
    ...(loss && { event: 'LinkRestarted', isDestructive: true }),
  }));
  return { ...decision, actions };
}

/** Undefined if no upstream of the broker would lose its queues. No tenant may do that to another's. */
function* buffersAtRisk(context: Context<Named>): Reads<AnyBuffers | undefined> {
  const { broker, spec } = context;
  const all = (yield* unlessRefused(readList<JsonObject>(broker, `parameters/${UPSTREAM.component}`))) ?? [];
  const vhosts = new Set(
    all.filter(({ value }) => !keepsItsQueues(table(value))).map(({ vhost }) => textIn(vhost)),
  );
  if (broker.scope && [...vhosts].some((vhost) => !isInScope(broker.scope, vhost)))
    throw new OutOfScope(
      broker.scope,
      'restart the federation links of other vhosts, as any change of a set does',
    );
  const buffers = [];
  for (const vhost of vhosts)
    buffers.push(...(yield* federatedBuffers({ ...context, spec: { ...spec, vhost } }, () => true)));
  return vhosts.size > 0 ? buffers : undefined;
}
