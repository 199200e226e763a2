import { digest } from '../../../../data/digest.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import { valueAt } from '../../../../data/paths.ts';
import { differences, isHeld, type Field } from '../../../../sdk/fields.ts';
import type { Action, Decision } from '../../../../sdk/kind.ts';
import { isIgnored } from '../../../../sdk/object-options.ts';
import { ready, stalled, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { path, type Api } from '../../api.ts';
import type { Context } from './context.ts';
import { changedCluster, compareCluster, type ClusterDifference, type ClusterField } from './fields.ts';
import { clusterPath, isBusy, WHILE_BUSY, type RemoteCluster } from './remote.ts';
import type { ClusterStatus } from './status.ts';

/** How long a resize may be on its way before the cluster shows it. */
const RESIZE_SHOWS_WITHIN = 70_000;
const RESIZING = waiting('Resizing', 'The cluster is being resized', WHILE_BUSY);
const CONFLICT = 'Instaclustr cannot make that change to an existing cluster; make the spec match it again';

/** What it takes to bring an existing cluster in line with its spec. */
export function decideUpdate(context: Context, api: Api, remote: RemoteCluster): Decision<ClusterStatus> {
  const fields = compare(context, remote);
  const differing = (differences(fields) as ClusterDifference[]).filter(
    (one) => !isIgnored(context.objectOptions, one.path),
  );
  const toResize = differing.filter((one) => updateFor(one, remote) === 'resize');
  const toSet = differing.filter((one) => updateFor(one, remote) === 'settings');
  const subject = digest([
    toResize.map(({ map, desired }) => [map.api, desired]),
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
          "Instaclustr says that the cluster's last operation failed; edits are still applied",
        )
      : ready('Running'),
    actions:
      toResize.length > 0
        ? [...settings, resize(context, api, remote, { toResize, toSet }, subject)]
        : settings,
    // Either it has taken effect, or its reply was lost and the idle cluster shows that it never arrived.
    remember: sent || toResize.length === 0 ? { claims: { resize: 'forget' } } : undefined,
  };
}

function compare({ app, object, memory }: Context, remote: RemoteCluster): ClusterDifference[] {
  const fields = compareCluster(app, object, remote);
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
  const summary = `resize cluster "${remote.name}"`;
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
      // With the settings that have just been sent, which would otherwise be put back.
      const target = app.resizable(changedCluster(remote, without(held, [...toResize, ...toSet])));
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
