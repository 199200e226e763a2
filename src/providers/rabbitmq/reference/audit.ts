import type { KindReference } from '../../../sdk/reference.ts';

export const audit: KindReference = {
  fields: {
    'status.undeclared':
      "A permission has its user's name, a topic permission `user on exchange`, and a binding `source -> destination (key)`.",
    'status.undeclaredCount':
      'The condition `Undeclared` is true while this is not zero. `Ready` says only whether the broker could be read.',
    'status.findings': 'The [codes](README.md#findings) are explained with those of `hawser doctor`.',
  },
  notes: {
    'What counts as declared': [
      "A resource is declared by an object in any namespace that [has access](README.md#objects-that-share-a-broker) to the broker, so nobody can hide one by naming it. An object that reaches the broker at another address counts once it has been checked with a login that may read the broker's id. Neither this kind nor `hawser audit` ever lists these:",
      "- What is built in: the vhost `/` while it has no settings, the `amq.*` exchanges, `guest`, and the cluster operator's default user if only one user has such a name.",
      "- What is temporary, with its bindings: exclusive, auto-delete and server-named queues, auto-delete exchanges, shovels that remove themselves, and what a queue's migration makes.",
      "- A federation's own queues and exchanges, and the queues at the ends of a declared Shovel whose URI has no host, or `localhost`.",
      "- Amazon MQ's own user and policies.",
      '- The login in use, with its permissions.',
      'A new declaration ends its finding within about a minute, or at once with a new `hawser.dev/reconcile-requested-at` on the audit. What a retained object leaves behind is listed within one `--interval`.',
    ],
    'Waking objects': [
      "The audit reads the broker's definitions every 10 seconds, or at its own `hawser.dev/interval`, whatever `--interval` is. It wakes each object whose resource has changed, and that object's own check then decides and acts as always. A paused object is not woken, and drift that is only reported wakes its object once for each change.",
      'After a broker has lost its disk, vhosts and users are woken first. Wakes are sent 25 at a time, 50 ms apart.',
    ],
    Requests: [
      "While nothing changes, a round is one request to the broker, with another once a minute for the login's tags, and none to the API server. The audit lists the objects when something new appears or more than 50 resources change, once a minute while it has findings, and otherwise once an `--interval`.",
      'A replica that has just started has no earlier export, so it compares every object once. For Users, Vhosts and links that takes their own reads, 50 objects a round.',
      'A login that is no administrator cannot export. It reads the lists of queues, exchanges and bindings, and as a `policymaker` those of policies and parameters: three or five requests a round. The `Ready` message says what it cannot see.',
      "Through another namespace's connection, an audit sees only what its [scope](README.md#tenant-scopes) allows. Each audit reads the export for itself, so many tenants' audits add up on the broker.",
    ],
    Limits: [
      '- A read that fails leaves the status as it was. So does an export from a node that is starting or in a minority, or one taken while an audited vhost is stopped.',
      '- If exports take more than a twentieth of the time, as on a broker that is short of CPU, the audit reads less often, and its `Ready` message says so.',
      '- If the export is past the [limit for a list](/reference/limits.md), or takes 7 s, the audit reads a vhost at a time, and says so. One vhost that is past the limit fails the audit.',
      '- With 50,000 entries or 16 MiB of definitions, it stalls with `BrokerTooLarge`.',
      "- Policies' patterns are matched with RE2, which takes linear time. It has no backreferences and no lookaround, apart from one leading exception such as `^(?!amq\\.)`. The `Ready` message names each policy that could not be judged for that reason, or because its pattern is over 1,000 bytes or the broker has about a million pairs of policy and queue.",
    ],
  },
  reasons: ['Audited', 'BrokerTooLarge'],
};
