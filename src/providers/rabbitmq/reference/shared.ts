import type { Notes, ProviderReference } from '../../../sdk/reference.ts';

export const notes: Notes = {
  Checks: [
    'Objects can be applied in any order, Secrets included. One that has to wait names what it waits for.',
    "Under the drift policy `correct`, whatever is missing is declared again, so a broker that lost its disk gets its topology and passwords back. A queue or exchange that differs from its object is reported as a `Conflict`. Every other difference is corrected, unless the kind's page says otherwise.",
    'The management API cannot address a name that is empty, is `.` or `..`, or has a line break, so such names are refused.',
  ],
  'Finding the broker': [
    '`spec.rabbitmqClusterReference` names either a Secret or a RabbitmqCluster. [Connect to a broker](/guides/connect-a-broker.md) has examples.',
    [
      '| | With `connectionSecret.name` | With `name`, of a RabbitmqCluster |',
      '|---|---|---|',
      "| Address | The key `uri`. Without a scheme it is `http`, and it may have a path. | The annotation `rabbitmq.com/operator-connection-uri`. Otherwise the cluster's Service, on the port `management-tls` if the cluster has TLS and else on `management`, under its `management.path_prefix`. |",
      "| Login | The keys `username` and `password`. | The Secret in `status.binding`, or Vault's `spec.secretBackend.vault.defaultUserPath`. |",
      '| CAs, beside the usual ones and `--ca-file` | The key `ca.crt`. | `ca.crt` in `spec.tls.caSecretName` and in `spec.tls.secretName`. |',
    ].join('\n'),
    'The RabbitmqCluster CRD may be absent. Then only the objects that name a cluster wait.',
    "Secrets need no label, and a change to one takes effect at once. A cluster's CA Secrets, and a default-user Secret or Service with an unconventional name, are read within an interval instead, with at most one API request every 10 s.",
  ],
  Vault: [
    'Hawser logs in with its ServiceAccount token, and reads `username` and `password` from a KV version 2 secret. It follows one redirect from a standby, but never from https to http.',
    'Each replica or command has one token, which it replaces after 10 minutes, or sooner if it is no longer valid. So a policy that you add to the role can take 10 minutes to apply. A path that the policy denies causes no new login.',
    "A token is revoked when it is replaced and when the process ends. That needs `auth/token/lookup-self` and `auth/token/revoke-self`, which Vault's `default` policy allows. Without them, or behind a Vault Proxy that forces its own token, old tokens stay until they expire, so give the role a short `token_ttl`.",
  ],
  'Environment variables': [
    "The topology operator's variables keep their meaning. Its `MAX_CONCURRENT_RECONCILES` becomes Metacontroller's `--workers`, and those for webhooks, leader election and profiling have no counterpart.",
    "- `MESSAGING_DOMAIN_NAME` is what follows `.svc` in a Service's name. It wins over `--cluster-domain`, and is ignored if it is invalid.",
    '- `CONNECT_USING_PLAIN_HTTP=true` uses the port `management` of a cluster with TLS, unless the cluster has `disableNonTLSListeners`.',
    '- `SYNC_PERIOD` is the interval for these kinds, unless `--interval` is given.',
    "- `OPERATOR_SCOPE_NAMESPACE` lists the namespaces to serve, separated by commas. An object elsewhere still gets Metacontroller's finalizer, and is otherwise left alone.",
    "- `VAULT_ADDR` or `VAULT_AGENT_ADDR` is Vault's http or https URL, and the second wins. A Unix socket is not supported.",
    '- `VAULT_PROXY_ADDR`, or else `VAULT_HTTP_PROXY`, is a [proxy](/reference/environment.md#proxies) for Vault alone.',
    '- `OPERATOR_VAULT_ROLE`, `OPERATOR_VAULT_AUTH_PATH` and `OPERATOR_VAULT_NAMESPACE` default to `messaging-topology-operator`, `auth/kubernetes` and the value of `VAULT_NAMESPACE`.',
    "- `VAULT_CACERT`, `VAULT_CACERT_BYTES`, `VAULT_CLIENT_CERT`, `VAULT_CLIENT_KEY`, `VAULT_TLS_SERVER_NAME` and `VAULT_DISABLE_REDIRECTS` work as for Vault's own client. `VAULT_SKIP_VERIFY` and `VAULT_CAPATH` are refused at start-up.",
  ],
  'When a node is down': [
    'A queue on a node that is down can look missing, and declaring it again would hide its messages. So while its node is down, its vhost is stopped or a majority of its members is missing, the Queue says `QueueDown` and nothing is declared.',
    'A node that is cut off from the others goes on answering from its old copy of the definitions. So before Hawser reports drift, repairs or deletes, it asks whether the node reaches a majority, and otherwise waits with `NodeInMinority`. One node of two is no majority. The question needs the tag `monitoring` or `administrator`; with a lesser login, every node is believed.',
  ],
  'Objects that share a broker': [
    'Objects on one broker take account of each other. A queue is deleted with the last object that names it, the older of two Policies with one name writes, and a retained Queue keeps its vhost.',
    "Two objects are on one broker if their references lead to one address, or if both logins read the same `internal_cluster_id`, which needs the tag `policymaker` or `administrator`. Importing definitions copies that id, so the two must also share a node's name, where the logins can see those. While an object's login is refused or its address is unreachable, it counts for the broker that it last reached, if any.",
    "Anyone can write a broker's address into a manifest, so an object of another namespace counts only if it has access:",
    '- It counts if it has read its resource at this address, which `status.accessedBroker` records. That holds even while its password is refused. To end it, take the consent back or delete the object.',
    '- Without that record, because it is new, paused or from an earlier release, it counts if its login works and has the tag and vhost that its kind needs. Hawser tries the login when the question comes up, and waits if the broker does not answer.',
    '- It does not count if it is out of scope, has no consent, or has lost its Secret.',
  ],
  'Tenant scopes': [
    'Under [`hawser.dev/tenant-scope`](/guides/share-a-broker.md), an object of another namespace must keep to these rules:',
    '- Every vhost that it names must match. An object without `spec.vhost` names `/`.',
    "- A shovel's or federation's URI without a host leads into the broker itself, which checks no login there. So its vhost must match, and so must its user if it has one. Without a path, a shovel's URI leads to `/`, and a federation's to its own vhost.",
    "- A URI with a host must log in by password, as a user other than `guest`. The link runs on the broker's own node, where `guest` may log in.",
    "- Every username must match, whether it comes from a spec, a Secret, a status, `hawser.dev/adopt` or Hawser's memory. A generated name is `<namespace>.<random>`, so it needs `{namespace}.*`.",
    "- A User may have the tag `management` and no other. A user that has another tag on the broker is out of scope whatever its name, and so is the connection's own login.",
    '- A FederationUpstreamSet is neither written nor deleted, and nor is its vhost deleted, while a vhost outside the scope has an upstream whose queues [that would destroy](/reference/rabbitmq/federationupstreamset.md). A Federation is not written while such an upstream has its name.',
    '- Limits, OperatorPolicy, SchemaReplication and GlobalParameter are not allowed.',
    "Any other object stalls with `OutOfScope`, and the broker is asked nothing for it except a matching user's tags. Deleting it deletes nothing, unless it is a User that only asked for a tag that it never got. A link's source outside the scope counts as another broker.",
  ],
  Deleting: [
    "[Deletion](/concepts/deletion.md) explains the policies, and each kind's page says what it waits for. Under every policy but `retain`, a deletion also waits while the broker is down or scaled to zero, or its Secret is missing.",
    'An object goes at once if its vhost or its RabbitmqCluster is gone. It goes with the warning `LeftOnBroker`, and the broker keeps the resource, in these cases:',
    '- A queue or exchange differs from its object, and either never matched it or has another drift policy than `correct`. So you can delete and correct a wrong manifest without harm.',
    '- A queue differs from its object and holds messages, or is exclusive. An exchange is internal and its object is not.',
    '- Something in a vhost was retained.',
    "- It is a user tagged `protected`, the user that Hawser logs in as, or that user's permission in a vhost that still has objects.",
    '- The broker cannot delete it: an `amq.*` exchange, or a binding whose key is `.` or `..`.',
    "- The object's namespace is being deleted, and its connection Secret or RabbitmqCluster is in that namespace too, is gone, or no longer allows it. To have a namespace's topology removed, delete the objects before the namespace, or keep the connection elsewhere.",
    "- The object is outside its namespace's scope.",
  ],
  'What an import leaves out': [
    '[`hawser import rabbitmq`](/guides/import.md) leaves these out, each with a note:',
    "- The importing login, the default user, users tagged `protected`, Amazon MQ's own user and policies, and these users' permissions. A manifest should not manage them, or cannot.",
    "- Auto-delete and `amq.*` queues, plugins' queues, exchanges and shovels, what a queue's migration makes, and their bindings. They are temporary, or belong to a client or a plugin. In mid-migration, an import may lack the queue or its bindings, and says so.",
    '- One-shot shovels, since a manifest would run them again.',
    '- The parameters of other plugins than shovel and federation, since there is no kind for them.',
    '- An entry with a setting that no manifest can hold, or without one that the broker needs, since applying it would change the resource.',
    'The built-in exchanges, an untouched `guest` and the broker\'s own records are left out without a note. A broker that is built from the manifests has the same export otherwise, except that a link\'s single URI is a list of one, and a setting that means the same as none, such as `"trust-user-id": false`, is absent.',
    'Queues that expire, auto-delete exchanges and the bindings of both get `hawser.dev/drift-policy: report`, so that Hawser does not bring them back. So does a user without any password in the file, so that an export whose hashes were removed wipes no password. A note names each vhost in which the login has no permission.',
    'A definitions file is read as the broker loads it. A queue or exchange without `durable` is durable, a user may have a `password`, a `password_hash` or neither, and a hash without a `hashing_algorithm` gets the one that makes hashes of its length.',
  ],
};

export const annotations: ProviderReference['annotations'] = {
  'rabbitmq.com/topology-allowed-namespaces': [
    'A connection Secret or RabbitmqCluster',
    'The other namespaces that may use it, separated by commas, or `*`.',
  ],
  'hawser.dev/tenant-scope': [
    'A connection Secret or RabbitmqCluster',
    "The [vhosts and users](#tenant-scopes) that other namespaces may manage through it, separated by commas. `*` stands for any text, and `{namespace}` for the object's namespace. An empty scope, another placeholder, another prefix, or an unknown `hawser.dev/` annotation beside it stalls the objects of all other namespaces, and their deletions wait.",
  ],
  'rabbitmq.com/operator-connection-uri': [
    'A RabbitmqCluster',
    'The address of its management API, in place of its Service.',
  ],
};

export const stored: ProviderReference['stored'] = {
  'facts.sent': 'That its first write may have reached the broker, so that a deletion waits out an outage.',
  'facts.emptySince': 'On an object that a guard holds: since when its queues have been seen empty.',
  'facts.awaited': 'On an object that is held as a part of a route: the queues and links that it waits for.',
  'facts.visitors':
    'On an object that is held: the shovels of other brokers that were being deleted meanwhile.',
  'facts.restart':
    'On an object whose write would restart a link: a digest of the change, and since when the quorum queues of the links have been seen empty.',
  'status.accessedBrokerProof':
    "A digest of the object's uid, the address and the broker's id, from which the id cannot be read.",
  'state.hawser.dev/woken':
    'An annotation that an audit sets to wake an object: a digest of the resource without its secrets, and the time. On a connection Secret it is the time alone. It is safe to remove.',
};
