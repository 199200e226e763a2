import type { JsonObject } from '../../../../data/json.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import type { Broker } from '../../api.ts';
import { label } from '../../label.ts';
import type { Named } from '../../schema.ts';
import { findBuffers, type Buffer, type Source } from './buffers.ts';
import { mayBeConnected, readReports, SHOVEL_REPORTS } from './reports.ts';
import { hasNoHost, urisIn } from './settings.ts';
import { clientOf, listConsumers, readClients } from './shovel-ends.ts';

/** A shovel's queue is exclusive, and the broker names it. Only the connection that consumes from it is telling. */
export function* shovelBuffers(
  broker: Broker,
  shovel: Pick<Named, 'name' | 'vhost'>,
  parameter: JsonObject,
): Reads<Buffer[]> {
  if (parameter['src-exchange'] === undefined) return [];
  const uris = urisIn(parameter['src-uri']);
  const reports = yield* readReports(SHOVEL_REPORTS, broker, shovel.vhost);
  const source: Source = {
    link: label('shovel', shovel.name, shovel.vhost),
    uris,
    defaultVhost: '/',
    mayBeConnected: mayBeConnected(reports?.filter(({ name }) => name === shovel.name)),
    *ownAmong(queues, vhost) {
      const unnamed = queues.filter(({ name }) => name.startsWith('amq.gen-'));
      // Such a queue is classic, so its zero is exact.
      const occupied = unnamed.filter(({ messages }) => messages !== 0);
      if ((uris.every(hasNoHost) ? occupied : unnamed).length === 0) return { own: [], isProof: false };
      const clients = yield* readConsumers(broker, vhost);
      const isOwn = ({ name }: { name: string }): boolean => clients.get(name) === clientOf(shovel.name);
      const isProof = unnamed.some(isOwn);
      // Connections are listed seconds late, so until its own is found, any that is not another's may be it.
      return { own: occupied.filter(isProof ? isOwn : ({ name }) => !clients.has(name)), isProof };
    },
  };
  return yield* findBuffers(broker, [source]);
}

/** By queue, the name that its consumer gives itself. */
export function* readConsumers(broker: Broker, vhost: string): Reads<Map<string, string>> {
  const consumers = yield* listConsumers(broker, vhost);
  const names = yield* readClients(broker, vhost);
  return new Map(
    consumers?.flatMap(({ queue, channel_details: channel }) => {
      const client = names.get(channel?.connection_name ?? '');
      return client === undefined ? [] : [[queue.name, client] as const];
    }),
  );
}
