import { objectOf, optionalText, text } from '../../../../sdk/schema.ts';
import { inGroup } from '../../resources.ts';
import { choiceBy } from '../../schema.ts';
import { OPENSEARCH } from '../applications/opensearch.ts';
import { key, type Collection } from './collection.ts';

export const EGRESS_RULES: Collection = {
  resource: inGroup('clusterresources', 'OpenSearchEgressRules', 'opensearchegressrules'),
  controllerSuffix: 'egressrules',
  noun: 'egress rule',
  spec: objectOf('Lets an OpenSearch cluster at Instaclustr send to one notification channel.', {
    ...choiceBy('clusterId'),
    source: text('The plugin: `NOTIFICATIONS` or `ALERTING`.'),
    openSearchBindingId: text("OpenSearch's id of the channel or destination."),
    type: optionalText(
      '`SLACK`, `WEBHOOK`, `CUSTOM_WEBHOOK` or `CHIME`. Sent at creation and never compared.',
    ),
  }),
  parent: 'clusterId',
  apps: [OPENSEARCH],
  path: 'applications/opensearch/egress-rules/v2',
  list: ['opensearch_cluster/{id}/egress-rules/v2/', 'rules'],
  fields: [
    key('source'),
    key('openSearchBindingId'),
    { spec: 'type', compare: 'never', toApi: (type) => type || undefined },
  ],
};
