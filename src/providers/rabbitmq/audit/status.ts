import Type, { type Static } from 'typebox';
import { matchesGlob } from '../../../data/globs.ts';
import { textIn } from '../../../data/json.ts';
import { byText, groupBy, unlessEmpty } from '../../../data/lists.ts';
import { listSome, shorten } from '../../../data/words.ts';
import { optionalInteger, optionalList, optionalText, text } from '../../../sdk/schema.ts';
import type { ResourceName } from '../../../sdk/tooling/audit.ts';
import { label } from '../label.ts';
import { CHANNEL_KINDS, PERMISSIONS, TOPIC_PERMISSIONS, USERS } from '../resources.ts';
import { rabbitmqClusterReference } from '../schema.ts';
import type { Judgement } from './findings.ts';
import type { Reading } from './read.ts';
import type { Thing } from './things.ts';

const MAX_SHOWN = 20;
const MAX_NAME = 256;
const MAX_MESSAGE = 1024;

const RIGHTS = [USERS, PERMISSIONS, TOPIC_PERMISSIONS].map(({ kind }) => kind);

/** Only so many are shown, so rights come first, and what comes by the hundred last. */
function rankOf({ shown: { kind } }: Thing): number {
  if (RIGHTS.includes(kind)) return RIGHTS.indexOf(kind);
  return RIGHTS.length + Number(CHANNEL_KINDS.some((resource) => resource.kind === kind));
}

export const AuditSpec = Type.Object(
  {
    vhosts: Type.Optional(
      Type.Array(Type.String({ minLength: 1 }), {
        description: 'The vhosts to audit. If there are none, it audits all of them, and the users.',
        maxItems: 1000,
      }),
    ),
    ignore: Type.Optional(
      Type.Array(
        Type.Object({
          kind: optionalText('Such as `Queue`.'),
          vhost: optionalText('The vhost that it is in, or that it is.'),
          name: optionalText('As `status.undeclared` shows it.'),
        }),
        {
          description:
            'What may stay undeclared. In each field `*` stands for any text, and one that is absent matches all.',
          maxItems: 100,
        },
      ),
    ),
    rabbitmqClusterReference,
  },
  {
    description:
      'Reads a whole broker every 10 seconds, names what no object declares, and wakes the objects whose resources ' +
      'have changed. It changes nothing on the broker.',
  },
);
export type AuditSpec = Static<typeof AuditSpec>;

export const AuditStatus = Type.Object({
  undeclared: optionalList(
    'The first 20 resources that no object declares, users and permissions first.',
    Type.Object({
      kind: text('As a manifest would have it.'),
      vhost: optionalText('Where it is.'),
      name: text('Its name on the broker.'),
    }),
  ),
  undeclaredCount: optionalInteger('How many there are in all.'),
  undeclaredByKind: Type.Optional(
    Type.Record(Type.String(), Type.Integer(), { description: 'The same for each kind.' }),
  ),
  findings: optionalList(
    'The first 20 ways in which what is declared does not work as it reads.',
    Type.Object({
      code: text('`PolicyDisplaced`, `DeadLetterDeadEnd` or `AlternateExchangeDeadEnd`.'),
      message: text('Names the cause, and what it affects.'),
    }),
  ),
});
export type AuditStatus = Static<typeof AuditStatus>;

export interface Summary {
  status: AuditStatus;
  /** All that is undeclared, in words. */
  undeclared: string[];
  /** What the audit could not see or judge. */
  notes: string[];
}

export const inWords = ({ kind, name, vhost }: ResourceName): string => label(kind, name, vhost);

/** Whether this audit lets it stay undeclared. */
export function isIgnoredBy({ ignore = [], vhosts = [] }: AuditSpec, { shown, vhost = '' }: Thing): boolean {
  if (vhosts.length > 0 && !vhosts.includes(vhost)) return true;
  return ignore.some(
    (one) =>
      matchesGlob(one.kind ?? '*', shown.kind) &&
      matchesGlob(one.vhost ?? '*', vhost) &&
      matchesGlob(one.name ?? '*', shown.name),
  );
}

export function summaryOf(
  spec: AuditSpec,
  found: Thing[],
  { findings, note }: Judgement,
  { definitions, partial, isByVhost }: Reading,
): Summary {
  const { vhosts = [] } = spec;
  const undeclared = found
    .filter((one) => !isIgnoredBy(spec, one))
    .sort(byText(({ key }) => key))
    .sort((a, b) => rankOf(a) - rankOf(b))
    .map(({ shown: { kind, vhost, name } }) => ({
      kind,
      vhost: vhost && shorten(vhost, MAX_NAME),
      name: shorten(name, MAX_NAME),
    }));
  const counts = [...groupBy(undeclared, ({ kind }) => kind)].map(
    ([kind, all]) => [kind, all.length] as const,
  );
  const present = new Set(partial?.vhosts ?? definitions.vhosts.map(({ name }) => textIn(name)));
  const absent = vhosts.filter((name) => !present.has(name)).map((name) => label('vhost', name));
  const omitted = findings.length - MAX_SHOWN;
  return {
    status: {
      undeclared: unlessEmpty(undeclared.slice(0, MAX_SHOWN)),
      undeclaredCount: undeclared.length,
      undeclaredByKind: unlessEmpty(Object.fromEntries(counts)),
      findings: unlessEmpty(
        findings
          .slice(0, MAX_SHOWN)
          .map(({ code, message }) => ({ code, message: shorten(message, MAX_MESSAGE) })),
      ),
    },
    undeclared: undeclared.map(inWords),
    notes: [
      partial?.message,
      absent.length > 0 && `The audit finds no ${listSome(absent)}`,
      isByVhost && 'The broker is too large or too slow for one reply, so it is read a vhost at a time',
      note,
      omitted > 0 && `${omitted} more findings are not shown`,
    ].filter((one) => typeof one === 'string'),
  };
}
