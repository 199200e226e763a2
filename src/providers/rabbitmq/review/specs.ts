import type { JsonObject } from '../../../data/json.ts';
import type { KubeObject } from '../../../sdk/kube/objects.ts';
import type { InVhost, Named } from '../schema.ts';

// The fields that a review reads.

export interface QueueSpec extends Named {
  type?: string;
  durable?: boolean;
  autoDelete?: boolean;
  arguments?: JsonObject;
}

export type ExchangeSpec = QueueSpec;

export interface BindingSpec extends InVhost {
  source?: string;
  destination?: string;
  destinationType?: 'exchange' | 'queue';
  routingKey?: string;
  arguments?: JsonObject;
}

export interface PolicySpec extends Named {
  pattern: string;
  definition: JsonObject;
  priority: number;
  applyTo: string;
}

export interface PermissionSpec extends InVhost {
  userReference?: { name: string };
  permissions: Record<string, string | undefined>;
}

/** A function for each kind that has something to say, by the kind's name. */
export type ByKind<Result> = Record<string, (object: KubeObject<never>) => Result>;

export function queueTypeOf({ type, arguments: table }: QueueSpec): string | undefined {
  const given = type || table?.['x-queue-type'];
  return typeof given === 'string' ? given : undefined;
}
