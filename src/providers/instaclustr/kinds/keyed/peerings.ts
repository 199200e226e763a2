import Type from 'typebox';
import type { TObject, TProperties } from 'typebox';
import { stringsIn, textIn, type Json } from '../../../../data/json.ts';
import { objectOf, optionalText, text } from '../../../../sdk/schema.ts';
import { stalled, waiting } from '../../../../sdk/verdict.ts';
import { inGroup } from '../../resources.ts';
import { choiceBy } from '../../schema.ts';
import { key, onCloud, type Collection } from './collection.ts';

const asSet = (subnets: Json): Json => [...new Set(stringsIn(subnets))].sort();
const SUBNETS = { spec: 'peerSubnets', toApi: asSet, fromApi: asSet };

const specOf = (network: string, subnets: string, own: TProperties): TObject =>
  objectOf(
    `Peers a data centre at Instaclustr with your ${network}. It is Ready once your side has agreed.`,
    {
      ...choiceBy('cdcId'),
      ...own,
      peerSubnets: Type.Array(Type.String(), {
        description: `Your subnets to route to, in any order. ${subnets}`,
      }),
    },
  );

/** @param active the status code of one that carries traffic. */
function peering(path: string, active: string) {
  return {
    parent: 'cdcId',
    path,
    list: [path, 'peeringRequests'],
    status: {
      statusCode: optionalText(`Its state, which is \`${active}\` once it works.`),
      name: optionalText('Its name at the cloud provider, where it has one.'),
      failureReason: optionalText('Why it failed, where Instaclustr says.'),
    },
    columns: { StatusCode: 'statusCode' },
    *report(_, { statusCode, failureReason }) {
      const [code, why] = [textIn(statusCode) || 'without a state', textIn(failureReason)];
      if (code.toLowerCase() === active.toLowerCase()) return {};
      if (!/^(failed|expired|rejected)$/i.test(code))
        return {
          verdict: waiting('PeeringPending', `The peering is ${code}. Accept it, or set up your side of it`),
        };
      const message = `The peering is ${code}${why && ` (${why})`}. To ask for another, delete this object and apply it again`;
      return { verdict: stalled('PeeringFailed', message) };
    },
  } satisfies Partial<Collection>;
}

export const AWS_PEERINGS: Collection = {
  ...peering('providers/aws/vpc-peers/v2', 'active'),
  resource: inGroup('clusterresources', 'AWSVPCPeering', 'awsvpcpeerings'),
  noun: 'AWS peering',
  isOffered: onCloud('AWS'),
  spec: specOf('VPC at AWS', 'Can change.', {
    peerAwsAccountId: text('The account that owns your VPC.'),
    peerVpcId: text("Your VPC's id."),
    peerRegion: optionalText("Your VPC's region, such as `US_EAST_1`. Needed to create the peering."),
  }),
  fields: [
    key('peerAwsAccountId'),
    key('peerVpcId'),
    { spec: 'peerRegion', compare: 'ifSet' },
    { ...SUBNETS, update: true },
  ],
  fault: ({ peerRegion }) => (peerRegion ? undefined : 'spec.peerRegion is required to create a peering'),
};

export const AZURE_PEERINGS: Collection = {
  ...peering('providers/azure/vnet-peers/v2', 'CONNECTED'),
  resource: inGroup('clusterresources', 'AzureVNetPeering', 'azurevnetpeerings'),
  controllerSuffix: 'azurepeerings',
  noun: 'Azure peering',
  isOffered: onCloud('AZURE'),
  spec: specOf('virtual network at Azure', 'Fixed at creation.', {
    peerSubscriptionId: text('The subscription that holds your network.'),
    peerResourceGroup: text('Its resource group.'),
    peerVirtualNetworkName: text('Its name.'),
    peerAdObjectId: optionalText(
      'The Active Directory object that may complete the peering, from another subscription.',
    ),
  }),
  fields: [
    key('peerSubscriptionId'),
    key('peerResourceGroup'),
    key('peerVirtualNetworkName'),
    { spec: 'peerAdObjectId', compare: 'ifSet' },
    SUBNETS,
  ],
};

export const GCP_PEERINGS: Collection = {
  ...peering('providers/gcp/vpc-peers/v2', 'ACTIVE'),
  resource: inGroup('clusterresources', 'GCPVPCPeering', 'gcpvpcpeerings'),
  noun: 'GCP peering',
  isOffered: onCloud('GCP'),
  spec: specOf('VPC network at Google Cloud', 'Fixed at creation.', {
    peerProjectId: text('The project that holds your network.'),
    peerVpcNetworkName: text('Its name.'),
  }),
  fields: [key('peerProjectId'), key('peerVpcNetworkName'), SUBNETS],
};
