import { sameJson } from '../../engine/json.ts';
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
  if (problems.length > 0) return Object.fromEntries(problems);
  const next = context.current.after(change);
  return Object.fromEntries([...authProblems(change, next, context), ...storageProblems(next)]);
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

function storageProblems(next: Settings): Problems {
  if (!next.get('cloud_storage_enabled')) return [];
  const missing = (...names: string[]): string[] =>
    names.map((name) => `cloud_storage_${name}`).filter((name) => next.get(name) === null);
  if (missing('azure_storage_account', 'azure_container', 'azure_shared_key').length === 0) return [];
  return missing('region', 'bucket', 'access_key', 'secret_key').map((name) => [
    name,
    'Must be set when cloud storage enabled',
  ]);
}
