import { textIn, type JsonObject } from '../../../../data/json.ts';
import { byText } from '../../../../data/lists.ts';
import { ANNOTATE_DELETE, held } from '../../../../sdk/guards.ts';
import { nameOf } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { storedVerdict } from '../../../../sdk/status.ts';
import { failed, Problem, waitingFor, type Verdict } from '../../../../sdk/verdict.ts';
import { nameFault, readList, unlessRefused, type Broker } from '../../api.ts';
import { isGone } from '../../broker/prerequisites.ts';
import type { Removal } from '../../deletion.ts';
import { label } from '../../label.ts';
import { neighbours } from '../../neighbours.ts';
import type { Context } from '../../parent.ts';
import { BINDINGS } from '../../resources.ts';
import type { Named } from '../../schema.ts';
import { readKeys, type BindingObject } from '../binding.ts';
import { hasNoHost, urisIn, vhostIn } from './settings.ts';
import { shovelsAt } from './shovel-ends.ts';

// A shovel declares its destination queue when it starts, and never looks again. If that queue goes, the
// broker confirms each message and routes it nowhere, so the shovel empties its source into nothing.

/** One list serves the queues that are deleted together. */
const SHOVELS_MAX_AGE = 1000;

/** Holds the deletion of a queue while a shovel may deliver to it. */
export function* spareDestination(broker: Broker, queue: Named): Reads<Removal | undefined> {
  const listed = yield* unlessRefused(
    readList<JsonObject>(broker, 'parameters/shovel', { maxAge: SHOVELS_MAX_AGE }),
  );
  const [shovel] = yield* shovelsAt(broker, queue, 'dest', listed ?? []);
  if (!shovel) return undefined;
  const why = `${shovel.replace(/^./, (first) => first.toUpperCase())} delivers to ${label('queue', queue.name, queue.vhost)}, and without it would discard what it moves`;
  return held(why, `delete the shovel first, or ${ANNOTATE_DELETE}`);
}

/** Says so if a shovel's destination queue is missing, where that is certainly on this broker. */
export function* destinationTrouble(broker: Broker, shovel: JsonObject): Reads<Verdict | undefined> {
  const [uri = '', ...others] = urisIn(shovel['dest-uri']);
  const [name, vhost = ''] = [textIn(shovel['dest-queue']), vhostIn(uri)];
  if (others.length > 0 || !hasNoHost(uri) || nameFault(name) || nameFault(vhost)) return undefined;
  if (!(yield* unlessRefused(isGone(broker, { type: 'queue', name, vhost })))) return undefined;
  return failed(
    'DestinationMissing',
    `The shovel discards what it moves, because ${label('queue', name, vhost)} is missing`,
  );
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
