import type { ProviderReference } from '../../../sdk/reference.ts';
import { CLUSTERS } from './clusters.ts';
import { events, findings, reasons } from './reasons.ts';
import { RESOURCES } from './resources.ts';
import { USERS } from './users.ts';

export const reference: ProviderReference = {
  title: 'Instaclustr',
  kinds: { ...CLUSTERS, ...USERS, ...RESOURCES },
  notes: {
    'Two objects for one external resource': [
      "The older object manages it. An object of another namespace counts only if its status shows that it has had access, since a tenant can edit its spec and annotations. Without consent, an object is not told whether another namespace's cluster object exists.",
      "If two objects ask at the same time for a cluster of one name, or for the same peering, mirror or the like, it is created once. The second waits with `AwaitingOutcome`, for up to 15 minutes, until the first one's shows. It then shares that resource or, for a cluster, stalls with `AdoptionRequired`.",
    ],
    'Deleting a namespace': [
      'A cluster whose object has a `credentialsSecretRef` is left, since the namespace takes that Secret with it. A topic, rule or other resource is left if it needs such a Secret that has already gone. A namespace that is being deleted takes no events, so only the log says so.',
    ],
    'Fields that are read only at creation': [
      "Instaclustr does not report some fields, such as a Mirror's secrets or a user's `initialPermissions`, so Hawser cannot tell whether they have changed. After any edit of a spec that sets one, the Ready message names it.",
    ],
    Commands: [
      "`hawser plan` counts the nodes of a cluster that would be deleted, and names a Kafka's topics. For a Topic it counts partitions, since the API counts no records. Without a Kubernetes cluster, a deletion is `unknown`.",
      '`hawser validate` refuses a field that cannot be acted on, an ACL that does not fit its user, a maintenance time that is not in UTC, and a UserCertificate with neither a request nor a template. It warns of what would keep a new cluster, its packaged clusters or its machines from being created, of a wrong or missing `clusterKind`, and of a Kafka that another cluster names and the files lack.',
      "`hawser audit` lists the account's clusters that no object manages. In the running clusters that one does, it lists the undeclared topics, ACLs, users, firewall rules and all else that `hawser import` knows. A cluster of an application that has no kind is shown by that application and its id. With `-f`, a Cadence's packaged clusters count as declared.",
      '`hawser graph` draws an arrow from each cluster to its users, topics, rules and backups, and shows the Kafka that a KafkaConnect or Debezium names.',
    ],
    Requests: [
      [
        '| Idle, at the default interval of 60 s | Requests a minute | The operator |',
        '|---|---|---|',
        '| Kafka | 1.3 | 4 |',
        '| OpenSearch | 1.6 | 5 |',
        '| Cassandra, Redis | 1.6 | |',
        '| PostgreSQL | 2.6 | |',
        '| KafkaConnect, Cadence, Zookeeper | 1.3 | |',
        "| All of a cluster's users | 0.2 | 0 |",
        '| Each topic, ACL or firewall rule | 1 | 0, or 1 for a rule |',
        '| Each certificate | 2 | |',
        '| Each other resource | 1, and 0.1 for each list that they share | |',
      ].join('\n'),
      'The first two rows are counted at the simulator over a simulated hour, with one replica. The others follow from the intervals: Hawser reads maintenance events every 10 intervals, lists of users every 5 and backups every 3. A new `hawser.dev/reconcile-requested-at` reads them now.',
    ],
  },
  annotations: {
    'instaclustr.com/clusterDeletion': [
      'A cluster',
      'Hawser sets it to `triggered` once it has asked for a two-factor delete. [Empty it](/instaclustr/clusters.md#delete) to ask again.',
    ],
  },
  reasons,
  events,
  findings,
};
