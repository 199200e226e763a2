import type { KindReference, Notes } from '../../../sdk/reference.ts';
import { APPLICATIONS } from '../kinds/applications/all.ts';
import type { Application } from '../kinds/applications/application.ts';

const STORED = {
  id: "The cluster's id.",
  'facts.account': "A digest of the account's user name.",
  'facts.marker': "The value of the cluster's tag `hawser-uid`.",
  'facts.createInDoubt': "That a create's outcome was never learnt, so a second cluster may turn up.",
  'facts.turnTakenAt': 'When the object took its turn to create, until the result shows.',
  'facts.deleteSentAt': 'When the deletion was sent.',
  'claims.create': 'The request that creates the cluster.',
  'claims.resize': 'The latest resize.',
  'claims.delete': 'The request for a two-factor delete.',
};

const OWN: Record<string, KindReference> = {
  PostgreSQL: {
    fields: {
      userRefs: 'The condition `UsersReady` then says `UsersNotManaged`.',
      clusterConfigurations:
        'They are applied once the cluster runs, and one that was set in the console is drift.',
    },
    notes: {
      "The default user's password": [
        'An edit of the Secret [changes it](/instaclustr/applications.md#configure-postgresql). Hawser sends no password when it takes over or adopts a cluster.',
        'After a change, Instaclustr may go on reporting the first password. So a Secret that is deleted then is written again with an empty one, and the object stalls with `InvalidSecret` until you fill it in.',
      ],
      'Two versions of the API': [
        "Instaclustr's documents disagree on the form of `extensions`, and on the paths of a backup and a restore. Hawser sends the newer form, and the older only if that is refused.",
      ],
    },
    stored: {
      'facts.passwordFrom': "The uid and version of the default user's Secret that the cluster has.",
      'facts.passwordSent': "That Hawser has changed the default user's password.",
    },
  },
  Cadence: {
    notes: {
      'Packaged clusters': [
        "They are in the Cadence's namespace, with the label `instaclustr.com/controlledBy: <name>`. None is created until the Cadence and all of them have passed their checks, and the Cadence is created once they run.",
        "Each takes the Cadence's region, provider, account, tier, privacy, PCI mode and `twoFactorDelete`. Its version is the newest on offer, or the oldest for OpenSearch.",
        "Its size, count and network come from its `bundled…Spec`. Without one it has 3 nodes of the `solutionSize`, and the Cadence's network with 1, 2 or 3 added to the second number.",
      ],
    },
    reasons: ['NameTaken'],
    stored: { 'facts.madePackage': 'That this Cadence created the objects of its packaged clusters.' },
  },
};

export const CLUSTERS = Object.fromEntries(
  APPLICATIONS.map((app) => [app.resource.kind, clusterReference(app)]),
);

function clusterReference(app: Application): KindReference {
  const { fields, notes, reasons = [], stored } = OWN[app.resource.kind] ?? {};
  const optional = app.fields
    .filter(({ compare }) => compare === 'ifSet')
    .map(
      ({ spec }) => [spec.replace(/\[0\]$/, '').replaceAll('[0]', '[]'), 'Compared only if set.'] as const,
    );
  return {
    fields: {
      ...Object.fromEntries(optional),
      ...(app.users && {
        userRefs:
          'Can be changed. The condition `UsersReady` has the reason `UsersCreated` once all exist, and `UsersPending` until then. A missing user holds up nothing else.',
      }),
      ...fields,
    },
    notes: { ...commonNotes(app), ...notes },
    reasons: [
      'Running',
      'Creating',
      'NotRunning',
      'OperationInProgress',
      'Resizing',
      'ResizeFailed',
      'OperationFailed',
      'ClusterFailed',
      'AlreadyManaged',
      'ClusterNotFound',
      'DuplicateClusters',
      'ExternalDeleted',
      'AwaitingConfirmation',
      ...reasons,
    ],
    stored: {
      ...STORED,
      ...(app.backups && {
        'facts.restoring': 'The name by which a restored cluster is found.',
        'facts.mirroredUntil': 'The start of the newest backup that has a ClusterBackup.',
      }),
      ...(app.machinePorts && {
        'facts.slots': "For each on-premises node, the number in its machine's name.",
      }),
      ...stored,
    },
  };
}

function commonNotes(app: Application): Notes {
  const { name, port, backups, dataCentres, links } = app;
  const hasSecret = Boolean(app.defaultUsername ?? app.hasDefaultUserInV1);
  const paragraphs = (...all: (string | false | undefined)[]): string[] =>
    all.filter((one) => typeof one === 'string');
  return {
    Creating: paragraphs(
      '[Manage clusters](/instaclustr/clusters.md) says how to create, resize, adopt and delete one.',
      !app.checksAtAdmission &&
        'The API server does not check what a new cluster needs. Hawser checks it before the create, and `hawser plan` shows the same `InvalidSpec`.',
      links &&
        "A cluster of another namespace that the spec names needs [that namespace's consent](/instaclustr/accounts.md#share-a-cluster-with-another-namespace), also when it is named by an id.",
      links?.some(({ ref }) => ref) &&
        "With a `clusterRef`, Hawser waits until that Kafka runs. Once the cluster or data centre exists, it no longer needs the Kafka's object.",
      backups &&
        "A restored cluster cannot be tagged, so Hawser finds it by its name. It has its source's settings. Only the fields that its manifest sets are compared, and they are applied once it runs.",
    ),
    Connecting: paragraphs(
      `The Service \`<name>-service\` is headless, so clients connect to port ${port}. Its Endpoints hold the running nodes that serve clients. If no node has a known role, that is all but the dashboards, ZooKeeper and controllers. If the name is taken, the Service is \`<name>-${name}-service\`, and if the object's name does not suit a Service, \`${name}-<digest>-service\`.`,
      hasSecret &&
        `The Secret \`default-user-password-<name>\` holds the default user's \`username\` and \`password\`${app.hasDefaultUserInV1 ? ', if API v1 tells them' : ''}. If the name is taken, it ends in \`-${name}\`. Hawser writes it once for each cluster that the object manages, and again if it is deleted.`,
      'Retaining the cluster leaves these objects behind. So that a foreground deletion does too, `retain` makes their namespace a second owner. `hawser plan` lists them only for a cluster that Hawser already manages.',
    ),
    'Data centres': paragraphs(
      dataCentres &&
        "Data centres are matched by `name`, so the manifest may list them in any order. The status has the manifest's order, and the Endpoints hold the nodes of all. A drift path has the manifest's index, as in `spec.dataCentres[1].nodeSize`. A data centre that only one side has is `spec.dataCentres[name=west]`.",
    ),
    Backups: paragraphs(
      backups &&
        `Hawser creates a [ClusterBackup](clusterbackup.md) named \`${backups.events[0]}-<cluster id>-<start>\` for each backup that Instaclustr lists. It stays until you delete it or the cluster goes.`,
    ),
    'On-premises machines': paragraphs(
      app.machinePorts &&
        "The condition `MachinesReady` compares the [machines'](/instaclustr/applications.md#run-on-premises) addresses with Instaclustr's, with the reason `MachinesStarting`, `AddressesMatch` or `AddressMismatch`. It also names machines that no longer serve a node, or were built from an earlier `onPremisesSpec`.",
    ),
  };
}
