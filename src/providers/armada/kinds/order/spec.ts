import Type from 'typebox';
import type { Static } from 'typebox';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import { objectOf, optionalFlag, optionalInteger, optionalText, text } from '../../../../sdk/schema.ts';
import type { Stored } from '../../status.ts';
import { targetState } from '../../target-state.ts';

const revisionHistoryLimit = optionalInteger(
  'Not acted on here; a warning says so. Set it on the charts.',
  'int32',
);

export const GroupSpec = objectOf(
  'Charts that are rolled out together or in order, and removed in reverse.',
  {
    chart_group: Type.Array(Type.String(), { description: 'The names of its ArmadaCharts.' }),
    sequenced: optionalFlag('Enable each chart only once those before it are ready, not all at once.'),
    test_charts: optionalFlag('Run the tests of those charts that do not set `test.enabled`.'),
    target_state: targetState('its manifest'),
    name: optionalText('A name for people.'),
    description: optionalText('A note for people.'),
    revisionHistoryLimit,
  },
);

export const ManifestSpec = objectOf(
  'Groups that are rolled out one after another, and removed in reverse.',
  {
    chart_groups: Type.Array(Type.String(), { description: 'The names of its ArmadaChartGroups, in order.' }),
    release_prefix: text(
      'Starts the names of new releases under `--armada-release-prefix`, and is otherwise unused.',
    ),
    target_state: targetState('someone'),
    revisionHistoryLimit,
  },
);

/** `tidied` is the `uid/generation` for which dropped members were let go. */
export const ListFacts = Type.Object({ tidied: Type.Optional(Type.String()) });
export type ListFacts = Static<typeof ListFacts>;

/** Groups and manifests are both lists of members, and behave alike. */
export type ListSpec = Partial<Static<typeof GroupSpec> & Static<typeof ManifestSpec>>;
export type List = KubeObject<ListSpec, Stored>;

export function memberNames({ spec }: KubeObject<ListSpec | undefined>): string[] {
  return [...new Set(spec?.chart_groups ?? spec?.chart_group)];
}

export function isSequenced({ spec }: KubeObject<ListSpec | undefined>): boolean {
  return spec?.chart_groups !== undefined || spec?.sequenced === true;
}
