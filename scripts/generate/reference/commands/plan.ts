import type { PlanAction, PlanEntry } from '../../../../src/commands/plan/entries.ts';
import type { Plan } from '../../../../src/commands/plan/plan.ts';
import { glossary, OTHER_PROVIDERS, page, section, table } from '../markdown.ts';

const ACTIONS: Record<PlanAction, string> = {
  create: '`+` The external resource would be created.',
  update:
    "`~` It would be changed, or the object's protection gets weaker: `retain` is dropped, `delete` is set, or a Queue loses `deleteIfEmpty` or `deleteIfUnused`.",
  delete: '`-` It would be deleted.',
  drift: '`!` It differs, and the drift policy leaves it so.',
  blocked:
    '`!` Nothing would be done until something else changes, as when a guard holds a deletion, the API server would refuse the edit, or the resource must be adopted. The message says what.',
  unknown:
    '`?` The external system could not be read, as in an outage or when access is refused. The message says why.',
  skipped:
    "`=` The object is paused, is out of Hawser's scope, or is being deleted without Hawser's finalizer. Or it is removed and belongs to another operator, so the plan cannot tell what happens.",
  none: '`>` It is in sync, or its removal deletes nothing. The text only counts these, unless one is removed, takes a resource over or shares it.',
};

const PLAN: Record<keyof Plan, string> = {
  version: '`1`.',
  result: '`in-step` (everything is in sync), `differences` or `error`, as the exit code.',
  summary: 'The number of objects for each action.',
  clusterRead: 'False if the plan was made from the files alone.',
  objects: 'An entry for each object.',
  notes: 'What also went to standard error.',
};

const ENTRY: Record<keyof PlanEntry, string> = {
  apiVersion: "The object's.",
  kind: "The object's.",
  namespace: "The object's.",
  name: "The object's.",
  origin: '`file:line`, if it came from a file.',
  action: 'One of the [actions](#actions).',
  steps: 'What would be done, in words.',
  changes:
    'For each field: `path`; `desired` and `observed` as text, unless secret; `cause`, which is `edit` or `drift`; and `applied`, which is false where it would be left.',
  reason: 'A [reason](/reference/status.md#reasons), if there is something to say.',
  message: 'The same in words.',
  remarks: 'What is worth knowing and is no difference, such as what a destructive edit puts at risk.',
  takesOver: 'The external resource, if it exists already and the object is new.',
  sameThingAs:
    'The `namespace` and `name` of each older object of the kind that names the same resource, where this one is new or the other would write.',
  removed: 'True if the change deletes the object.',
  deletedWith:
    'The `kind`, `namespace` and `name` of the object whose deletion takes this one along. A Namespace has no `namespace`.',
  destroys:
    'What goes with a deletion, or is at stake in a blocked one: `what`, such as `messages`; `count`, absent if unknown; and for some, `names`. What there is none of is not listed.',
  successor: "The `namespace` and `name` of the object that has a removed object's resource from now on.",
  leftBehind: 'True if the resource stays, and no object has it.',
  destructive:
    'True for a deletion that destroys something, and for a [destructive edit](#destructive-edits).',
};

export const planPage = page(
  'hawser plan',
  '[Preview a change](/guides/plan.md) shows how to use it, and [Commands](/reference/commands.md#hawser-plan) has its flags. It exits with 0 if everything is in sync or skipped, with 2 if something is not, and with 1 if a file has an error or an object is `unknown`.',
  section(
    'Actions',
    glossary(['Action', 'Mark and meaning'], ACTIONS),
    'A change reads `observed -> desired`. Text is quoted where it could be taken for another value, as in `5 -> "5"`. A secret value is never shown. Notes, and the progress of a long run, go to standard error.',
  ),
  section(
    'Objects from files',
    '[Files](validate.md#files) are first checked as `hawser validate` checks them, and with any error nothing is planned. Each object is then planned as if it had been applied:',
    "- It gets its CRD's defaults, and the id, memory and status of the live object of its name. Its spec replaces the live one whole.",
    '- An annotation that has left the file is removed if `kubectl apply`, a server-side apply or Helm set it, and stays if `kubectl annotate` did.',
    '- A key without a value is dropped, as `kubectl apply` drops it. It stays a null where the live object has one, or was applied on the server. A `hawser.dev/` policy without a value is an error.',
    '- A reference is looked for in the files, and then in the cluster. If the cluster cannot be read, a note says so, and the plan goes on as if it were empty.',
    "- A Secret that is encrypted with SOPS, EJSON or Ansible Vault, or has argocd-vault-plugin's placeholders, gives way to the cluster's, with a note. If the cluster has none, what needs it is `unknown`.",
    "- The files are planned as a whole, with their objects' children. A queue in a vhost that the plan creates is a `create`, and so are the permissions of a user whose name is yet to be generated. A queue whose vhost nothing creates is `blocked`.",
    '- A new object whose resource exists already takes it over, which is no difference. Without a cluster every object counts as new, so the text has one line for all of them.',
    '- If two objects want one resource and would not both work, the second is `blocked` with `NamedTwice`. The first is the older one, or of two new ones the first by namespace and name. Finding the other needs the right to list the kind in all namespaces; without it, a note says so.',
  ),
  section(
    'Removed objects',
    "With `--base` or `--prune`, `-f` may hold no object at all. A removed object is planned by the code that finalizes it, with the live object's annotations and memory, so its deletion policy and every guard count.",
    "- `--prune` looks in all namespaces, and passes over children such as a SuperStream's queues. A cluster that cannot be read is an error. So is a selector that matches nothing, unless an object in the files has those labels.",
    '- The action is `none` if the object is retained, only found its resource, has been renamed or moved to an object in `-f`, or is not in the cluster. In the last case, check the kubeconfig and `-n`.',
    "- What a deletion sets off is planned too, and marked `deleted with`: a SuperStream's streams, a packaged Cadence's clusters, and the members that an ArmadaChartGroup or ArmadaManifest owns, even if their files stay.",
    "- A shovel or federation link that the change stops holds no other deletion. If the login cannot tell whether a queue's consumer is such a link, the action is `unknown`, and the message says what it lacks.",
    '- A remark names the queues that stay and may dead-letter through what is deleted.',
    '- A Queue in mid-migration is `none` while its messages would return to the old queue, which is left on the broker unless it is empty. Later it is `delete`, or `blocked` if a guard would hold.',
    '- Its references are looked for in the base, then in `-f`, then in the cluster. The objects that stay no longer see a Secret that the change removes. Notes name what else the change removes, such as a Secret or a StatefulSet; what goes with those is not planned.',
    '- A removed RabbitmqCluster is a destructive `delete`, since its operator deletes the volumes by default. Its queues and messages are not counted. To find one that is not in `--base`, the plan needs the right to list them.',
    "- A removed Namespace takes all of Hawser's objects in it along, also those that are in no file. What a guard would hold is `none`, since it is [left after two minutes](/concepts/deletion.md#when-the-resource-is-left). To find a Namespace, `--prune` needs the right to list them; without it, a note says so.",
    "- Without a cluster, a RabbitMQ object is planned as if it were Ready. A deletion that depends on an id or on memory is `unknown`, such as that of a User with a generated name and its permissions. The base then tells whether an edit would be refused or weakens the deletion policy, but not that a renamed user's old login goes.",
    "The plan counts what a deletion destroys. A number that cannot be read is shown as unknown, never as zero. RabbitMQ's counters are a few seconds old, and a quorum queue or stream that has none yet is `blocked` until it does.",
    table(
      ['Kind', 'What is counted'],
      [
        ['Queue', 'Messages, consumers and bindings'],
        ['Exchange', 'Bindings, from it and to it'],
        ['SuperStream', "Its streams' messages and consumers"],
        [
          'Vhost',
          'Queues by name, their messages and consumers, exchanges, bindings, and the `link messages` that its links keep elsewhere',
        ],
        ['User', 'Permissions and topic permissions'],
        [
          "Shovel, Federation, FederationUpstreamSet, and a federation's Exchange or Policy",
          "Messages in the links' own queues, which are unknown on another broker",
        ],
      ],
    ),
    OTHER_PROVIDERS,
  ),
  section(
    'Destructive edits',
    'Beside deletions, these are `destructive` in the JSON:',
    "- A weaker deletion policy, a Queue's dropped `deleteIfEmpty` or `deleteIfUnused`, and a Vhost's lifted `deletionProtection`.",
    "- A queue's migration, a link's restart, and a user's rename.",
    "- A change of policies that gives a queue with messages a length limit below what it holds, or a shorter time to live, expiry or `max-age`. The plan names each such queue. It judges Policies and OperatorPolicies together, as they could apply at any moment of the change, including one that takes a deleted one's place.",
  ),
  section(
    'Markdown',
    "`-o markdown` prints a pull request's comment: the counts, then deletions and other destructive changes, then the notes, with the rest folded away. It stays under 60,000 characters, and counts what it left out. Names and messages stand in code blocks, so nothing in a manifest can make a tag, a link or a mention.",
  ),
  section(
    'JSON',
    '`-o json` prints one object. Within a `version`, fields are only ever added. The wording of `steps`, `takesOver` and `message` is for people, and may change.',
    glossary(['Field', 'Content'], PLAN),
    glossary(['Field of an entry', 'Content'], ENTRY),
  ),
);
