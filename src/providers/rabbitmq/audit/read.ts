import { stringifyJson, textIn, type JsonObject } from '../../../data/json.ts';
import { orProblem, type Reads } from '../../../sdk/requests.ts';
import { failed, Problem, stall, Unreachable } from '../../../sdk/verdict.ts';
import { confirmApi, path, readIfChanged, readList, Refusal, type Broker } from '../api.ts';
import { bySection, sectionsOf, table, type Definitions } from '../broker/definitions.ts';
import { vhostTrouble } from '../broker/health.ts';
import { readOwnTags } from '../broker/nodes.ts';
import { isInScope } from '../broker/scope.ts';
import { CHANNEL_KINDS, IN_A_VHOST, PERMISSIONS, TOPIC_PERMISSIONS } from '../resources.ts';

/** As much of a broker as a login can read. */
export interface Reading {
  definitions: Definitions;
  /** It was too large or too slow for one reply. */
  isByVhost: boolean;
  /** Absent for an administrator, who sees all. */
  partial?: { kinds: string[]; vhosts: string[]; message: string };
  /** Of the export, if one reply held all of this. */
  etag?: string;
}

export interface ReadOptions {
  /** The vhosts that matter, if not all. */
  vhosts?: string[];
  isByVhost?: boolean;
  /** The `etag` of an earlier reading. If it still holds, `Unchanged` is thrown, and nothing is parsed. */
  unless?: string;
  /** What all replies together may hold. */
  limit?: { entries: number; characters: number };
}

type Part = Partial<Definitions>;

const LARGE = { isList: true, timeout: 7000 };
const QUEUE_COLUMNS = 'name,vhost,type,durable,auto_delete,exclusive,arguments';

export function* readBroker(broker: Broker, options: ReadOptions): Reads<Reading> {
  const tags = yield* readOwnTags(broker);
  const isAdministrator = tags.includes('administrator');
  const isPolicymaker = tags.includes('policymaker');
  let etag: string | undefined;
  function* readPart(vhost?: string): Reads<Part> {
    if (!isAdministrator) return yield* readLists(broker, isPolicymaker, vhost);
    const found = yield* readExport(broker, vhost, vhost === undefined ? options.unless : undefined);
    if (vhost === undefined) etag = found.etag;
    return found.part;
  }

  const whole = options.isByVhost ? undefined : yield* orProblem(readPart());
  if (whole instanceof Problem && !(whole instanceof Unreachable && whole.isTooMuch)) throw whole;
  const isByVhost = !whole || whole instanceof Problem;
  const admit = admitting(options.limit);
  const parts = isByVhost ? [admit(isAdministrator ? yield* readBrokerWide(broker) : {})] : [admit(whole)];
  if (!isAdministrator && isPolicymaker)
    parts.push(admit({ parameters: yield* required(broker, 'parameters') }));
  for (const vhost of isByVhost ? yield* vhostsToRead(broker, options.vhosts) : []) {
    const part = yield* orProblem(readPart(vhost));
    // A monitor is shown the vhosts in which it has no permission too.
    if (!isAdministrator && part instanceof Refusal && part.isAboutAccess) continue;
    if (part instanceof Problem) throw part;
    parts.push(admit({ ...part, vhosts: [] }));
  }

  const definitions = bySection((name) => parts.flatMap((part) => part[name] ?? []));
  return {
    definitions,
    isByVhost,
    etag,
    partial: isAdministrator ? undefined : sightOf(broker, isPolicymaker, definitions),
  };
}

function* readExport(broker: Broker, vhost?: string, unless = ''): Reads<{ part: Part; etag?: string }> {
  const at = vhost === undefined ? 'definitions' : path`definitions/${vhost}`;
  const reply = yield* readIfChanged<JsonObject>(broker, at, unless, LARGE);
  const body = reply.body ?? (yield* notThere(broker, at));
  try {
    const part = sectionsOf(body, 'The answer', vhost);
    // The cluster-wide list of parameters, which is read beside this, has the operator policies too.
    return { part: vhost === undefined ? part : { ...part, parameters: [] }, etag: reply.etag };
  } catch {
    throw new Problem(failed('NotTheManagementApi', "The broker's answer is not a definitions export"));
  }
}

function* readBrokerWide(broker: Broker): Reads<Part> {
  return {
    vhosts: yield* required(broker, 'vhosts?disable_stats=true&columns=name,metadata'),
    users: yield* required(broker, 'users'),
    permissions: yield* required(broker, 'permissions'),
    topic_permissions: yield* required(broker, 'topic-permissions'),
    parameters: yield* required(broker, 'parameters'),
    global_parameters: yield* required(broker, 'global-parameters'),
  };
}

/** An export leaves out exclusive queues and their bindings, and so does this. */
function* readLists(broker: Broker, isPolicymaker: boolean, vhost?: string): Reads<Part> {
  const within = vhost === undefined ? '' : path`/${vhost}`;
  const list = (name: string, query = ''): Reads<JsonObject[]> => required(broker, name + within + query);
  const exchanges = yield* list('exchanges', '?disable_stats=true');
  const queues = yield* list('queues', `?disable_stats=true&columns=${QUEUE_COLUMNS}`);
  const exclusive = new Set(
    queues.filter((one) => one.exclusive).map((one) => stringifyJson([one.vhost, one.name])),
  );
  const bindings = (yield* list('bindings')).filter(
    (one) =>
      one.source !== '' &&
      !(one.destination_type === 'queue' && exclusive.has(stringifyJson([one.vhost, one.destination]))),
  );
  const channel = { exchanges, queues: queues.filter((one) => !one.exclusive), bindings };
  return isPolicymaker ? { ...channel, policies: yield* list('policies') } : channel;
}

function* vhostsToRead(broker: Broker, wanted: string[] | undefined): Reads<string[]> {
  const names = (yield* required(broker, 'vhosts?disable_stats=true&columns=name')).map(({ name }) =>
    textIn(name),
  );
  return names.filter((name) => (wanted?.includes(name) ?? true) && isInScope(broker.scope, name));
}

function sightOf({ source }: Broker, isPolicymaker: boolean, { exchanges }: Definitions): Reading['partial'] {
  const unseen = `users, permissions, vhosts, ${isPolicymaker ? 'global parameters' : 'policies, parameters such as shovels'}`;
  const seen = isPolicymaker
    ? IN_A_VHOST.filter((one) => one !== PERMISSIONS && one !== TOPIC_PERMISSIONS)
    : CHANNEL_KINDS;
  return {
    kinds: seen.map(({ kind }) => kind),
    // Every vhost has exchanges, and they are listed where the login has a permission.
    vhosts: [...new Set(exchanges.map(({ vhost }) => textIn(vhost)))],
    message: `The user in ${source} is no administrator, so the audit cannot see ${unseen}, or anything in a vhost where that user has no permission`,
  };
}

function admitting(limit = { entries: Infinity, characters: Infinity }): (part: Part) => Part {
  let { entries, characters } = limit;
  return (part) => {
    entries -= Object.values(part).reduce((sum, section) => sum + section.length, 0);
    characters -= stringifyJson(part).length;
    if (entries >= 0 && characters >= 0) return part;
    const most = `${limit.entries} entries or ${limit.characters / 2 ** 20} MiB`;
    throw stall('BrokerTooLarge', `The broker's definitions are past the limit of ${most}; use hawser audit`);
  };
}

/** A list that is not there is never an empty one. */
function* required(broker: Broker, at: string): Reads<JsonObject[]> {
  return (yield* readList<JsonObject>(broker, at)) ?? (yield* notThere(broker, at));
}

function* notThere(broker: Broker, at: string): Reads<never> {
  yield* confirmApi(broker);
  throw new Problem(failed('BrokerError', `The broker answered 404 for ${at.replace(/\?.*/, '')}`));
}

/** While a node starts, and where a vhost is stopped, an export may lack what is there. */
export function* requireStarted(broker: Broker, wanted?: string[]): Reads<void> {
  for (const vhost of yield* required(broker, 'vhosts?disable_stats=true&columns=name,cluster_state')) {
    const name = textIn(vhost.name);
    if (!(wanted?.includes(name) ?? true) || !isInScope(broker.scope, name)) continue;
    const trouble = yield* vhostTrouble(broker, {
      name,
      cluster_state: table(vhost.cluster_state) as Record<string, string>,
    });
    if (trouble) throw new Problem(trouble);
  }
}
