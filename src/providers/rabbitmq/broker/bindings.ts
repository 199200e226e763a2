// Which of the broker's bindings go with a queue or an exchange.

export interface Bound {
  source: string;
  destination: string;
  destination_type: string;
  routing_key?: string;
}

export type Selects = (binding: Bound) => boolean;

export const toQueue =
  (name: string): Selects =>
  (one) =>
    one.destination_type === 'queue' && one.destination === name;

export const touchingExchange =
  (name: string): Selects =>
  (one) =>
    one.source === name || (one.destination_type === 'exchange' && one.destination === name);
