import { styleText } from 'node:util';
import { PLAN_ACTIONS, type Plan, type PlanAction, type PlanEntry } from '../commands/plan/plan.ts';
import { listSome, printable } from '../data/words.ts';
import type { Change } from '../engine/plan.ts';
import { NOT_SET } from '../engine/status/conditions.ts';
import { nameOf } from '../sdk/kube/objects.ts';

type Colour = Parameters<typeof styleText>[0];

const LOOKS: Record<PlanAction, { mark: string; colour: Colour; counted: string }> = {
  create: { mark: '+', colour: 'green', counted: 'to create' },
  update: { mark: '~', colour: 'yellow', counted: 'to update' },
  delete: { mark: '-', colour: 'red', counted: 'to delete' },
  drift: { mark: '!', colour: 'magenta', counted: 'drifted and left' },
  blocked: { mark: '!', colour: 'red', counted: 'blocked' },
  unknown: { mark: '?', colour: 'cyan', counted: 'unknown' },
  skipped: { mark: '=', colour: 'gray', counted: 'skipped' },
  none: { mark: '>', colour: 'cyan', counted: 'in step' },
};

export function planText({ objects, summary, clusterRead }: Plan): string {
  // With no cluster to say which objects are applied already, each would look like a takeover.
  const entries = clusterRead ? objects : objects.map((entry) => ({ ...entry, takesOver: undefined }));
  const blocks = entries
    .filter(({ action, takesOver, sameThingAs }) => action !== 'none' || takesOver || sameThingAs)
    .map(block);
  const found = clusterRead ? [] : objects.flatMap(({ takesOver }) => takesOver ?? []);
  if (found.length > 0)
    blocks.push(
      printable(
        `No cluster was read. These exist already, and any new object takes over its own: ${listSome(found)}`,
      ),
    );
  const counts = PLAN_ACTIONS.filter((action) => summary[action] > 0 || action === 'none').map(
    (action) => `${summary[action]} ${LOOKS[action].counted}`,
  );
  return [...blocks, styleText('bold', `Plan: ${counts.join(', ')}.`)].join('\n\n') + '\n';
}

function block(entry: PlanEntry): string {
  const { kind, action, steps, changes, message, takesOver, sameThingAs = [] } = entry;
  const { mark, colour, counted } = LOOKS[action];
  const title = `${mark} ${nameOf({ kind, metadata: entry })}: ${action === 'none' ? counted : action}`;
  const duplicates = sameThingAs.map((metadata) => `${nameOf({ kind, metadata })} names the same thing`);
  const lines = [
    ...(takesOver ? [`take over the ${takesOver}, which exists already`] : []),
    ...steps,
    ...changes.map((change) => `  ${describe(change, action)}`),
    ...duplicates.filter((line) => !message?.startsWith(line)),
    ...(message ? [message] : []),
  ];
  return [styleText(colour, printable(title)), ...lines.map((line) => `    ${printable(line)}`)].join('\n');
}

function describe({ path, desired, observed, cause, applied }: Change, action: PlanAction): string {
  if (action === 'create' && (observed ?? NOT_SET) === NOT_SET) return `${path}: ${desired ?? '(secret)'}`;
  const values = desired === undefined ? '(secret) differs' : `${observed} -> ${desired}`;
  const remarks = [cause === 'drift' && 'drift', !applied && 'left as it is'].filter(Boolean);
  return `${path}: ${values}${remarks.length > 0 ? `  (${remarks.join(', ')})` : ''}`;
}
