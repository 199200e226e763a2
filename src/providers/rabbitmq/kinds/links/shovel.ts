import { digest } from '../../../../data/digest.ts';
import type { JsonObject } from '../../../../data/json.ts';
import { field } from '../../../../sdk/fields.ts';
import type { Claim, Decision } from '../../../../sdk/kind.ts';
import { versionOf } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { appliedGeneration } from '../../../../sdk/status.ts';
import { ready } from '../../../../sdk/verdict.ts';
import { path, readList, unlessRefused, type Broker } from '../../api.ts';
import type { Need } from '../../broker/prerequisites.ts';
import { isInScope } from '../../broker/scope.ts';
import { neighbours } from '../../neighbours.ts';
import { OLD_STATUS } from '../../old-status.ts';
import { brokerKind, type Assessment, type Context } from '../../parent.ts';
import { BINDINGS, QUEUES, SHOVELS } from '../../resources.ts';
import { NAME_RULES } from '../../schema.ts';
import { restarting } from './guards.ts';
import {
  convergeLink,
  hasFailed,
  listLinks,
  nameOfLink,
  observeLink,
  readParameter,
  removeLink,
  type Link,
  type SeenLink,
} from './link.ts';
import { SHOVEL_REPORTS } from './reports.ts';
import { pick, settingsOf, vhostIn } from './settings.ts';
import { shovelBuffers } from './shovel-buffers.ts';
import { awaitRoutes, mendingDestination } from './shovel-destination.ts';
import { ADDRESS_RULES, SHOVEL_SETTINGS, ShovelSchema, type ShovelSpec } from './shovel-schema.ts';

const kebabCase = (name: string): string => name.replaceAll(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

export const SHOVEL: Link = {
  thing: 'shovel',
  component: 'shovel',
  settings: SHOVEL_SETTINGS,
  keys: Object.fromEntries(Object.keys(SHOVEL_SETTINGS).map((name) => [name, kebabCase(name)])),
  uriKeys: { srcUri: 'src-uri', destUri: 'dest-uri' },
  meansUnset(key, parameter) {
    // Each of these wins over its older name.
    if (key === 'dest-add-forward-headers' || key === 'dest-add-timestamp-header')
      return !parameter[key.replace('dest-', '')];
    // To a queue, the key is the queue's name.
    if (key === 'dest-exchange-key') return parameter['dest-queue'] !== undefined;
    return parameter[key] === false || key === 'src-exchange-key' || key === 'src-consumer-name';
  },
  reporter: SHOVEL_REPORTS,
};

type Seen = 'finished' | (SeenLink & { queues: Need[] });

const RUN = 'run';

export const shovel = brokerKind({
  resource: SHOVELS,
  spec: ShovelSchema,
  rules: [...NAME_RULES, ...ADDRESS_RULES],
  access: [QUEUES, BINDINGS].map((resource) => ({ resource, verbs: ['list'] })),
  describe: (spec) => nameOfLink(SHOVEL, spec),
  key: ['name', 'vhost'],
  secrets: ({ spec }) => [spec.uriSecret.name],

  *decide(context): Reads<Assessment> {
    const seen = yield* observe(context);
    const { broker, spec } = context;
    if (seen === 'finished') {
      const verdict = ready('Completed', `The ${nameOfLink(SHOVEL, spec)} has finished and removed itself`);
      return { verdict, fields: [], remember: { facts: { ran: subjectOf(spec) } } };
    }
    const declared = convergeLink(SHOVEL, context, settings(spec), seen);
    const link = yield* restarting(
      context,
      declared,
      'the shovel',
      shovelBuffers(broker, spec, seen.found ?? {}),
    );
    const decision = isOneShot(spec) ? runOnce(context, seen, link) : runForEver(link);
    if (!seen.found) return { ...decision, needs: seen.queues };
    // A declare starts it again, and with that it makes its queues.
    const seemsWell = link.verdict.state === 'ready' && !link.actions?.length;
    return seemsWell ? yield* mendingDestination(context, seen.found, decision) : decision;
  },

  *list(source) {
    const why = 'it removes itself when done, and a manifest would run it again';
    const shovels = yield* listLinks(SHOVEL, SHOVELS, source);
    return shovels.map((found) => (isOneShot(found.spec) ? { ...found, unmanaged: why } : found));
  },

  finalize: (context) =>
    removeLink(SHOVEL, context, (parameter) => shovelBuffers(context.broker, context.spec, parameter)),
});

function* observe(context: Context<ShovelSpec>): Reads<Seen> {
  const found = yield* readParameter(SHOVEL, context);
  // A finished shovel no longer needs its Secret.
  if (!found && isOneShot(context.spec) && hasRun(context)) return 'finished';
  const seen = yield* observeLink(SHOVEL, context, found);
  if (!found) {
    yield* awaitRoutes(context, seen.uris['dest-uri']?.[0]);
    return { ...seen, queues: yield* declaredQueues(context, seen) };
  }
  if (seen.states?.length !== 0) return { ...seen, queues: [] };
  // A shovel is listed from when it starts, but only to a login that could connect to its vhost.
  const { broker, spec } = context;
  if (yield* lacksPermission(broker, spec.vhost))
    return { ...seen, states: undefined, lacksPermission: true, queues: [] };
  return { ...seen, states: [{ name: spec.name, state: 'starting', why: '' }], queues: [] };
}

/** The broker wants a count as a number, and the schema has it as text. So `"0"` is set, and is sent. */
function settings(spec: ShovelSpec): JsonObject {
  const given = settingsOf(SHOVEL, { ...spec });
  for (const name of ['deleteAfter', 'srcDeleteAfter'] as const) {
    if (/^[+-]?\d+$/.test(spec[name] ?? '')) given[name] = Number(spec[name]);
  }
  return given;
}

export function isOneShot(spec: { srcDeleteAfter?: unknown; deleteAfter?: unknown }): boolean {
  const after = [spec.srcDeleteAfter, spec.deleteAfter].find((one) => one !== undefined && one !== '');
  return (after ?? 'never') !== 'never';
}

/**
 * Leaves out the URIs, since a rotated password is no request to move more messages, and a count of zero,
 * which stored digests do not cover.
 */
function subjectOf(spec: ShovelSpec): string {
  return digest(pick(settings(spec), (_, value) => value !== 0));
}

function hasRun({ spec, memory, object }: Context<ShovelSpec>): boolean {
  const claim = memory.claims[RUN];
  if (claim?.state === 'done' && claim.subject === subjectOf(spec)) return true;
  if (memory.facts.ran !== undefined || claim) return memory.facts.ran === subjectOf(spec);
  // With no record, only the topology operator can have applied this very spec.
  const applied = appliedGeneration(object.status ?? {}, OLD_STATUS);
  return applied !== undefined && applied === object.metadata.generation;
}

function runForEver(decision: Decision<never>): Decision<object> {
  return {
    ...decision,
    remember: { facts: { ...decision.remember?.facts, ran: null }, claims: { [RUN]: 'forget' } },
  };
}

/** Every declare of a one-shot starts it afresh, so each is claimed, and one that is running is left to finish. */
function runOnce(context: Context<ShovelSpec>, seen: SeenLink, decision: Decision<never>): Decision<object> {
  const subject = subjectOf(context.spec);
  const askAgain = 'If it did not run, delete this object and apply it again';
  const claimed = (claim: Omit<Claim, 'ifUnsure'>): Decision<never>['actions'] =>
    decision.actions?.map((action) => ({ ...action, once: { ...claim, ifUnsure: { askAgain } } }));

  const areSettingsInStep = decision.fields?.every(({ matches, secret }) => matches || secret);
  if (!seen.found || !(areSettingsInStep || hasRun(context))) {
    // Its absence is no drift: this run was never made.
    const asked = seen.found ? [] : [{ ...field('spec', subject, undefined), edited: true }];
    return {
      ...decision,
      fields: [...(decision.fields ?? []), ...asked],
      actions: claimed({ key: RUN, subject }),
    };
  }
  const repair = { key: 'repair', subject: `${subject} ${versionOf(seen.secret)}` };
  const earlier = context.memory.claims[repair.key];
  const mayRepair = hasFailed(seen) && !(earlier?.state === 'done' && earlier.subject === repair.subject);
  return {
    ...decision,
    remember: {
      facts: { ...decision.remember?.facts, ran: subject },
      claims: context.memory.claims[RUN]?.subject === subject ? { [RUN]: 'done' } : {},
    },
    actions: mayRepair ? claimed(repair) : [],
    conflict: 'declaring a one-shot shovel again would start it afresh, so it is left to finish',
  };
}

/** A shovel declares a missing queue its own way, so it lets the Queue objects for its ends go first. */
function* declaredQueues(context: Context<ShovelSpec>, { uris }: SeenLink): Reads<Need[]> {
  const needs: Need[] = [];
  for (const end of ['src', 'dest'] as const) {
    const [name, vhost] = [context.spec[`${end}Queue`], vhostIn(uris[`${end}-uri`]?.[0])];
    if (!name || !vhost || !isInScope(context.broker.scope, vhost)) continue;
    const objects = yield* neighbours(context, QUEUES, { 'spec.name': name, 'spec.vhost': vhost });
    if (objects.some(({ metadata }) => !metadata.deletionTimestamp))
      needs.push({ type: 'queue', name, vhost });
  }
  return needs;
}

/** Only an administrator gets this far without one. The broker has no record of a login from LDAP or OAuth. */
function* lacksPermission(broker: Broker, vhost: string): Reads<boolean> {
  const granted = yield* unlessRefused(
    readList<JsonObject>(broker, path`users/${broker.username}/permissions`),
  );
  return granted?.every((one) => one.vhost !== vhost) ?? false;
}
