import type { JsonObject } from '../../../../data/json.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { path, readList, unlessRefused, type Broker } from '../../api.ts';

export interface Report {
  name: unknown;
  state: unknown;
  why: unknown;
  /** The one that a federation link is for. */
  exchange?: unknown;
}

/** Where the broker reports on links of one sort, and how to read an entry. */
export interface Reporter {
  at: string;
  plugin: string;
  parse(this: void, entry: JsonObject): Report;
}

export const SHOVEL_REPORTS: Reporter = {
  at: 'shovels',
  plugin: 'rabbitmq_shovel_management',
  parse: ({ name, state, reason }) => ({ name, state, why: reason }),
};

export const FEDERATION_REPORTS: Reporter = {
  at: 'federation-links',
  plugin: 'rabbitmq_federation_management',
  parse: ({ upstream, status, error, exchange }) => ({
    name: upstream,
    state: status,
    why: error ?? status,
    exchange,
  }),
};

/** One list serves all of a vhost's links, which are checked at about the same time. */
const MAX_AGE = 1000;

/**
 * The broker's reports on the links of a vhost. Declaring takes the tag policymaker, but this takes
 * monitoring, and a plugin of its own. Without that the path is unknown, which is a 400 and no 404 when the
 * vhost's name has a slash.
 */
export function* readReports(
  { at, parse }: Reporter,
  broker: Broker,
  vhost: string,
): Reads<Report[] | undefined> {
  const listed = yield* unlessRefused(
    readList<JsonObject>(broker, path`${at}/${vhost}`, { maxAge: MAX_AGE }),
  );
  return listed?.map(parse);
}

export const isFailure = ({ state }: Report): boolean =>
  state === 'terminated' || state === 'error' || state === 'shutdown';

/** Reports may be hidden, late or short, so a link without one may be connected. */
export const mayBeConnected = (reports: Report[] = []): boolean =>
  reports.length === 0 || !reports.every(isFailure);
