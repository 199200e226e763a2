import Type from 'typebox';
import { isObject, type Json, type JsonObject } from '../../../../data/json.ts';
import { defineResource } from '../../../../resource/define.ts';
import { objectOf, text } from '../../../../sdk/schema.ts';
import { parametersOf, table, type Export } from '../../broker/definitions.ts';
import { brokerKind, type Context } from '../../parent.ts';
import { UPSTREAM_SETS } from '../../resources.ts';
import { NAME_RULES, nameOnBroker, rabbitmqClusterReference, vhost, type Named } from '../../schema.ts';
import { namedInVhost } from '../named.ts';
import { messagesOfEveryLink, restartingEveryLink, spareEveryLink } from './every-link.ts';
import { UPSTREAM, UPSTREAM_SETTINGS } from './federation.ts';
import { inBrokersWords, withManifestsNames } from './settings.ts';

export const UPSTREAM_SET = 'federation-upstream-set';

const Schema = objectOf(
  'Federation upstreams under one name, for the key `federation-upstream-set` of a Policy. The broker ' +
    'restarts all its federation links whenever a set is written or deleted.',
  {
    name: nameOnBroker('set'),
    vhost,
    upstreams: Type.Array(
      Type.Object({
        upstream: text("An upstream's name on the broker, in this vhost."),
        ...UPSTREAM_SETTINGS,
      }),
      {
        description: "Its members. A setting here wins over the upstream's own, even if it is zero or false.",
      },
    ),
    rabbitmqClusterReference,
  },
);

const eachMember =
  (convert: (member: JsonObject) => JsonObject) =>
  (members: Json): Json =>
    Array.isArray(members)
      ? members.map((member) => convert(table(member)))
      : isObject(members)
        ? []
        : members;

const named = namedInVhost('federation upstream set', `parameters/${UPSTREAM_SET}`);

const sets = defineResource<Context<Named>, JsonObject, Export>({
  ...named,
  fields: [
    {
      spec: 'upstreams',
      api: 'value',
      update: true,
      toApi: eachMember((member) => inBrokersWords(UPSTREAM, member)),
      fromApi: eachMember((member) => withManifestsNames(UPSTREAM, member)),
    },
  ],
  guardDeletion: (context) => spareEveryLink(context, named.describe(context.spec)),
  contents: messagesOfEveryLink,
  *list(source) {
    return parametersOf(source, UPSTREAM_SET);
  },
});

export const upstreamSet = brokerKind({
  ...named,
  ...sets,
  resource: UPSTREAM_SETS,
  controllerSuffix: 'upstreamsets',
  spec: Schema,
  rules: [
    ...NAME_RULES,
    {
      celOnField: "self != 'all'",
      message: 'the set named all is built in, and has every upstream',
      field: 'name',
      holds: ({ name }) => name !== 'all',
    },
  ],
  *decide(context) {
    return yield* restartingEveryLink(context, yield* sets.decide(context));
  },
  *finalize(context) {
    const removal = yield* sets.finalize(context);
    const actions = removal.actions?.map((one) => ({
      ...one,
      summary: `${one.summary}, which restarts every federation link`,
    }));
    return actions ? { ...removal, actions } : removal;
  },
});
