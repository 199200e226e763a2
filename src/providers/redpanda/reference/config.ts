import type { KindReference } from '../../../sdk/reference.ts';

export const CONFIG: KindReference = {
  fields: {
    adminUrls: 'Each host [must be allowed](/redpanda/properties.md#allow-a-host).',
    properties: 'A secret that is written here is sent again at every edit.',
    chartConfigMapRef:
      'An annotation that asks for another policy stalls it. The ConfigMap is read [as for a Redpanda](redpanda.md#baseline), but there is no `NotRendered`, since Hawser does not see the Helm values. If you add this to an existing object, the cluster keeps its values and the object forgets which were its own.',
    credentialsSecretRef: 'Leave it out if the Admin API requires no login.',
    'status.unknownProperties': 'Hawser sets them aside, and still corrects the others.',
  },
  notes: {
    'Writing values': [
      'Kubernetes rounds an integer of 2^63 or more, so quote it. An unquoted one stalls the object.',
      '`kubectl apply` drops a bare `null`, which removes the property. Write `"null"` instead.',
      'Write a list as a list, or as YAML text such as `"[a, b]"`. Other text is one item, but stalls the object with `InvalidSpec` if it is empty, starts with `[` or holds a comma.',
    ],
    "Hosts that are the namespace's own Services": [
      "Each check reads the Service and the Pods that it selects. Hawser then connects only to the Service's cluster IPs and to those Pods, wherever the name leads, and never through a proxy. A Pod that has ended or is being deleted does not count.",
      'If the name leads to none of these addresses, the object is `Unreachable`. After a Pod restarts, that lasts until DNS has its new address. Hawser does not check the address of a host that `--connect-to` reroutes or `--redpanda-hosts` lists.',
      "Whoever may write Endpoints or EndpointSlices can route a cluster IP anywhere, so do not give tenants that right. Kubernetes' `edit` role lacks it in clusters that were created with 1.22 or later.",
    ],
    'Hosts that are allowed by their login': [
      'Each check first makes sure that the host refuses a request with neither password nor certificate. Since a name can move, every request then gets a connection of its own. It is sent only once the server there has refused a request without the password, or has asked for the certificate, which Redpanda does only if it requires one.',
      'So the server must keep the connection open after its first answer, and a proxy must allow a tunnel to the port, even for `http`. Otherwise the object is `Unreachable`. A host in `--redpanda-hosts` needs neither.',
      'A gateway that ends the connection itself counts as the server. It must not lead to an open cluster by a route that a tenant can edit, or with a certificate that is optional.',
    ],
    'Removed properties': [
      'When you take a name out of the manifest, the first row that applies decides what happens.',
      [
        '| If | Hawser |',
        '|---|---|',
        '| It is `cluster_id`, or the object neither wrote nor matched it | Leaves it |',
        '| The drift policy is `report` or `block`, and the object did not write it | Leaves it |',
        '| Another name in the object is unknown, and so may be a misspelling of it | Waits until no name is unknown, and lists it in the condition `UnknownProperties` |',
        '| It is at its default, or another object for the cluster, the chart or the operator sets it | Leaves it |',
        '| Its name contains `retention`, ends in `_cleanup_policy` or is `kafka_nodelete_topics` | Leaves it and forgets it, with the event `LeftInPlace`. A plan says so too. The schema does not give the defaults, so Hawser cannot tell whether a reset would delete messages |',
        '| Otherwise | Resets it, after three seconds in which another object may come to list it |',
      ].join('\n'),
    ],
    'Several objects for one cluster': [
      "Objects may split a cluster's properties between them. If two list the same property, by any of its names, the older writes it and the younger stalls with `NamedTwice`.",
      'Two objects describe one cluster if they share a URL in `adminUrls`, or have read the same `cluster_id`. Until an object has read an id, it is known by its URLs alone. If you set `cluster_id` yourself, give each cluster its own.',
      'An object of another namespace counts only if its `status.accessedCluster` shows that it has had access or, while it has none, its login works.',
    ],
    Copies: [
      'Hawser ignores what it has stored on the object when that is a copy, or when `adminUrls` leads to another cluster.',
    ],
  },
  reasons: ['Rejected', 'WouldLockOut', 'SetByOperator', 'HostNotAllowed', 'BrokersBehind', 'ValueTooLong'],
  stored: {
    'facts.cluster': 'The `cluster_id`.',
    'facts.managed': 'The names that the object wrote, or matched under `correct`.',
    'facts.written': 'Those of them that it wrote.',
    'facts.attempted':
      'The names that were sent and not yet read back, each with a digest of the value before. For a secret that is `set` or `unset`.',
    'facts.sent': 'For each secret, the uid, version and key of the Secret that it was last sent from.',
  },
};
