import { list } from '../../../engine/kube.ts';
import type { Reads } from '../../../engine/requests.ts';
import { originOf } from '../api.ts';
import { REDPANDA_CONFIGS } from '../resources.ts';
import type { Config } from './desired.ts';
import { type ConfigSpec } from './spec.ts';

// Several objects may describe one cluster, as long as no property is in two of them.

export function overlap(a: ConfigSpec, b: ConfigSpec): boolean {
  const theirs = new Set(namesIn(b));
  return shareABroker(a, b) && namesIn(a).some((name) => theirs.has(name));
}

/** So that a property which moves from one object to another is not reset on the way. */
export function* namedByOthers({ metadata, spec }: Config): Reads<string[]> {
  const all = yield* list<Config>(REDPANDA_CONFIGS);
  return all
    .filter((other) => other.metadata.uid !== metadata.uid && shareABroker(spec, other.spec))
    .flatMap((other) => namesIn(other.spec));
}

function namesIn({ properties, secretProperties }: ConfigSpec): string[] {
  return Object.keys({ ...properties, ...secretProperties });
}

function shareABroker(a: ConfigSpec, b: ConfigSpec): boolean {
  const addresses = ({ adminUrls }: ConfigSpec): string[] =>
    adminUrls
      .filter((url) => URL.canParse(url))
      .map((url) => originOf(url) + new URL(url).pathname.replace(/\/+$/, ''));
  const theirs = new Set(addresses(b));
  return addresses(a).some((address) => theirs.has(address));
}
