import { isObject, sameJson, stringifyJson, textIn, type JsonObject } from '../../../../data/json.ts';
import { commaList, mapValues } from '../../../../data/lists.ts';
import { converge, GONE } from '../../../../resource/define.ts';
import { compare, isHeld, keepHeld, secretField } from '../../../../sdk/fields.ts';
import type { Decision } from '../../../../sdk/kind.ts';
import { nameOf, versionOf, type Resource, type Secret } from '../../../../sdk/kube/objects.ts';
import { invalidSecret, requireKey, requireSecret } from '../../../../sdk/kube/secrets.ts';
import { isTooShortToMask, NOT_QUOTED } from '../../../../sdk/redaction.ts';
import { markSecret, type Reads } from '../../../../sdk/requests.ts';
import { storedVerdict } from '../../../../sdk/status.ts';
import type { Found } from '../../../../sdk/tooling/inventory.ts';
import { failed, ready, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { brief, path, put, read } from '../../api.ts';
import { parametersOf, table, type Definitions } from '../../broker/definitions.ts';
import { erasing, type Removal } from '../../deletion.ts';
import { label } from '../../label.ts';
import type { Context } from '../../parent.ts';
import type { Named } from '../../schema.ts';
import { identifyInVhost } from '../named.ts';
import type { Buffer } from './buffers.ts';
import { bufferedMessages, spareBuffers } from './guards.ts';
import { isFailure, readReports, type Report, type Reporter } from './reports.ts';
import {
  blankSettings,
  inBrokersWords,
  inManifestsWords,
  pick,
  specOf,
  urisOf,
  type Vocabulary,
} from './settings.ts';

// What shovels and federation upstreams share: a parameter with URIs from a Secret, and links that can fail.

interface LinkSpec extends Named {
  uriSecret: { name: string };
}

export interface Link extends Vocabulary {
  thing: string;
  component: string;
  reporter: Reporter;
  /** What to do about a failure, where the broker's words do not tell. */
  adviceOn?(why: string): string | undefined;
}

export interface SeenLink {
  secret: Secret;
  /** By the broker's keys, as is `found`. */
  uris: Record<string, string[]>;
  found?: JsonObject;
  /** Undefined when the broker does not tell. */
  states?: Report[];
  /** It does not tell because the login has no permission in the vhost. */
  lacksPermission?: boolean;
}

const URIS = 'spec.uriSecret';

const at = (link: Link, spec: Named): string => path`parameters/${link.component}/${spec.vhost}/${spec.name}`;
export const nameOfLink = (link: Link, spec: Named): string => label(link.thing, spec.name, spec.vhost);

export function* readParameter(
  link: Link,
  { broker, spec }: Context<LinkSpec>,
): Reads<JsonObject | undefined> {
  const parameter = yield* read<JsonObject>(broker, at(link, spec));
  return parameter && (isObject(parameter.value) ? parameter.value : {});
}

export function* observeLink(
  link: Link,
  context: Context<LinkSpec>,
  found: JsonObject | undefined,
): Reads<SeenLink> {
  const { broker, spec, object } = context;
  const secret = yield* requireSecret(object.metadata.namespace, spec.uriSecret.name);
  const uris = Object.fromEntries(
    Object.entries(link.uriKeys).map(([key, name]) => [name, requireUris(secret, key)]),
  );
  if (!found) return { secret, uris };
  // The broker may quote a password that the Secret no longer has.
  const current = Object.values(urisOf(link, found)).flat();
  const passwords = current.flatMap((uri) => /:\/\/[^:]*:(.*)@/.exec(uri)?.[1] ?? []);
  yield* markSecret(...passwords);
  const reports = yield* readReports(link.reporter, broker, spec.vhost);
  const states = reports
    ?.filter(({ name }) => name === spec.name)
    .map((one) => (passwords.some(isTooShortToMask) ? { ...one, why: NOT_QUOTED } : one));
  return { secret, uris, found, states };
}

/** @param settings those that the spec gives a value, by the manifest's names. */
export function convergeLink(
  link: Link,
  context: Context<LinkSpec>,
  settings: JsonObject,
  seen: SeenLink,
): Decision<never> {
  const { broker, spec } = context;
  const { secret, uris, found } = seen;
  const blanks = pick(blankSettings(link, found ?? {}), (name) => !Object.hasOwn(settings, name));
  const inherited = inheritedBlanks(context, blanks);
  // One that the spec spells out is never sent unasked, but neither is it taken off the broker.
  const spelt = pick(blanks, (name, value) => sameJson(value, ({ ...spec } as JsonObject)[name]));
  const [desired, observed] = [
    { ...inherited, ...spelt, ...settings },
    found && inManifestsWords(link, found, settings),
  ];
  const areUrisInStep = found !== undefined && sameJson(uris, urisOf(link, found));
  const decision = converge({
    what: nameOfLink(link, spec),
    fields: [...compare('spec', desired, observed), secretField(URIS, versionOf(secret), areUrisInStep)],
    exists: found !== undefined,
    *write(held) {
      const value = {
        ...inBrokersWords(link, observed ? keepHeld('spec', desired, observed, held) : desired),
        ...(found && isHeld(held, URIS) ? urisOf(link, found) : uris),
      };
      yield* put(broker, at(link, spec), { value });
      return { verdict: starting(link, spec) };
    },
  });
  if (!found) return decision;
  return {
    ...decision,
    verdict: mentioning({ ...inherited, ...spelt }, health(link, context, seen)),
    remember: { facts: { keptBlank: Object.keys(inherited) } },
  };
}

/**
 * A record without `keptBlank` was written when such settings were not compared, and when an import dropped
 * them from its manifests. Taking one away now could send the messages elsewhere.
 */
function inheritedBlanks({ memory: { facts, ledger } }: Context<LinkSpec>, blanks: JsonObject): JsonObject {
  if (facts.keptBlank === undefined && ledger?.applied) return blanks;
  return pick(blanks, (name) => facts.keptBlank?.includes(name) ?? false);
}

function mentioning(kept: JsonObject, verdict: Verdict): Verdict {
  if (verdict.state !== 'ready' || Object.keys(kept).length === 0) return verdict;
  const note = `The broker has ${stringifyJson(kept)}, which is kept, but would not be declared again without spec.emptySettings`;
  return { ...verdict, message: [verdict.message, note].filter(Boolean).join('. ') };
}

/** @param buffersOf where the link, as the broker has it, may hold messages that would go with it. */
export function* removeLink(
  link: Link,
  context: Context<LinkSpec>,
  buffersOf: (parameter: JsonObject) => Reads<Buffer[]>,
): Reads<Removal> {
  const { broker, spec } = context;
  const found = yield* readParameter(link, context);
  if (!found) return GONE;
  const what = nameOfLink(link, spec);
  const hold = yield* spareBuffers(context, what, buffersOf(found));
  const removal = hold ?? erasing(broker, what, at(link, spec));
  return context.dryRun ? { ...removal, destroys: yield* bufferedMessages(buffersOf(found)) } : removal;
}

export function* listLinks(link: Link, resource: Resource, source: Definitions): Reads<Found[]> {
  return parametersOf(source, link.component).map((entry) => {
    const value = table(entry.value);
    const { name, spec } = identifyInVhost(entry);
    const uriSecret = { name: `${name}-${resource.kind.toLowerCase()}` };
    const uris = urisOf(link, value);
    return {
      name,
      what: label(link.thing, textIn(entry.name), textIn(entry.vhost)),
      spec: { ...spec, ...specOf(link, value), uriSecret },
      secrets: { [uriSecret.name]: mapValues(link.uriKeys, (key) => uris[key]?.join(',') ?? '') },
      unmanaged: value.internal === true ? 'it belongs to a plugin' : undefined,
      unfit: whyUnfit(link, value),
    };
  });
}

function whyUnfit(link: Link, value: JsonObject): string | undefined {
  const lists = Object.entries(urisOf(link, value));
  const absent = lists.find(([, uris]) => uris.length === 0);
  if (absent) return `it has no ${absent[0]}, so the broker would refuse it`;
  const hasComma = lists.some(([, uris]) => uris.some((uri) => uri.includes(',')));
  return hasComma ? 'a URI holds a comma; write that as %2C' : undefined;
}

export function hasFailed({ states }: SeenLink): boolean {
  return states?.some(isFailure) ?? false;
}

function health(link: Link, { spec, object }: Context<LinkSpec>, seen: SeenLink): Verdict {
  const { states, lacksPermission } = seen;
  if (!states) {
    const cause = lacksPermission
      ? `, since it has no permission in ${label('vhost', spec.vhost)}`
      : `. That takes the plugin ${link.reporter.plugin} and the tag monitoring`;
    return ready(undefined, `Declared; the broker does not show this login whether the link works${cause}`);
  }
  // The same one of several each time, so that the message holds still.
  const [why] = states
    .filter(isFailure)
    .map((one) => brief(one.why))
    .sort();
  if (why) {
    const report = `The broker reports that the ${nameOfLink(link, spec)} failed: ${why}`;
    return failed('LinkFailed', [report, link.adviceOn?.(why)].filter(Boolean).join('. '));
  }
  if (!states.some(({ state }) => state === 'starting')) return ready();
  // A failing link is started again every few seconds, which is no news.
  const last = storedVerdict(object.status ?? {});
  return last?.reason === 'LinkFailed' ? failed(last.reason, last.message) : starting(link, spec);
}

function starting(link: Link, spec: Named): Verdict {
  return waiting('LinkStarting', `The ${nameOfLink(link, spec)} is starting`);
}

function requireUris(secret: Secret, key: string): string[] {
  const uris = commaList(requireKey(secret, key));
  if (uris.length > 0 && uris.every((uri) => /^amqps?:\/\//.test(uri))) return uris;
  const fault = `${key} in ${nameOf(secret)} must be amqp:// or amqps:// URIs, separated by commas`;
  throw invalidSecret(fault);
}
