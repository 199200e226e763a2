import type { LookupAddress } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import { LRUCache } from 'lru-cache';
import { plainHost } from './address.ts';

/** Where only the proxy can resolve outside names, the local resolver may not answer at all. */
const PATIENCE = 1000;
const MAX_AGE = 30_000;

export function addressesOf(found: string | LookupAddress[]): string[] {
  return typeof found === 'string' ? [found] : found.map(({ address }) => address);
}

/** What a name that a proxy will be asked for resolves to here: nothing, if it does not. */
export function recentAddresses(lookup: LookupFunction): (host: string) => Promise<string[]> {
  const known = new LRUCache<string, Promise<string[]>>({ max: 1024 });
  const ask = (host: string): Promise<string[]> =>
    new Promise((resolve) => {
      const timer = setTimeout(resolve, PATIENCE, []);
      lookup(host, { all: true }, (error, found) => {
        const addresses = error ? [] : addressesOf(found);
        clearTimeout(timer);
        resolve(addresses);
        // An answer that came too late for this request still counts for the next.
        known.set(host, Promise.resolve(addresses), { ttl: MAX_AGE });
      });
    });
  return (host) => {
    if (isIP(plainHost(host))) return Promise.resolve([]);
    const addresses = known.get(host) ?? ask(host);
    if (!known.has(host)) known.set(host, addresses);
    return addresses;
  };
}
