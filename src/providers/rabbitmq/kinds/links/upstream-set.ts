import Type from 'typebox';
import { isObject, type Json, type JsonObject } from '../../../../data/json.ts';
import { defineResource } from '../../../../resource/define.ts';
import type { Decision } from '../../../../sdk/kind.ts';
import { objectOf, text } from '../../../../sdk/schema.ts';
import { parametersOf, table, type Export } from '../../broker/definitions.ts';
import { brokerKind, type Context } from '../../parent.ts';
import { UPSTREAM_SETS } from '../../resources.ts';
import { NAME_RULES, nameOnBroker, rabbitmqClusterReference, vhost, type Named } from '../../schema.ts';
import { namedInVhost } from '../named.ts';
import { UPSTREAM, UPSTREAM_SETTINGS } from './federation.ts';
import { buffersOfEveryLink, requireLinksInScope } from './federation-buffers.ts';
import { UPSTREAM_SET } from './federation-links.ts';
import { bufferedMessages, restarting, spareBuffers } from './guards.ts';
import { inBrokersWords, withManifestsNames } from './settings.ts';

const EVERY_LINK = 'every federation link';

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
  *guardDeletion(context) {
    const { broker, spec } = context;
    if (broker.scope) yield* requireLinksInScope(broker);
    const what = `${named.describe(spec)}, which restarts ${EVERY_LINK},`;
    return yield* spareBuffers(context, what, buffersOfEveryLink(broker));
  },
  contents: ({ broker }) => bufferedMessages(buffersOfEveryLink(broker)),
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
    const decision = yield* sets.decide(context);
    return sayingSo(yield* restarting(context, decision, EVERY_LINK, buffersOfEveryLink(context.broker)));
  },
  *finalize(context) {
    return sayingSo(yield* sets.finalize(context));
  },
});

/** Said even where no link runs yet, since one may come with the same change. */
function sayingSo<Status>(decision: Decision<Status>): Decision<Status> {
  const actions = decision.actions?.map((one) =>
    one.summary.includes(EVERY_LINK)
      ? one
      : {
          ...one,
          summary: `${one.summary}, which restarts ${EVERY_LINK} and discards any messages in its queue`,
        },
  );
  return actions ? { ...decision, actions } : decision;
}
