import { OTHER_PROVIDERS, page, section, table } from '../markdown.ts';

export const graphPage = page(
  'hawser graph',
  "[Draw the topology](/guides/graph.md) shows how to use it, and [Commands](/reference/commands.md#hawser-graph) has its flags. Without `-f`, it lists the cluster's objects in all namespaces, or in that of `-n`, and reads no Secret.",
  section(
    'What is drawn',
    '- Each vhost is a box. Exchanges are hexagons, queues are rounded, and shovels, federation upstreams and their sets are slanted. A SuperStream is its exchange and streams. Users and permissions are not drawn.',
    '- Bindings, with their keys or headers, shovels and federation are arrows. Dead letters and alternate exchanges are dotted arrows, which name the Policy if one sets them.',
    OTHER_PROVIDERS,
    'What is referred to and not declared is dashed. Each state but Ready is written in the label, as well as coloured:',
    table(
      ['With', 'Green', 'Amber', 'Red'],
      [
        ["The cluster's objects", 'Ready', 'Drifted', 'Not ready'],
        ['`--base`', 'Added', 'Changed', 'Removed'],
      ],
    ),
  ),
  section(
    'Focus',
    '`--focus KIND/NAMESPACE/NAME` tells objects of one name apart, and a queue or exchange may also go by its name on the broker. A Vhost keeps all that is in it.',
    "The focus follows routing keys through direct and topic exchanges. So an exchange that every queue shares, such as one for dead letters, brings in only the bindings that this queue's messages can match.",
  ),
  section(
    'Limits',
    '- Mermaid refuses more than 500 arrows or 50,000 characters, and a note says when a picture is past that.',
    '- A label is cut at 120 characters, and an arrow shows six routing keys and counts the rest.',
    '- As on the broker, only the matching Policy of the highest priority applies, and an argument wins over it. A Policy is left out, with a note, if its pattern has a backreference, or a lookaround other than one leading exception.',
    '- Two objects are on one broker only if they name the same RabbitmqCluster or connection Secret.',
    "- A shovel's URIs say where its ends are. Unless their Secret is among the files, an end is taken to be the declared queue or exchange of its name.",
  ),
);
