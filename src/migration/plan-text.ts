import type { Change } from '../engine/forecast.ts';
import { nameOf } from '../engine/objects.ts';
import { PLAN_ACTIONS } from './plan.ts';
import type { Plan, PlanAction, PlanEntry } from './plan.ts';
import { printable } from './terminal.ts';
import type { Colour, Paint } from './terminal.ts';

const LOOKS: Record<PlanAction, { mark: string; colour: Colour; counted: string }> = {
  create: { mark: '+', colour: 'green', counted: 'to create' },
  update: { mark: '~', colour: 'yellow', counted: 'to update' },
  delete: { mark: '-', colour: 'red', counted: 'to delete' },
  drift: { mark: '!', colour: 'magenta', counted: 'drifted and left' },
  blocked: { mark: '!', colour: 'red', counted: 'blocked' },
  unknown: { mark: '?', colour: 'cyan', counted: 'unknown' },
  skipped: { mark: '=', colour: 'gray', counted: 'skipped' },
  none: { mark: ' ', colour: 'gray', counted: 'in step' },
};

export function planText({ objects, summary }: Plan, paint: Paint): string {
  const blocks = objects.filter(({ action }) => action !== 'none').map((entry) => block(entry, paint));
  const counts = PLAN_ACTIONS.filter((action) => summary[action] > 0 || action === 'none').map(
    (action) => `${summary[action]} ${LOOKS[action].counted}`,
  );
  return [...blocks, paint('bold', `Plan: ${counts.join(', ')}.`)].join('\n\n') + '\n';
}

function block({ kind, namespace, name, action, steps, changes, message }: PlanEntry, paint: Paint): string {
  const { mark, colour } = LOOKS[action];
  const title = `${mark} ${nameOf({ kind, metadata: { namespace, name } })}: ${action}`;
  const lines = [
    ...steps,
    ...changes.map((change) => `  ${describe(change, action)}`),
    ...(message ? [message] : []),
  ];
  return [paint(colour, printable(title)), ...lines.map((line) => `    ${printable(line)}`)].join('\n');
}

function describe({ path, desired, observed, cause, applied }: Change, action: PlanAction): string {
  if (action === 'create') return `${path}: ${desired ?? '(secret)'}`;
  const values = desired === undefined ? '(secret) differs' : `${observed} -> ${desired}`;
  const remarks = [cause === 'drift' && 'drift', !applied && 'left as it is'].filter(Boolean);
  return `${path}: ${values}${remarks.length > 0 ? `  (${remarks.join(', ')})` : ''}`;
}
