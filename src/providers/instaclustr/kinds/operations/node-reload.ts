import Type from 'typebox';
import type { Static } from 'typebox';
import { objectIn, textIn, type JsonObject } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import { defineKind, type Action, type AnyKind, type Decision, type Snapshot } from '../../../../sdk/kind.ts';
import { SECRETS } from '../../../../sdk/kube/objects.ts';
import { memoryOf } from '../../../../sdk/memory.ts';
import { remember, type Reads } from '../../../../sdk/requests.ts';
import { optionalList, optionalObject, optionalText, text } from '../../../../sdk/schema.ts';
import { ready, stalled, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { ApiRefusal, connect, path, type Api } from '../../api.ts';
import { NODE_RELOADS, POSTGRESQLS } from '../../resources.ts';
import { credentialsSecretRef } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { WHILE_BUSY } from '../clusters/remote.ts';
import { copied } from '../clusters/status.ts';
import { requireOwnersConsent } from '../consent.ts';
import type { Operation } from './operation.ts';

const Spec = Type.Object(
  {
    nodes: Type.Array(Type.Object({ nodeID: text("The node's id, from its cluster's status.") }), {
      description: 'The nodes to reload, one at a time and in this order. Each is reloaded once.',
    }),
    credentialsSecretRef,
  },
  { description: "Reloads PostgreSQL nodes, which puts their cluster's configuration into effect." },
);
const node = { nodeID: optionalText('Its id.') };
const operation = copied('operationId', 'status', 'message', 'timeCreated', 'timeModified');
const Status = Type.Object({
  pendingNodes: optionalList('Those that are still to come.', Type.Object(node)),
  nodeInProgress: optionalObject('The one that is being reloaded.', node),
  currentOperationStatus: optionalObject('Its reload.', operation),
  completedNodes: optionalList('Those that were reloaded.', Type.Object(node)),
  failedNodes: optionalList('Those that do not exist, or whose reload failed.', Type.Object(node)),
});
const Facts = Type.Partial(
  Type.Object({
    completed: Type.Array(Type.String()),
    failed: Type.Array(Type.String()),
    /** `after` is the operation that the node had before, or empty. The replaced operator's reload has none. */
    current: Type.Object({ node: Type.String(), since: Type.Number(), after: Type.Optional(Type.String()) }),
  }),
);
type Status = Static<typeof Status>;
type Facts = Static<typeof Facts>;
type Progress = Required<Omit<Facts, 'current'>> & Pick<Facts, 'current'>;
type Moment = Snapshot<Static<typeof Spec>, Status, Facts>;

/** A request whose reply was lost, and that has not shown by then, never arrived. */
const SHOWS_WITHIN = 5 * 60_000;
/** No document has the word for a failure, so a reload that takes longer has failed. */
const ENDS_WITHIN = 30 * 60_000;
const RELOADING = waiting('Reloading', 'The nodes are being reloaded, one at a time', WHILE_BUSY);

export function nodeReloadKind(options: Options): AnyKind {
  return defineKind({
    resource: NODE_RELOADS,
    spec: Spec,
    crd: { status: Status },
    facts: Facts,
    driftPolicies: ['report'],
    access: [
      { resource: SECRETS, verbs: ['get'] },
      { resource: POSTGRESQLS, verbs: ['list'] },
    ],
    decide: (snapshot) => assess(options, snapshot),
  });
}

export const RELOADING_NODES: Operation = {
  resource: NODE_RELOADS,
  pending(object) {
    const moment = { object, memory: memoryOf(object, Facts), now: 0 } as Moment;
    return object.spec ? pendingOf(moment, { ...progressOf(moment), current: undefined }) : [];
  },
  requireConsent: (options, object, id) =>
    requireOwnersConsent(options, object, [POSTGRESQLS], ({ status }) =>
      Boolean(status?.dataCentres?.some(({ nodes }) => nodes?.some((each) => each.id === id))),
    ),
};

const reloadPath = (id: string): string => path`/operations/applications/postgresql/nodes/v2/${id}/reload`;

function* assess(options: Options, snapshot: Moment): Reads<Decision<Status>> {
  const { object, memory, now } = snapshot;
  const progress = progressOf(snapshot);
  const claim = memory.claims.reload;
  const sent = claim?.subject === progress.current?.node && claim?.state !== 'refused' ? claim : undefined;
  const current = sent || progress.current?.after === undefined ? progress.current : undefined;
  const [id, ...later] = current ? [current.node] : pendingOf(snapshot, { ...progress, current });
  if (id === undefined) return report(snapshot, { ...progress, current });

  const api = yield* connect(options, object);
  yield* RELOADING_NODES.requireConsent(options, object, id);
  // A node that was never reloaded may answer 404 too.
  const reply = yield* api.find(`read the reload of node ${id}`, reloadPath(id));
  const latest = objectIn(reply);
  if (!current) {
    const begun = { ...progress, current: { node: id, since: now, after: textIn(latest.operationId) } };
    const then = later.length > 0 ? `, and then ${later.join(', ')}` : '';
    const { status } = report(snapshot, { ...progress, current });
    return { verdict: RELOADING, status, actions: [reload(api, begun, then)] };
  }

  const ours = reply !== undefined && textIn(latest.operationId) !== current.after ? latest : undefined;
  if (!ours && sent?.state === 'open' && now >= sent.at + SHOWS_WITHIN)
    return { verdict: RELOADING, remember: { claims: { reload: 'forget' } } };
  if (ours?.status === 'COMPLETED') return report(snapshot, ended(progress, 'completed', id));
  const isGone = reply === undefined && current.after !== '';
  if (isGone || /FAIL|ERROR|CANCEL/.test(textIn(ours?.status)) || now >= current.since + ENDS_WITHIN)
    return report(snapshot, ended(progress, 'failed', id));
  return report(snapshot, progress, ours);
}

/** The replaced operator kept it in the status alone. */
function progressOf({ object: { status = {} }, memory: { facts }, now }: Moment): Progress {
  if (facts.completed) return { completed: [], failed: [], ...facts };
  const ids = (nodes: Status['failedNodes'] = []): string[] => nodes.flatMap(({ nodeID }) => nodeID ?? []);
  const id = status.nodeInProgress?.nodeID;
  const current = id ? { node: id, since: now } : undefined;
  return { completed: ids(status.completedNodes), failed: ids(status.failedNodes), current };
}

function pendingOf({ object }: Moment, { completed, failed, current }: Progress): string[] {
  const ids = new Set(object.spec.nodes.map(({ nodeID }) => nodeID));
  return [...ids].filter((id) => ![...completed, ...failed, current?.node].includes(id));
}

function ended(progress: Progress, how: 'completed' | 'failed', id: string): Progress {
  return { ...progress, [how]: [...progress[how], id], current: undefined };
}

function report(snapshot: Moment, progress: Progress, latest?: JsonObject): Decision<Status> {
  const { completed, failed, current } = progress;
  const pending = pendingOf(snapshot, progress);
  const listOf = (ids: string[]): Status['failedNodes'] => unlessEmpty(ids.map((nodeID) => ({ nodeID })));
  return {
    verdict: current || pending.length > 0 ? RELOADING : verdictOn(failed),
    remember: { facts: { ...progress, current: current ?? null } },
    status: {
      pendingNodes: listOf(pending),
      nodeInProgress: current && { nodeID: current.node },
      currentOperationStatus:
        latest && Object.fromEntries(Object.keys(operation).map((key) => [key, textIn(latest[key])])),
      completedNodes: listOf(completed),
      failedNodes: listOf(failed),
    },
  };
}

function verdictOn(failed: string[]): Verdict {
  if (failed.length === 0) return ready('Completed');
  return stalled(
    'ReloadFailed',
    `Not reloaded: ${failed.join(', ')}. To try again, create another NodeReload`,
  );
}

function reload(api: Api, progress: Required<Progress>, then: string): Action<Status> {
  const { node: id } = progress.current;
  const summary = `reload node ${id}`;
  return {
    summary: summary + then,
    event: 'ReloadStarted',
    once: { key: 'reload', subject: id, ifUnsure: { askAgain: 'It is sent again if it does not show' } },
    *run() {
      yield* remember({ facts: progress });
      try {
        yield* api.send(summary, 'POST', reloadPath(id));
      } catch (error) {
        if (error instanceof ApiRefusal && error.isVendors && error.status === 404)
          yield* remember({ facts: { ...ended(progress, 'failed', id), current: null } });
        throw error;
      }
    },
  };
}
