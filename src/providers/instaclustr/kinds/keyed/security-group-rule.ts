import { objectOf, text } from '../../../../sdk/schema.ts';
import { inGroup } from '../../resources.ts';
import { choiceBy } from '../../schema.ts';
import { RULE_STATUS, untilInForce } from '../resources/firewall-rule.ts';
import { key, onCloud, type Collection } from './collection.ts';

export const SECURITY_GROUP_RULES: Collection = {
  resource: inGroup('clusterresources', 'AWSSecurityGroupFirewallRule', 'awssecuritygroupfirewallrules'),
  controllerSuffix: 'securitygroups',
  noun: 'security group rule',
  spec: objectOf('Lets an AWS security group through the firewall of a cluster at Instaclustr.', {
    ...choiceBy('clusterId'),
    securityGroupId: text('Who is let in: a security group of a peered VPC.'),
    type: text('To what, such as `KAFKA` or `REDIS`.'),
  }),
  status: RULE_STATUS,
  columns: { Status: 'status' },
  parent: 'clusterId',
  isOffered: onCloud('AWS'),
  path: 'providers/aws/security-group-firewall-rules/v2',
  list: ['providers/aws/aws_cluster/{id}/security-group-firewall-rules/v2', 'firewallRules'],
  fields: [key('type'), key('securityGroupId')],
  *report(_, remote) {
    return { verdict: untilInForce(remote) };
  },
};
