import { digest } from '../../../../data/digest.ts';
import type { Json } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import { valueAt } from '../../../../data/paths.ts';
import { differences, isHeld, type Field } from '../../../../sdk/fields.ts';
import type { Action, Decision } from '../../../../sdk/kind.ts';
import { isIgnored } from '../../../../sdk/object-options.ts';
import { orProblem, type Reads } from '../../../../sdk/requests.ts';
import { Problem, ready, stalled, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { path, type Api } from '../../api.ts';
import { resizeBody } from '../applications/application.ts';
import { neverCompared, noteOnEdit } from '../read-once.ts';
import type { Context } from './context.ts';
import { centreNames } from './data-centres.ts';
import {
  changedCluster,
  compareCluster,
  createBody,
  markerOf,
  type ClusterDifference,
  type ClusterField,
} from './fields.ts';
import { requireLinkConsent, type Linked } from './links.ts';
import { clusterPath, isBusy, WHILE_BUSY, type RemoteCluster } from './remote.ts';
import { centreFaults } from './rules.ts';
import type { ClusterStatus } from './status.ts';

/** How long a resize may be on its way before the cluster shows it. */
const RESIZE_SHOWS_WITHIN = 70_000;
const RESIZING = waiting('Resizing', 'The cluster is being resized', WHILE_BUSY);
const CONFLICT = 'Instaclustr cannot make that change to an existing cluster; make the spec match it again';

/** What it takes to bring an existing cluster in line with its spec. */
export function* decideUpdate(
  context: Context,
  api: Api,
  remote: RemoteCluster,
  linked: Linked,
): Reads<Decision<ClusterStatus>> {
  const isIdle = remote.status === 'RUNNING' && !isBusy(remote);
  const { extension } = context;
  const more = isIdle && extension.maintain ? yield* extension.maintain(context, api, remote) : {};
  const own = compareCluster(context.app, context.object, remote);
  for (const one of own) {
    if (one.map.update === 'addition' && !one.matches)
      one.forbidden = linked.obstacle ?? (yield* objectionToCentre(context, one.map.centre ?? 0));
  }
  const decision = decideResize(context, api, remote, withKnownEdits(context, own));
  if (!decision.fields) return decision;
  return {
    ...decision,
    verdict: more.verdict ?? decision.verdict,
    fields: [...decision.fields, ...withKnownEdits(context, more.fields ?? [])],
    // First, since a resize makes the cluster busy.
    actions: [...(more.actions ?? []), ...(decision.actions ?? [])],
    remember: { ...more.remember, ...decision.remember },
  };
}

function* objectionToCentre(context: Context, index: number): Reads<Verdict | undefined> {
  const faults = centreFaults(context.app, context.object.spec, index);
  if (faults.length > 0) return stalled('InvalidSpec', faults.join('; '));
  const refusal = yield* orProblem(requireLinkConsent(context));
  return refusal instanceof Problem ? refusal.verdict : undefined;
}

function decideResize(
  context: Context,
  api: Api,
  remote: RemoteCluster,
  fields: ClusterDifference[],
): Decision<ClusterStatus> {
  const differing = (differences(fields) as ClusterDifference[]).filter(
    (one) => !isIgnored(context.objectOptions, one.path),
  );
  const toResize = differing.filter((one) => /^(resize|addition)$/.test(updateFor(one, remote) ?? ''));
  const toSet = differing.filter((one) => updateFor(one, remote) === 'settings');
  const subject = digest([
    // By the manifest's index, since the reply's may change from read to read.
    toResize.map(({ map, desired }) => [
      (map.api ?? map.spec).replace(/\[\d+]/, `[${map.centre ?? 0}]`),
      desired,
    ]),
    context.objectOptions.reconcileRequestedAt,
    // It answers a refusal, so the resize is then a new request.
    ...(context.object.spec.resizeSettings?.[0]?.downsizeAcknowledged ? ['acknowledged'] : []),
  ]);
  const claim = context.memory.claims.resize;
  const sent = claim?.subject === subject && claim.state !== 'refused' ? claim : undefined;

  // A busy cluster may show old sizes or new ones, so it is compared only once it is idle again.
  if (remote.status !== 'RUNNING' || isBusy(remote)) {
    return { verdict: whileBusy(context, remote, toSet.length > 0 || (toResize.length > 0 && !sent)) };
  }

  const hasFailed = remote.currentClusterOperationStatus === 'OPERATION_FAILED';
  const settings = toSet.length > 0 ? [changeSettings(api, remote, toSet)] : [];
  const decision = { fields, conflict: CONFLICT, actions: settings };
  if (sent?.state === 'done' && (hasFailed || context.now >= sent.at + RESIZE_SHOWS_WITHIN)) {
    const retry = 'change the spec, or give hawser.dev/reconcile-requested-at a new value';
    return {
      ...decision,
      verdict: stalled('ResizeFailed', `The resize did not take effect. To try again, ${retry}`),
    };
  }
  if (sent && context.now < sent.at + RESIZE_SHOWS_WITHIN) return { ...decision, verdict: RESIZING };
  return {
    ...decision,
    verdict: hasFailed
      ? stalled(
          'OperationFailed',
          "Instaclustr says that the cluster's last operation failed; ask its support. Edits are still applied",
        )
      : ready('Running', noteOnEdit(context.object, readOnce(context))),
    actions:
      toResize.length > 0
        ? [...settings, resize(context, api, remote, { toResize, toSet }, subject)]
        : settings,
    // Either it has taken effect, or its reply was lost and the idle cluster shows that it never arrived.
    remember: sent || toResize.length === 0 ? { claims: { resize: 'forget' } } : undefined,
  };
}

const readOnce = ({ app, extension }: Context): string[] => [
  'restoreFrom',
  'pgRestoreFrom',
  ...neverCompared(app.fields),
  ...(extension.readOnce ?? []),
];

function withKnownEdits<T extends Field>({ object, memory }: Context, fields: T[]): T[] {
  const flagged = (name: string): boolean =>
    object.metadata.annotations?.[`instaclustr.com/${name}`] === 'true';
  // The replaced operator dropped an edit made while the cluster was busy, and left only this behind.
  const wasQueued = flagged('updateQueued') && !flagged('externalChanges');
  // A restore has its source's settings, and what the manifest adds to those is yet to be applied.
  const wasRestored = memory.facts.restoring !== undefined;
  return !memory.ledger && (wasQueued || wasRestored)
    ? fields.map((one) => ({ ...one, edited: true }))
    : fields;
}

function updateFor(
  { map, desired, observed }: ClusterDifference,
  remote: RemoteCluster,
): ClusterField['update'] {
  return map.allows?.(desired, observed, remote) === false ? undefined : map.update;
}

function whileBusy({ memory }: Context, { status }: RemoteCluster, hasDifferences: boolean): Verdict {
  if (status === 'FAILED') return stalled('ClusterFailed', 'The cluster is FAILED; ask Instaclustr support');
  const queued = hasDifferences ? '; edits are queued until it is idle' : '';
  if (status !== 'RUNNING') return waiting('NotRunning', `The cluster is ${status}${queued}`, WHILE_BUSY);
  if (memory.claims.resize && memory.claims.resize.state !== 'refused')
    return { ...RESIZING, message: RESIZING.message + queued };
  return waiting('OperationInProgress', `Instaclustr is working on the cluster${queued}`, WHILE_BUSY);
}

function changeSettings(api: Api, remote: RemoteCluster, fixes: ClusterDifference[]): Action<ClusterStatus> {
  const summary = `change the settings of cluster "${remote.name}"`;
  return {
    summary,
    fixes,
    event: 'Updated',
    *run(held) {
      const target = changedCluster(remote, without(held, fixes));
      // Either may be cleared if it is left out.
      yield* api.send(summary, 'PUT', path`/operations/clusters/v2/${remote.id}/change-settings/v2`, {
        description: target.description ?? '',
        twoFactorDelete: valueAt(target, 'twoFactorDelete[0]'),
      });
    },
  };
}

function resize(
  context: Context,
  api: Api,
  remote: RemoteCluster,
  { toResize, toSet }: Record<'toResize' | 'toSet', ClusterDifference[]>,
  subject: string,
): Action<ClusterStatus> {
  const { app, object } = context;
  const isAddition = ({ map }: ClusterDifference): boolean => map.update === 'addition';
  const names = toResize
    .filter(isAddition)
    .map(({ map }) => `"${centreNames(object.spec)[map.centre ?? 0]}"`);
  const summary = [
    ...(names.length < toResize.length ? [`resize cluster "${remote.name}"`] : []),
    ...names.map((name) => `add data centre ${name} to cluster "${remote.name}"`),
  ].join(', then ');
  return {
    summary,
    fixes: toResize,
    event: 'ResizeStarted',
    once: {
      key: 'resize',
      subject,
      ifUnsure: { askAgain: 'It is sent again once the cluster is seen idle' },
    },
    *run(held) {
      const due = without(held, toResize);
      const sizes = due.filter((one) => !isAddition(one));
      // With the settings that have just been sent, which would otherwise be put back.
      const cluster = changedCluster(remote, [...sizes, ...without(held, toSet)]);
      // Nothing says that one request may both resize and add, or add several.
      if (sizes.length === 0) {
        const wanted = createBody(app, object, markerOf(remote)).dataCentres as Json[];
        (cluster.dataCentres as Json[]).push(wanted[due[0]?.map.centre ?? 0] ?? null);
      }
      const target = app.resizable?.(cluster, object.spec) ?? resizeBody(cluster, 'dataCentres');
      yield* api.send(summary, 'PUT', clusterPath(app, remote.id), {
        ...target,
        resizeSettings: unlessEmpty(object.spec.resizeSettings ?? []),
      });
      return { verdict: RESIZING };
    },
  };
}

function without(held: readonly Field[], fields: ClusterDifference[]): ClusterDifference[] {
  return fields.filter((one) => !isHeld(held, one.path));
}
