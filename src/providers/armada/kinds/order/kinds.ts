import { defineKind, type AnyKind, type Kind } from '../../../../sdk/kind.ts';
import { relate } from '../../lookup.ts';
import { CHARTS, GROUPS, MANIFESTS } from '../../resources.ts';
import type { Options } from '../../settings.ts';
import { crd, events, formatStatus, ListStatus, type Status } from '../../status.ts';
import { decide } from './rollout.ts';
import { GroupSpec, ListFacts, ManifestSpec, memberNames, type ListSpec } from './spec.ts';
import { finalize, retain } from './teardown.ts';

type Behaviour = Omit<
  Kind<ListSpec, Status, ListFacts>,
  'resource' | 'spec' | 'crd' | 'facts' | 'related' | 'rules' | 'identity'
>;

function behaviour(options: Options): Behaviour & { facts: typeof ListFacts } {
  return {
    facts: ListFacts,
    // A list has nothing outside to drift. The choices are there so that a whole site can carry one.
    driftPolicies: ['correct', 'report', 'block'],
    access: [
      { resource: CHARTS, verbs: ['get', 'list', 'patch', 'delete'], related: true },
      { resource: GROUPS, verbs: ['get', 'list', 'patch', 'delete'], related: true },
      { resource: MANIFESTS, verbs: ['list'], related: true },
    ],
    decide: (snapshot) => decide(snapshot, options),
    finalize: (snapshot) => finalize(snapshot, options),
    retain: (snapshot) => retain(snapshot, options),
    formatStatus,
    events,
  };
}

export function groupKind(options: Options): AnyKind {
  return defineKind<typeof GroupSpec, Status, typeof ListFacts>({
    ...behaviour(options),
    resource: GROUPS,
    spec: GroupSpec,
    crd: crd('acg', ListStatus),
    related: (group) => [
      relate(CHARTS, group.metadata.namespace, memberNames(group), options),
      // A manifest's status moves when an earlier group is done, which may make it this one's turn.
      {
        resource: MANIFESTS,
        namespace: options.crossNamespace ? undefined : group.metadata.namespace,
        labels: {},
      },
    ],
  });
}

export function manifestKind(options: Options): AnyKind {
  return defineKind<typeof ManifestSpec, Status, typeof ListFacts>({
    ...behaviour(options),
    resource: MANIFESTS,
    spec: ManifestSpec,
    crd: crd('amf', ListStatus),
    related: (manifest) => [relate(GROUPS, manifest.metadata.namespace, memberNames(manifest), options)],
  });
}
