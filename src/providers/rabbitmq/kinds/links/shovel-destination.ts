import { textIn, type JsonObject } from '../../../../data/json.ts';
import { byText } from '../../../../data/lists.ts';
import { field } from '../../../../sdk/fields.ts';
import type { ActionResult, Decision } from '../../../../sdk/kind.ts';
import { nameOf } from '../../../../sdk/kube/objects.ts';
import type { Reads, Script } from '../../../../sdk/requests.ts';
import { storedVerdict } from '../../../../sdk/status.ts';
import { failed, Problem, waitingFor } from '../../../../sdk/verdict.ts';
import { nameFault, path, put, unlessRefused } from '../../api.ts';
import { table } from '../../broker/definitions.ts';
import { requireVhostRunning } from '../../broker/health.ts';
import { inVhost, unmet } from '../../broker/prerequisites.ts';
import { isInScope } from '../../broker/scope.ts';
import { label } from '../../label.ts';
import { neighbours } from '../../neighbours.ts';
import type { Context } from '../../parent.ts';
import { BINDINGS, QUEUES } from '../../resources.ts';
import type { Named } from '../../schema.ts';
import { readKeys, type BindingObject } from '../binding.ts';
import { hasNoHost, urisIn, vhostIn } from './settings.ts';
import { deliversHere } from './shovel-ends.ts';

// A shovel declares its destination queue when it starts, and never looks again. If that queue goes, the
// broker confirms each message and routes it nowhere, so the shovel empties its source into nothing.

/**
 * Adds to the decision for a running shovel that its destination queue is missing, where that is certainly on this
 * broker. That is drift, and is repaired as the shovel would at its next start, unless the queue is another's to declare.
 */
export function* mendingDestination(
  context: Context<Named>,
  shovel: JsonObject,
  decision: Decision<object>,
): Reads<Decision<object>> {
  const { broker, memory, spec } = context;
  const uris = urisIn(shovel['dest-uri']);
  const [vhost = '', ...others] = new Set(uris.map((uri) => vhostIn(uri)));
  const name = textIn(shovel['dest-queue']);
  if (others.length > 0 || nameFault(name) || nameFault(vhost) || !isInScope(broker.scope, vhost))
    return decision;
  const missing = yield* unlessRefused(unmet(broker, [inVhost(vhost), { type: 'queue', name, vhost }]));
  const queue = label('queue', name, vhost);
  // Another broker's shovel of the same name may be connected too, so a queue that was never here does not count.
  const isNamedByHost = !uris.every(hasNoHost);
  if (missing?.length === 0 && isNamedByHost) {
    const facts = { ...decision.remember?.facts, namesake: queue };
    return { ...decision, remember: { ...decision.remember, facts } };
  }
  if (!missing?.length || (isNamedByHost && memory.facts.namesake !== queue)) return decision;
  if (!(yield* deliversHere(broker, spec.name, uris, vhost))) return decision;
  yield* requireVhostRunning(broker, vhost);

  const verdict = failed(
    'DestinationMissing',
    `The shovel discards what it moves, because ${queue} is missing. Declare the queue, or delete this object`,
  );
  const objects = yield* neighbours(context, QUEUES, { 'spec.name': name, 'spec.vhost': vhost });
  if (shovel['dest-predeclared'] === true || objects.length > 0) return { ...decision, verdict };

  const drift = { ...field('destinationQueue', 'present', 'missing'), edited: false };
  function* run(): Script<ActionResult<never>> {
    const body = { durable: true, arguments: table(shovel['dest-queue-args']) };
    yield* put(broker, path`queues/${vhost}/${name}`, body);
    return { verdict: decision.verdict };
  }
  return {
    ...decision,
    verdict,
    fields: [...(decision.fields ?? []), drift],
    actions: [{ summary: `declare ${queue}, to which the shovel delivers`, fixes: [drift], run }],
  };
}

/** An exchange confirms what it cannot route too, so a shovel lets the Binding objects from it go first. */
export function* awaitRoutes(
  context: Context<Named & { destExchange?: string }>,
  uri: string | undefined,
): Reads<void> {
  const { broker, spec, dryRun } = context;
  const vhost = vhostIn(uri);
  if (!spec.destExchange || !vhost || dryRun) return;
  const routes = yield* neighbours<BindingObject>(context, BINDINGS, {
    'spec.vhost': vhost,
    'spec.source': spec.destExchange,
  });
  for (const route of routes.sort(byText(nameOf))) {
    if (route.metadata.deletionTimestamp || storedVerdict(route.status ?? {})?.state === 'stalled') continue;
    if ((yield* unlessRefused(readKeys(broker, route.spec)))?.length !== 0) continue;
    throw new Problem(waitingFor(`${nameOf(route)}`));
  }
}
