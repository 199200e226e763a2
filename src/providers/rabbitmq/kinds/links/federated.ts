import { isObject, textIn, type JsonObject } from '../../../../data/json.ts';
import type { Loss } from '../../../../sdk/kind.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { path, readList, unlessRefused } from '../../api.ts';
import { table } from '../../broker/definitions.ts';
import { label } from '../../broker/prerequisites.ts';
import type { Removal } from '../../deletion.ts';
import type { Context } from '../../parent.ts';
import type { Named } from '../../schema.ts';
import { UPSTREAM } from './federation.ts';
import { bufferedMessages, spareBuffers, upstreamBuffers, type AnyBuffers, type Exchange } from './guards.ts';
import { readReports } from './link.ts';

/**
 * A federation link also ends with its exchange, and with the policy that federates that. In a prune
 * they would take the link's queue along while the Federation's own guard still holds.
 */
export function* spareFederated(
  context: Context<Named>,
  what: string,
  isAffected: (exchange: Exchange) => boolean,
): Reads<Removal | undefined> {
  if (context.objectOptions.deletionPolicy !== 'guarded') return undefined;
  const buffers = yield* federatedBuffers(context, isAffected);
  return yield* spareBuffers(context, `${what}, and with it a federation link,`, buffers);
}

export function* spareFederatedBy(context: Context<Named>, policy: JsonObject): Reads<Removal | undefined> {
  const { name, vhost } = context.spec;
  if (!federates(policy)) return undefined;
  return yield* spareFederated(context, label('policy', name, vhost), (one) => one.policy === name);
}

export function* federatedMessages(
  context: Context<Named>,
  isAffected: (exchange: Exchange) => boolean,
): Reads<Loss> {
  return yield* bufferedMessages(context, yield* federatedBuffers(context, isAffected));
}

export function* messagesFederatedBy(context: Context<Named>, policy: JsonObject): Reads<Loss[]> {
  if (!federates(policy)) return [];
  return [yield* federatedMessages(context, (one) => one.policy === context.spec.name)];
}

function federates({ definition }: JsonObject): boolean {
  return Object.keys(table(definition)).some((key) => key.startsWith('federation-upstream'));
}

export function* federatedBuffers(
  context: Context<Named>,
  isAffected: (exchange: Exchange) => boolean,
): Reads<AnyBuffers> {
  const { broker, spec } = context;
  const at = path`parameters/${UPSTREAM.component}/${spec.vhost}`;
  const upstreams = (yield* unlessRefused(readList<JsonObject>(broker, at))) ?? [];
  if (upstreams.length === 0) return [];

  const links = (yield* readReports(UPSTREAM, broker, spec.vhost)) ?? [];
  return upstreams.flatMap(({ name, value }) => {
    const upstream = { ...context, spec: { ...spec, name: textIn(name) } };
    return [...upstreamBuffers(upstream, isObject(value) ? value : {}, links, isAffected)];
  });
}
