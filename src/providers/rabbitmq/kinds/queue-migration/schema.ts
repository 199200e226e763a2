import Type from 'typebox';
import { objectIn } from '../../../../data/json.ts';
import { oneOf, optionalText, type Rule } from '../../../../sdk/schema.ts';

export const updateStrategy = Type.Optional(
  oneOf(['Migrate'], {
    description:
      'With `Migrate`, an edit of `type` or `arguments` replaces the queue, and keeps its messages and bindings. ' +
      'It needs the shovel plugin, and waits until the queue has no consumers.',
  }),
);

export const MIGRATION_STATUS = Type.Object({
  holdingQueue: optionalText(
    'While a migration runs: the queue that has whatever messages this one does not.',
  ),
});

/** The old spec's opt-in counts too, so that a revert is accepted. */
export function unlessMigrated({ celOnField: _, ...rule }: Rule<unknown>): Rule<unknown> {
  return {
    ...rule,
    cel: `has(self.updateStrategy) || has(oldSelf.updateStrategy) || (${rule.cel})`,
    allowsEdit: (value, before) =>
      [value, before].some((spec) => objectIn(spec).updateStrategy === 'Migrate') ||
      rule.allowsEdit?.(value, before) === true,
  };
}
