import { canonicalJson, textIn, type JsonObject } from '../../../engine/json.ts';
import { unlessEmpty } from '../../../engine/lists.ts';
import { objectName } from '../../../engine/migration.ts';
import type { Resource } from '../../../engine/objects.ts';
import { label } from '../broker/prerequisites.ts';
import { UPSTREAM } from '../kinds/federation.ts';
import { inManifestsWords, urisOf, type Link } from '../kinds/link.ts';
import { PARAMETER } from '../kinds/schema-replication.ts';
import { isOneShot, SHOVEL } from '../kinds/shovel.ts';
import * as resources from '../resources.ts';
import { tagSet } from '../tags.ts';
import { table, type Definitions } from './definitions.ts';

/** One thing on the broker, in a manifest's words. */
export interface Draft {
  resource: Resource;
  name: string;
  what: string;
  spec: JsonObject;
  secret?: { name: string; data: Record<string, string> };
  /** Why it is left out. */
  objection?: string;
}

/** @param manager the login that the import was made with, which a manifest should not manage. */
export function draftsOf(definitions: Definitions, manager: string | undefined): Draft[] {
  const isManaged = (name: string): boolean => name !== manager && !/^(guest$|default_user_)/.test(name);
  const parameters = (component: string): JsonObject[] =>
    definitions.parameters.filter((one) => one.component === component);
  const ends = [...definitions.queues.map(queue), ...definitions.exchanges.map(exchange)];
  const leftOut = new Set(ends.filter(({ objection }) => objection).map(({ what }) => what));
  const limits = new Map(parameters('vhost-limits').map((one) => [one.vhost, table(one.value)]));

  return [
    ...definitions.vhosts.flatMap((one) => vhost(one, limits.get(one.name) ?? {})),
    ...ends.filter(({ spec }) => !/^(amq\.|$)/.test(textIn(spec.name))),
    ...definitions.bindings.filter(({ source }) => source !== '').map((one) => binding(one, leftOut)),
    ...definitions.policies.map((one) => policy(resources.POLICIES, 'policy', one, one)),
    ...parameters('operator_policy').map((one) =>
      policy(resources.OPERATOR_POLICIES, 'operator policy', one, table(one.value)),
    ),
    ...definitions.users.filter(({ name }) => isManaged(textIn(name))).map(user),
    ...definitions.permissions.filter((one) => isManaged(textIn(one.user))).map(permission),
    ...definitions.topic_permissions.filter((one) => isManaged(textIn(one.user))).map(permission),
    ...parameters(UPSTREAM.component).map((one) => link(resources.FEDERATIONS, UPSTREAM, one)),
    ...parameters(SHOVEL.component).map((one) => link(resources.SHOVELS, SHOVEL, one)),
    ...definitions.global_parameters.filter(({ name }) => name === PARAMETER).map(schemaReplication),
  ];
}

function inVhost(resource: Resource, thing: string, entry: JsonObject, spec: JsonObject): Draft {
  const [name, vhost] = [textIn(entry.name), textIn(entry.vhost)];
  return {
    resource,
    name: vhost === '/' ? objectName(name) : objectName(vhost, name),
    what: label(thing, name, vhost),
    spec: { name, vhost, ...spec },
  };
}

function tagsOf({ tags }: JsonObject): string[] | undefined {
  return unlessEmpty(tagSet(Array.isArray(tags) ? tags.map(textIn) : textIn(tags)));
}

function vhost(entry: JsonObject, limits: JsonObject): Draft[] {
  const name = textIn(entry.name);
  const metadata = { ...entry, ...table(entry.metadata) };
  const type = metadata.default_queue_type;
  const settings = {
    tracing: entry.tracing || undefined,
    tags: tagsOf(metadata),
    defaultQueueType: type === 'quorum' || type === 'stream' ? type : undefined,
    limits: unlessEmpty({ connections: limits['max-connections'], queues: limits['max-queues'] }),
  };
  if (name === '/' && !unlessEmpty(settings)) return [];
  return [
    {
      resource: resources.VHOSTS,
      name: objectName(name),
      what: label('vhost', name),
      spec: { name, ...settings },
    },
  ];
}

function queue(entry: JsonObject): Draft {
  const { 'x-queue-type': type = entry.type, ...rest } = table(entry.arguments);
  const isTemporary = textIn(entry.name).startsWith('amq.') || (entry.auto_delete === true && !entry.durable);
  const draft = inVhost(resources.QUEUES, 'queue', entry, {
    type: type === 'undefined' ? undefined : type,
    durable: entry.durable,
    autoDelete: entry.auto_delete || undefined,
    arguments: unlessEmpty(rest),
  });
  if ('x-internal-purpose' in rest) return { ...draft, objection: 'it belongs to a plugin' };
  return isTemporary ? { ...draft, objection: "it is a client's temporary queue" } : draft;
}

function exchange(entry: JsonObject): Draft {
  const draft = inVhost(resources.EXCHANGES, 'exchange', entry, {
    type: entry.type,
    durable: entry.durable,
    autoDelete: entry.auto_delete || undefined,
    arguments: unlessEmpty(table(entry.arguments)),
  });
  const isOwnInternal = entry.internal === true && !textIn(entry.name).startsWith('amq.');
  return isOwnInternal ? { ...draft, objection: 'an Exchange cannot be internal' } : draft;
}

function binding(entry: JsonObject, leftOut: Set<string>): Draft {
  const [vhost, source, destination] = [textIn(entry.vhost), textIn(entry.source), textIn(entry.destination)];
  const [destinationType, routingKey] = [textIn(entry.destination_type), textIn(entry.routing_key)];
  const rest = {
    destinationType,
    routingKey: routingKey || undefined,
    arguments: unlessEmpty(table(entry.arguments)),
  };
  const ends = [label('exchange', source, vhost), label(destinationType, destination, vhost)];
  const isTemporary = destinationType === 'queue' && destination.startsWith('amq.');
  return {
    resource: resources.BINDINGS,
    name: objectName(
      source,
      destination,
      routingKey,
      vhost,
      destinationType,
      canonicalJson(rest.arguments ?? {}),
    ),
    what: `${label('binding', routingKey)} from ${label('exchange', source)} to ${ends[1]}`,
    spec: { vhost, source, destination, ...rest },
    objection:
      isTemporary || ends.some((end) => leftOut.has(end)) ? 'one of its ends is left out' : undefined,
  };
}

function policy(resource: Resource, thing: string, entry: JsonObject, value: JsonObject): Draft {
  const { pattern, priority, 'apply-to': applyTo } = value;
  return inVhost(resource, thing, entry, { pattern, definition: table(value.definition), priority, applyTo });
}

function user(entry: JsonObject): Draft {
  const username = textIn(entry.name);
  const name = objectName(username);
  const limits = table(entry.limits);
  const data = {
    username,
    passwordHash: textIn(entry.password_hash),
    hashingAlgorithm: textIn(entry.hashing_algorithm),
  };
  return {
    resource: resources.USERS,
    name,
    what: label('user', username),
    spec: {
      tags: tagsOf(entry),
      importCredentialsSecret: { name: `${name}-login` },
      limits: unlessEmpty({ connections: limits['max-connections'], channels: limits['max-channels'] }),
    },
    secret: { name: `${name}-login`, data },
    objection: typeof entry.password_hash === 'string' ? undefined : 'the export has no password hash for it',
  };
}

function permission({ user, vhost, exchange, configure, write, read }: JsonObject): Draft {
  const parts = [user, vhost, ...(exchange === undefined ? [] : [exchange])].map(textIn);
  return {
    resource: exchange === undefined ? resources.PERMISSIONS : resources.TOPIC_PERMISSIONS,
    name: objectName(...parts),
    what: `permission of ${label('user', textIn(user), textIn(vhost))}`,
    spec: { vhost, user, permissions: { exchange, configure, write, read } },
  };
}

function link(resource: Resource, kind: Link, entry: JsonObject): Draft {
  const value = table(entry.value);
  const draft = inVhost(resource, kind.thing, entry, inManifestsWords(kind, value));
  const name = `${draft.name}-${resource.kind.toLowerCase()}`;
  const uris = urisOf(kind, value);
  const data = Object.entries(kind.uriKeys).map(([key, brokers]): [string, string] => [
    key,
    uris[brokers]?.join(',') ?? '',
  ]);
  const hasComma = Object.values(uris).some((list) => list.some((uri) => uri.includes(',')));
  const commaFault = hasComma ? 'a URI holds a comma; write that as %2C' : undefined;
  return {
    ...draft,
    spec: { ...draft.spec, uriSecret: { name } },
    secret: { name, data: Object.fromEntries(data) },
    objection: isOneShot(draft.spec)
      ? 'it removes itself when done, and a manifest would run it again'
      : commaFault,
  };
}

function schemaReplication(entry: JsonObject): Draft {
  const { username, password, endpoints } = table(entry.value);
  const name = 'schema-replication';
  return {
    resource: resources.SCHEMA_REPLICATIONS,
    name,
    what: 'schema replication upstream',
    spec: { upstreamSecret: { name }, endpoints: [endpoints].flat().map(textIn).join(',') },
    secret: { name, data: { username: textIn(username), password: textIn(password) } },
  };
}
