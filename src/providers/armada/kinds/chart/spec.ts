import Type from 'typebox';
import type { Static, TOptional, TSchema } from 'typebox';
import type { Snapshot } from '../../../../sdk/kind.ts';
import type { KubeObject, Resource } from '../../../../sdk/kube/objects.ts';
import {
  freeForm,
  integerOrString,
  oneOf,
  optionalFlag,
  optionalInteger,
  optionalList,
  optionalText,
  optionalTextMap,
  text,
} from '../../../../sdk/schema.ts';
import type { MinReady } from '../../release/readiness.ts';
import type { Status, Stored } from '../../status.ts';
import { targetState } from '../../target-state.ts';
import type { ChartFacts } from './facts.ts';

const { Optional } = Type;
const seconds = (description: string) => optionalInteger(description, 'int64');

function section<Fields extends Record<string, TSchema>>(
  description: string,
  fields: Fields,
): TOptional<Type.TObject<Fields>> {
  return Optional(Type.Object(fields, { description })) as TOptional<Type.TObject<Fields>>;
}

const steps = (description: string) =>
  optionalList(
    description,
    Type.Object({
      type: text('`job` (CronJobs too), `cronjob` or `pod`.'),
      name: optionalText('A note for the reader. It selects nothing.'),
      labels: optionalTextMap('Selects the objects. At least one label is needed.'),
    }),
  );

const NOT_ACTED_ON = 'Not acted on; a warning says so.';

export const ChartSpec = Type.Object(
  {
    chart_name: text("A name for people. Helm uses the one in the chart's Chart.yaml."),
    release: text("The Helm release's name."),
    namespace: optionalText(
      'Where to install, under `--armada-target-namespaces`. Otherwise a warning if it differs.',
    ),
    target_state: targetState('its group'),
    source: Type.Object(
      {
        type: text('`helm`, `oci`, `git`, `tar` or `local`.'),
        location: text(
          'The URL of a Helm repository, a git repository or an archive; `oci://HOST/PATH/CHART`; or a folder in a chart root.',
        ),
        chart: optionalText("For `helm`: the chart's name in the repository. `chart_name` when absent."),
        version: optionalText(
          'For `helm` and `oci`: a version or a range, and for `oci` also a tag or a digest. The latest when absent.',
        ),
        plain_http: optionalFlag('For `oci`: the registry speaks http, not https.'),
        secret_ref: section("Credentials and a CA, from a Secret in this object's namespace.", {
          name: text("The Secret's name."),
        }),
        subpath: optionalText(
          "The chart's folder inside a `git`, `tar` or `local` source. For a packaged chart, the chart's name.",
        ),
        reference: optionalText('For `git`: a branch, tag, commit or full ref. `master` when absent.'),
        proxy_server: optionalText('The URL of an HTTP proxy to fetch through.'),
        auth_method: optionalText('`SSH` states that a `git` location is an ssh one.'),
      },
      { description: "Where the chart's files are." },
    ),
    dependencies: optionalList(
      'ArmadaCharts whose sources become subcharts of this one. It is not an ordering.',
      Type.String(),
    ),
    values: Optional(
      freeForm({ description: "Merged over the chart's own values, and over `values_from`." }),
    ),
    values_from: optionalList(
      "Values from Secrets and ConfigMaps in this object's namespace. Later entries win.",
      Type.Object({
        kind: oneOf(['Secret', 'ConfigMap'], { description: 'What holds them.' }),
        name: text('Its name.'),
        values_key: optionalText('The key to read. `values.yaml` when absent.'),
        target_path: optionalText(
          "Sets this one value, such as `db.users[0].password`, to the key's text. It wins over `values`.",
        ),
        optional: optionalFlag('Go on without it if there is no such Secret or ConfigMap.'),
      }),
    ),
    crd_policy: Optional(
      oneOf(['create', 'update', 'skip'], {
        description:
          'For what is under `crds/`. `create` makes the missing ones before each install and upgrade, and `update` also applies those that differ. When absent, only an install makes them.',
      }),
    ),
    timeout: Optional(Type.Integer({ description: 'Stands in for `wait.timeout`.' })),
    wait: section('What must be ready before the chart counts as deployed.', {
      timeout: seconds('Seconds for Helm and the wait together. 900 when absent.'),
      labels: optionalTextMap(
        'Also wait for the Jobs and Pods with these labels, or narrow `resources` by them.',
      ),
      native: section("The wait for the release's own workloads, volume claims and custom resources.", {
        enabled: optionalFlag(
          'False skips it. True makes Helm wait as well, so that post hooks run after it.',
        ),
        skip_kinds: optionalList(
          'Kinds that Hawser does not wait for, such as one that only a later chart makes ready.',
          Type.String(),
        ),
      }),
      resources: optionalList(
        'Wait for these instead of Jobs and Pods. Each entry must match an object.',
        Type.Object({
          type: text('`job`, `pod`, `deployment`, `daemonset` or `statefulset`.'),
          labels: optionalTextMap('Added to `wait.labels`.'),
          min_ready: Optional(
            integerOrString({ description: 'Replicas that must be available: a count, or such as `80%`.' }),
          ),
        }),
      ),
    }),
    test: section("The chart's own tests, run once for each revision when it is ready.", {
      enabled: optionalFlag("When absent, its group's `test_charts` decides."),
      timeout: seconds('Seconds for the tests. 300 when absent.'),
      options: section('Test options.', { cleanup: optionalFlag('Delete the test Pods afterwards.') }),
    }),
    install: Optional(freeForm({ description: 'Accepted for older manifests, and not acted on.' })),
    upgrade: section('How an installed release is upgraded.', {
      no_hooks: optionalFlag("Skip the chart's hooks on an upgrade."),
      options: section('Upgrade options.', {
        force: optionalFlag("Replace objects instead of patching them (Helm's `--force-replace`)."),
        recreate_pods: optionalFlag(NOT_ACTED_ON),
      }),
      pre: section('Steps before an upgrade.', {
        delete: steps('Objects to delete first, such as Jobs, whose templates cannot change.'),
        update: steps(NOT_ACTED_ON),
        create: steps(NOT_ACTED_ON),
      }),
      post: section('Steps after an upgrade.', { create: steps(NOT_ACTED_ON) }),
    }),
    remediation: section('What happens when an install, an upgrade or a test fails.', {
      max_tries: Optional(
        Type.Integer({
          format: 'int32',
          minimum: 1,
          description:
            'Runs for one spec, before the chart stalls. When absent, 1 under `rollback`, and otherwise no limit.',
        }),
      ),
      rollback: optionalFlag(
        'Return to the revision before, when an upgrade has used its tries, is not ready in time, or fails its tests.',
      ),
    }),
    protected: section('With this, a run that failed is not repeated until someone asks.', {
      continue_processing: optionalFlag('Let the rollout go on past this chart when it has failed.'),
    }),
    delete: section('How the release is uninstalled.', {
      timeout: seconds('Seconds for the release and its objects to go. 300 when absent.'),
    }),
    revisionHistoryLimit: optionalInteger('Revisions that Helm keeps. 10 when absent; 0 keeps all.', 'int32'),
  },
  { description: 'One Helm release.' },
);

/** Objects of one kind, chosen by label. */
export interface Selection {
  resource: Resource;
  labelSelector: string;
}

export interface Awaited extends Selection {
  /** The release's, when absent. */
  namespace?: string;
  minReady?: MinReady;
  /** It must be true, and of the object's present generation. */
  condition?: string;
  /** What it means when nothing matches. */
  ifNone: 'wait' | 'warn' | 'pass';
}

export type ChartSpec = Static<typeof ChartSpec> & {
  /** From a `v1` chart, whose selections have other rules, and whose source is always a packaged chart. */
  v1?: { awaited: Awaited[]; deletedBeforeUpgrade: Selection[] };
};
export type Chart = KubeObject<ChartSpec, Stored>;
export type ChartSnapshot = Snapshot<ChartSpec, Status, ChartFacts>;

/** In seconds. Zero means "not set", as it did to the Go operator. */
export function timeouts(spec: ChartSpec): Record<'deploy' | 'test' | 'uninstall', number> {
  const given = (value: number | undefined): number | undefined =>
    value !== undefined && value > 0 ? Math.min(Number(value), 2 ** 31) : undefined;
  return {
    deploy: given(spec.wait?.timeout) ?? given(spec.timeout) ?? 900,
    test: given(spec.test?.timeout) ?? 300,
    uninstall: given(spec.delete?.timeout) ?? 300,
  };
}
