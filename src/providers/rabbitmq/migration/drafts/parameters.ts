import { stringifyJson, textIn, type JsonObject } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import type { Resource } from '../../../../sdk/kube/objects.ts';
import { label } from '../../broker/prerequisites.ts';
import { UPSTREAM } from '../../kinds/links/federation.ts';
import type { Link } from '../../kinds/links/link.ts';
import { blankSettings, inBrokersWords, inManifestsWords, urisOf } from '../../kinds/links/settings.ts';
import { isOneShot, SHOVEL } from '../../kinds/links/shovel.ts';
import { PARAMETER } from '../../kinds/schema-replication.ts';
import { FEDERATIONS, SCHEMA_REPLICATIONS, SHOVELS } from '../../resources.ts';
import { table, type Definitions } from '../definitions.ts';
import { inVhost, leftOut, type Draft, type Drafted } from './draft.ts';
import { OPERATOR_POLICY } from './policies.ts';
import { LIMITS } from './vhosts.ts';

const WITH_A_KIND = [UPSTREAM.component, SHOVEL.component, OPERATOR_POLICY, LIMITS];
/** The components and global parameters in which the broker keeps records of its own. */
const BOOKKEEPING = ['internal_cluster_id', 'imported_definition_hash_value', 'exchange-delete-in-progress'];
const NO_KIND = 'there is no kind for it';

export function draftParameters({ parameters, global_parameters: globals }: Definitions): Drafted {
  const of = (kind: Link): JsonObject[] => parameters.filter(({ component }) => component === kind.component);
  const others = parameters.filter(
    (one) => ![...WITH_A_KIND, ...BOOKKEEPING].includes(textIn(one.component)),
  );
  const otherGlobals = globals
    .filter(({ name }) => ![PARAMETER, ...BOOKKEEPING].includes(textIn(name)))
    .filter(({ name, value }) => name !== 'cluster_tags' || unlessEmpty(table(value)));
  return {
    drafts: [
      ...of(UPSTREAM).map((one) => link(FEDERATIONS, UPSTREAM, one)),
      ...of(SHOVEL).map((one) => link(SHOVELS, SHOVEL, one)),
      ...globals.filter(({ name }) => name === PARAMETER).map(schemaReplication),
    ],
    notes: [
      ...others.map(({ component, name, vhost }) =>
        leftOut(label(`${textIn(component)} parameter`, textIn(name), textIn(vhost)), NO_KIND),
      ),
      ...otherGlobals.map(({ name }) => leftOut(label('global parameter', textIn(name)), NO_KIND)),
    ],
  };
}

function link(resource: Resource, kind: Link, entry: JsonObject): Draft {
  const value = table(entry.value);
  const draft = inVhost(resource, kind.thing, entry, {});
  const name = `${draft.name}-${resource.kind.toLowerCase()}`;
  const uris = urisOf(kind, value);
  const data = Object.entries(kind.uriKeys).map(([key, brokers]): [string, string] => [
    key,
    uris[brokers]?.join(',') ?? '',
  ]);
  return {
    ...draft,
    spec: { ...draft.spec, ...inManifestsWords(kind, value), uriSecret: { name } },
    secret: { name, data: Object.fromEntries(data) },
    objection: objectionTo(kind, value),
  };
}

function objectionTo(kind: Link, value: JsonObject): string | undefined {
  if (isOneShot(inManifestsWords(kind, value))) {
    return 'it removes itself when done, and a manifest would run it again';
  }
  const blanks = unlessEmpty(inBrokersWords(kind, blankSettings(kind, value)));
  if (blanks) return `it has ${stringifyJson(blanks)}, and in a manifest an empty or zero setting is unset`;
  const lists = Object.entries(urisOf(kind, value));
  const absent = lists.find(([, uris]) => uris.length === 0);
  if (absent) return `it has no ${absent[0]}, so the broker would refuse it`;
  const hasComma = lists.some(([, uris]) => uris.some((uri) => uri.includes(',')));
  return hasComma ? 'a URI holds a comma; write that as %2C' : undefined;
}

function schemaReplication(entry: JsonObject): Draft {
  const { username, password, endpoints } = table(entry.value);
  const name = 'schema-replication';
  return {
    resource: SCHEMA_REPLICATIONS,
    name,
    what: 'schema replication upstream',
    spec: { upstreamSecret: { name }, endpoints: [endpoints].flat().map(textIn).join(',') },
    secret: { name, data: { username: textIn(username), password: textIn(password) } },
  };
}
