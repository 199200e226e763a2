import Type from 'typebox';
import type { Static } from 'typebox';
import { digest } from '../../../../data/digest.ts';
import {
  defineKind,
  type Access,
  type Action,
  type AnyKind,
  type Decision,
  type Snapshot,
} from '../../../../sdk/kind.ts';
import { SECRETS, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { memoryOf, type Memory } from '../../../../sdk/memory.ts';
import { orProblem, type Reads } from '../../../../sdk/requests.ts';
import { optionalObject, optionalText, text } from '../../../../sdk/schema.ts';
import { invalidSpec, Problem, ready, stall, type Verdict } from '../../../../sdk/verdict.ts';
import { ApiRefusal, connect, path, type Api } from '../../api.ts';
import { MAINTENANCE_EVENTS } from '../../resources.ts';
import { credentialsSecretRef } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { IDENTITIES } from '../applications/identities.ts';
import { requireOwnersConsent } from '../consent.ts';
import type { Operation } from './operation.ts';

const Spec = Type.Object(
  {
    maintenanceEventsReschedule: Type.Array(
      Type.Object({
        maintenanceEventId: text("The event's id, from its cluster's `status.maintenanceEvents`."),
        scheduledStartTime: text('The new start in UTC, such as `2027-03-09T04:30:00Z`.'),
      }),
      { description: 'The events to move. Each is sent once for each time that it is given.' },
    ),
    credentialsSecretRef,
  },
  { description: 'Moves maintenance that Instaclustr has planned. Deleting the object moves nothing back.' },
);
const Status = Type.Object({
  currentRescheduledEvent: optionalObject('The last entry that was accepted.', {
    maintenanceEventId: optionalText('Its id.'),
    scheduledStartTime: optionalText('Its new start.'),
  }),
});
type Status = Static<typeof Status>;
type Moment = Snapshot<Static<typeof Spec>, Status>;
type Entry = Static<typeof Spec>['maintenanceEventsReschedule'][number];

const CLUSTERS = Object.values(IDENTITIES).map(({ resource }) => resource);
/** Sending it again is harmless, so a lost reply is waited for no longer than this. */
const RESEND_AFTER = 60_000;

export function maintenanceEventsKind(options: Options): AnyKind {
  return defineKind({
    resource: MAINTENANCE_EVENTS,
    controllerSuffix: 'maintenance',
    spec: Spec,
    crd: { status: Status },
    driftPolicies: ['report'],
    access: [
      { resource: SECRETS, verbs: ['get'] },
      ...CLUSTERS.map((resource): Access => ({ resource, verbs: ['list'] })),
    ],
    decide: (snapshot) => assess(options, snapshot),
  });
}

export const RESCHEDULING: Operation = {
  resource: MAINTENANCE_EVENTS,
  pending: (object) => dueOf(entriesOf(object), memoryOf(object)).map((entry) => entry.maintenanceEventId),
  requireConsent: (options, object, id) =>
    requireOwnersConsent(options, object, CLUSTERS, ({ status }) =>
      Boolean(status?.maintenanceEvents?.[0]?.upcoming?.some((event) => event.id === id)),
    ),
};

export const timeFaults = (object: KubeObject): string[] =>
  entriesOf(object).flatMap((entry, index) => timeFault(entry, index) ?? []);

function timeFault({ scheduledStartTime: time }: Entry, index: number): string | undefined {
  if (/^\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)$/.test(time) && Date.parse(time)) return undefined;
  return `spec.maintenanceEventsReschedule[${index}].scheduledStartTime must be in UTC, such as 2027-03-09T04:30:00Z`;
}

const entriesOf = ({ spec }: KubeObject): Entry[] =>
  (spec as Static<typeof Spec> | undefined)?.maintenanceEventsReschedule ?? [];
const keyOf = (entry: Entry): string => digest([entry.maintenanceEventId, entry.scheduledStartTime]);
const dueOf = (entries: Entry[], { claims }: Pick<Memory, 'claims'>): Entry[] =>
  entries.filter((entry) => claims[keyOf(entry)]?.state !== 'done');

function* assess(options: Options, snapshot: Moment): Reads<Decision<Status>> {
  const { object, memory, now } = snapshot;
  const entries = object.spec.maintenanceEventsReschedule;
  const spent = Object.entries(memory.claims).filter(
    ([key, { state, at }]) =>
      !entries.map(keyOf).includes(key) || (state === 'open' && now >= at + RESEND_AFTER),
  );
  const due = dueOf(entries, memory);
  const actions: Action<Status>[] = [];
  let obstacle: Verdict | undefined;
  for (const entry of due) {
    const api = yield* connect(options, object);
    const fault = timeFault(entry, entries.indexOf(entry));
    const refusal = fault
      ? invalidSpec(fault)
      : yield* orProblem(RESCHEDULING.requireConsent(options, object, entry.maintenanceEventId));
    if (refusal instanceof Problem) obstacle ??= refusal.verdict;
    else actions.push(reschedule(api, entry));
  }
  const last = entries.findLast((entry) => !due.includes(entry));
  return {
    verdict: obstacle ?? ready('Completed'),
    status: last && { currentRescheduledEvent: last },
    remember: { claims: Object.fromEntries(spent.map(([key]) => [key, 'forget'])) },
    actions,
  };
}

function reschedule(api: Api, entry: Entry): Action<Status> {
  const { maintenanceEventId: id, scheduledStartTime } = entry;
  const summary = `move maintenance event ${id} to ${scheduledStartTime}`;
  return {
    summary,
    event: 'Updated',
    independent: true,
    once: { key: keyOf(entry), ifUnsure: { askAgain: 'It is sent again shortly' } },
    *run() {
      try {
        const target = path`/operations/maintenance-events/${id}/v2/reschedule-maintenance-event/v2/`;
        yield* api.send(summary, 'PUT', target, { scheduledStartTime });
      } catch (error) {
        const isRefusal =
          error instanceof ApiRefusal && error.isVendors && [400, 404, 409, 422].includes(error.status);
        throw isRefusal ? stall('Refused', error.message) : error;
      }
    },
  };
}
