import { objectOf, optionalText, text } from '../../../../sdk/schema.ts';
import { inGroup } from '../../resources.ts';
import { choiceBy } from '../../schema.ts';
import { key, type Collection } from './collection.ts';

export const ENDPOINT_PRINCIPALS: Collection = {
  resource: inGroup('clusterresources', 'AWSEndpointServicePrincipal', 'awsendpointserviceprincipals'),
  controllerSuffix: 'principals',
  noun: 'endpoint service principal',
  spec: objectOf('Lets an AWS principal connect to a data centre at Instaclustr by PrivateLink.', {
    ...choiceBy('clusterDataCenterId'),
    principalArn: text('The ARN of an AWS account, user or role.'),
    endPointServiceId: optionalText('The endpoint service, where the data centre has several.'),
  }),
  status: {
    endPointServiceId: optionalText('The id of its endpoint service.'),
    state: optionalText('`CREATED` while it exists.'),
  },
  columns: { State: 'state' },
  parent: 'clusterDataCenterId',
  // One kind of cluster has a flag where the others have a list.
  isOffered: ({ privateLink }) => [privateLink].flat().some(Boolean),
  path: 'aws-endpoint-service-principals/v2/',
  list: ['cluster_data_center/{id}/aws-endpoint-service-principals/v2/', 'iamPrincipalArns'],
  fields: [key('principalArn'), key('endPointServiceId', { compare: 'ifSet' })],
  *report() {
    return { status: { state: 'CREATED' } };
  },
};
