import { sameJson, textIn, type JsonObject } from '../../../../data/json.ts';
import { compare, differences, keepHeld } from '../../../../sdk/fields.ts';
import { isIgnored } from '../../../../sdk/object-options.ts';
import type { Named } from '../../schema.ts';
import type { Context } from '../../parent.ts';

export const TYPE_ARGUMENT = 'x-queue-type';

export interface QueueSpec extends Named {
  type?: string;
  durable?: boolean;
  autoDelete?: boolean;
  arguments?: JsonObject;
  updateStrategy?: string;
}

export interface MigrationStatus {
  holdingQueue?: string;
}

export type QueueContext = Context<QueueSpec, MigrationStatus>;

/** All that a queue is declared with. */
export type Declaration = { type: string; durable: boolean; arguments: JsonObject };

export function declarationOf(queue: {
  type: string;
  durable: boolean;
  arguments?: JsonObject;
}): Declaration {
  const { [TYPE_ARGUMENT]: _, ...table } = queue.arguments ?? {};
  return { type: queue.type, durable: queue.durable, arguments: table };
}

export function isDeclaredAs(queue: Parameters<typeof declarationOf>[0], declaration: Declaration): boolean {
  return sameJson(declarationOf(queue), declaration);
}

/** What the spec asks for. Where it is silent, or `hawser.dev/ignore-drift` applies, the queue stays as it is. */
export function wantedBy(
  { spec, objectOptions }: Pick<QueueContext, 'spec' | 'objectOptions'>,
  present: Declaration,
): Declaration {
  const type = spec.type || textIn(spec.arguments?.[TYPE_ARGUMENT]) || present.type;
  const durable = spec.durable ?? (present.durable || type !== 'classic');
  const stated = declarationOf({ type, durable, arguments: spec.arguments });
  const ignored = differences(compare('spec', stated, present)).filter(({ path }) =>
    isIgnored(objectOptions, path),
  );
  return keepHeld('spec', stated, present, ignored);
}
