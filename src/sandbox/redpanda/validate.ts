import { sameJson } from '../../data/json.ts';
import type { Property } from './properties.ts';
import type { Change, Settings } from './settings.ts';
import { readValue } from './values.ts';

interface Validation {
  properties: ReadonlyMap<string, Property>;
  current: Settings;
  /** The user whose credentials were right, if any. */
  caller: string | undefined;
  licensed: boolean;
  removesUnknown: boolean;
}

type Problems = [name: string, reason: string][];

/** The body of a validation 400; empty when the change is acceptable. */
export function validate(change: Change, context: Validation): Record<string, string> {
  const problems = singleProblems(change, context);
  const sound = Object.entries(change.upsert).filter(
    ([name]) => !problems.some(([faulty]) => faulty === name),
  );
  const next = context.current.after({ ...change, upsert: Object.fromEntries(sound) });
  return Object.fromEntries([...problems, ...authProblems(change, next, context), ...storageProblems(next)]);
}

function singleProblems(change: Change, { properties, licensed, removesUnknown }: Validation): Problems {
  const upserts = Object.entries(change.upsert).flatMap(([name, given]): Problems => {
    const property = properties.get(name);
    if (!property) return [[name, 'Unknown property']];
    const { value, problem } = readValue(property, given);
    if (problem) return [[name, problem]];
    const needsLicence = !licensed && property.enterprise?.some((each) => sameJson(each, value));
    return needsLicence ? [[name, 'A valid enterprise license is required']] : [];
  });
  const unknown = removesUnknown ? [] : change.remove.filter((name) => !properties.has(name));
  return [...upserts, ...unknown.map((name): Problems[number] => [name, 'Unknown property'])];
}

function authProblems({ upsert }: Change, next: Settings, { current, caller }: Validation): Problems {
  const key = 'admin_api_require_auth';
  if (!next.get(key) || !(key in upsert || 'superusers' in upsert)) return [];
  if (next.superusers().length === 0) return [[key, 'No superusers defined']];
  const isListed = caller !== undefined && next.superusers().includes(caller);
  return current.get(key) || isListed ? [] : [[key, 'May only be set by a superuser']];
}

/** As with keys in the configuration, which is the default source of credentials. */
function storageProblems(next: Settings): Problems {
  const hasAll = (...names: string[]): boolean =>
    names.every((name) => next.get(`cloud_storage_${name}`) !== null);
  const isComplete =
    hasAll('region', 'bucket', 'access_key', 'secret_key') ||
    hasAll('azure_storage_account', 'azure_container', 'azure_shared_key');
  if (isComplete || !next.get('cloud_storage_enabled')) return [];
  return [['cloud_storage_enabled', 'Cloud storage needs all the settings of S3, or all those of Azure']];
}
