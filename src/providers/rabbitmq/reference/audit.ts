import type { KindReference } from '../../../sdk/reference.ts';

export const audit: KindReference = {
  fields: {
    vhosts: 'The `Ready` message names each one that the audit does not find.',
    'status.undeclared':
      "A permission has its user's name, a topic permission `user on exchange`, and a binding `source -> destination (key)`, so two that differ only in their arguments look the same.",
    'status.undeclaredCount':
      'The condition `Undeclared` is true while this is not zero. `Ready` says only whether the broker could be read.',
    'status.findings': 'The [codes](README.md#findings) are explained with those of `hawser doctor`.',
  },
  notes: {
    'What counts as declared': [
      "A resource is declared by an object in any namespace that [has access](README.md#objects-that-share-a-broker) to the broker, so nobody can hide one by naming it. An object that reaches the broker at another address counts once it has been checked with a login that may read the broker's id. Neither this kind nor `hawser audit` ever lists these:",
      '- The vhost `/` while it has no settings, and the `amq.*` exchanges.',
      '- `guest` as the broker made it: with the password `guest`, the tag `administrator`, no limits and only full permissions.',
      "- The cluster operator's default user and its `cluster_name`, where the nodes are named as that operator names them and only one user has such a name. Through a reference by `name`, the default user is the login, and any other such name is listed.",
      "- Amazon MQ's own user and policies, at an address under `mq.<region>.amazonaws.com` or `.on.aws`. Behind another name, add them to `ignore`.",
      '- Exclusive, auto-delete and server-named queues, auto-delete exchanges, and the bindings that lead to them.',
      '- The parts of a migration, while its Queue is migrating. With `-f`, it is enough that the Queue has `updateStrategy: Migrate`.',
      "- A federation's own queues and exchanges, which are known by their name and the argument `x-internal-purpose`.",
      "- The queues at the ends of a declared Shovel: in any vhost for a URI without a host, and in the Shovel's own for `localhost`.",
      '- The login in use, with its permissions.',
      'A new declaration ends its finding within about a minute, or at once with a new `hawser.dev/reconcile-requested-at` on the audit. What a retained object leaves behind is listed within one `--interval` and a round.',
    ],
    'Waking objects': [
      "The audit reads the broker's definitions every 10 seconds, or at its own `hawser.dev/interval`, whatever `--interval` is. It wakes each object whose resource has changed, and that object's own check then decides and acts as always, without waiting behind Metacontroller's other calls. A paused object is not woken, and drift that is only reported wakes its object once for each change.",
      'After a broker has lost its disk, vhosts and users are woken first. Wakes are sent 25 at a time, 50 ms apart.',
      "Where more than 500 objects, and most of those that share a connection, are to be woken, the audit annotates their connection Secret instead, or the cluster's `-default-user` Secret. Metacontroller then calls for all of them, in no order. While their repairs go on, the audit's status and other wakes wait.",
    ],
    Requests: [
      "While nothing changes, a round is one request to the broker, with another once a minute for the login's tags, and none to the API server. The audit lists the objects when something new appears or more than 50 resources change, once a minute while it has findings, and otherwise once an `--interval`. A round that finds a change or lists the objects also reads the list of nodes, at most once a minute.",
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
