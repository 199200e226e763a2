import { defineKind, type Access, type AnyKind } from '../../../../sdk/kind.ts';
import { LEASES } from '../../../../sdk/kube/lease.ts';
import { CONFIG_MAPS, EVENTS, NAMESPACES, SECRETS, type Resource } from '../../../../sdk/kube/objects.ts';
import { readMemory } from '../../../../sdk/memory.ts';
import { relate } from '../../lookup.ts';
import { namesake } from '../../migration/namesake.ts';
import { describe } from '../../release/history.ts';
import { CHARTS, GROUPS, MANIFESTS, SERVICE_ACCOUNTS, STORAGE_CLASSES } from '../../resources.ts';
import type { Options } from '../../settings.ts';
import { ChartStatus, crd, events, formatStatus, type Status } from '../../status.ts';
import { decide } from './decide.ts';
import { ChartFacts } from './facts.ts';
import { finalize, hasUninstalled } from './finalize.ts';
import { listReleases } from './list.ts';
import { newContext, observe } from './observe.ts';
import { wantedPlace } from './place.ts';
import { withPreview } from '../../preview/preview.ts';
import { ChartSpec, type Chart } from './spec.ts';

/** What it takes to drive a release. */
export function releaseAccess({ serviceAccount }: Options): Access[] {
  return [
    { resource: STORAGE_CLASSES, verbs: ['get'] },
    { resource: NAMESPACES, verbs: ['get'] },
    { resource: EVENTS, verbs: ['list'] },
    { resource: LEASES, verbs: ['get', 'create', 'patch', 'delete'], ownNamespace: true },
    ...(serviceAccount
      ? [{ resource: SERVICE_ACCOUNTS, verbs: ['impersonate' as const], names: [serviceAccount] }]
      : []),
  ];
}

export function chartKind(options: Options): AnyKind {
  const context = newContext(options);
  return defineKind<typeof ChartSpec, Status, typeof ChartFacts>({
    resource: CHARTS,
    spec: ChartSpec,
    facts: ChartFacts,
    crd: crd('act', ChartStatus),
    specMayHoldSecrets: true,
    driftPolicies: ['correct', 'report', 'block'],
    access: [
      { resource: CHARTS, verbs: ['get', 'list', 'patch'], related: true },
      { resource: GROUPS, verbs: ['list'] },
      { resource: MANIFESTS, verbs: ['list'] },
      // Metacontroller watches them, and Hawser reads them as the deployer.
      { resource: SECRETS, verbs: [], related: true },
      { resource: CONFIG_MAPS, verbs: [], related: true },
      ...releaseAccess(options),
    ],
    namesake,
    describe(chart) {
      const { release } = chart.status ?? {};
      const place = release ? { ...release, release: release.name } : wantedPlace(chart, options);
      if (!place || hasUninstalled(chart)) return undefined;
      const takesObjects =
        !chart.metadata.deletionTimestamp && readMemory(chart).facts.adopting === 'objects';
      return takesObjects ? `content of ${describe(place)}` : describe(place);
    },
    related: ({ metadata: { namespace }, spec }) => [
      relate(CHARTS, namespace, spec.dependencies ?? [], options),
      ...[SECRETS, CONFIG_MAPS].map((resource) => ({ resource, namespace, names: namedBy(spec, resource) })),
    ],
    *decide(snapshot) {
      const situation = yield* observe(snapshot, context);
      return yield* withPreview(snapshot, situation, decide(snapshot, situation, options));
    },
    finalize: (snapshot) => finalize(snapshot, context),
    list: ({ charts }: { charts: Chart[] }) => listReleases(charts, options),
    formatStatus,
    events,
  });
}

function namedBy({ source, values_from: entries = [] }: ChartSpec, { kind }: Resource): string[] {
  const references = [...entries, ...(source.secret_ref ? [{ kind: 'Secret', ...source.secret_ref }] : [])];
  return [...new Set(references.filter((one) => one.kind === kind).map(({ name }) => name))];
}
