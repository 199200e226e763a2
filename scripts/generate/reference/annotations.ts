import { annotationChoices } from '../../../src/sdk/object-options.ts';
import { described, glossary, page } from './markdown.ts';

const MEANINGS = {
  'hawser.dev/drift-policy':
    "What happens to [drift](/concepts/drift.md): `correct`, `report` or `block`. Each kind's page has its default and its choices.",
  'hawser.dev/deletion-policy':
    'What [deleting the object](/concepts/deletion.md) does: `guarded`, `delete` or `retain`.',
  'hawser.dev/ignore-drift':
    'The paths that are [not drift](/concepts/drift.md#ignoring-a-field), separated by commas. `*` stands for any text.',
  'hawser.dev/paused':
    '`"true"` stops all requests to the external system. A deletion waits too, unless the object is retained.',
  'hawser.dev/interval': 'The time between two checks of this object, `1s` or more.',
  'hawser.dev/reconcile-requested-at':
    'Any new value brings a check now, and is echoed in `status.lastHandledReconcileAt`.',
  'hawser.dev/adopt':
    'The id of an existing cluster, or the name of an existing topic, release or user, that this object may [take over](/guides/recover.md#adopt-what-asks-for-it).',
  'hawser.dev/allowed-namespaces':
    'On an object that others refer to: the namespaces that may, separated by commas, or `*`.',
};

export function annotationsPage(): string {
  const keys = [...annotationChoices({ driftPolicies: [] }).keys()];
  return page(
    'Annotations',
    "Any object of Hawser's kinds can have these. [Each provider](README.md) lists those that it reads elsewhere, such as on a Secret.",
    glossary(['Annotation', 'Meaning'], described(keys, MEANINGS)),
    'A misspelt `retain` must not be read as no policy at all, so any other key under `hawser.dev/`, or an unknown value, stalls the object with `InvalidAnnotation`. So does `deletion-policy` under a prefix such as `hawser.io`, or under that of the kind, such as `rabbitmq.com`.',
    "Annotations under `state.hawser.dev/` are [Hawser's own](status.md#what-is-stored). Keep them in backups, and out of your manifests.",
  );
}
