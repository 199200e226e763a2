import Type from 'typebox';
import { objectOf, text } from '../../../../sdk/schema.ts';
import { inGroup } from '../../resources.ts';
import { choiceBy } from '../../schema.ts';
import { key, type Collection } from './collection.ts';

export const EXCLUSION_WINDOWS: Collection = {
  resource: inGroup('clusterresources', 'ExclusionWindow', 'exclusionwindows'),
  controllerSuffix: 'exclusions',
  noun: 'exclusion window',
  spec: objectOf('A time of each week in which Instaclustr starts no maintenance of a cluster.', {
    ...choiceBy('clusterId'),
    dayOfWeek: text('The day on which it starts, such as `MONDAY`.'),
    startHour: Type.Integer({
      format: 'int32',
      minimum: 0,
      maximum: 23,
      description: 'The hour of that day.',
    }),
    durationInHours: Type.Integer({ format: 'int32', maximum: 40, description: 'From 1 to 40.' }),
  }),
  parent: 'clusterId',
  path: 'exclusion-windows/v2',
  list: ['cluster/{id}/exclusion-windows/v2', 'exclusionWindows'],
  fields: [key('dayOfWeek'), key('startHour'), key('durationInHours')],
  fault: ({ durationInHours }) =>
    Number(durationInHours) < 1 ? 'spec.durationInHours must be at least 1' : undefined,
};
