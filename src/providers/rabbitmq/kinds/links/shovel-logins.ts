import { objectIn, textIn } from '../../../../data/json.ts';
import { nameOf } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { nameFault, type Broker } from '../../api.ts';
import type { Removal } from '../../deletion.ts';
import type { Context } from '../../parent.ts';
import type { Referring } from '../../schema.ts';
import { ELSEWHERE, type Buffer } from './buffers.ts';
import { spareBuffers } from './guards.ts';
import { readLinks } from './link-routes.ts';
import { hasNoHost, urisIn, userIn, vhostIn } from './settings.ts';
import { shovelBuffers } from './shovel-buffers.ts';
import { clientOf, listConnections } from './shovel-ends.ts';
import { mindingVisitors, visitorsOf, type Login } from './visitors.ts';

// A shovel stops when either of its logins loses its user, its rights or its vhost, and its own queue goes with
// its connection.

/** Under `guarded`, a user or a permission stays until the shovels that need it have emptied their queues. */
export function* spareShovelsOf(
  context: Context<Referring>,
  what: string,
  login: Login,
): Reads<Removal | undefined> {
  if (context.objectOptions.deletionPolicy !== 'guarded') return undefined;
  const search = buffersBehind(context, login);
  return yield* mindingVisitors(context, login, () =>
    spareBuffers(context, `${what}, and so stopping a shovel,`, search),
  );
}

/** The queues of the shovels that log in this way at either end. */
export function* buffersBehind(context: Context<Referring>, login: Login): Reads<Buffer[]> {
  const { broker } = context;
  const buffers = (yield* visitorsOf(context, login))
    .filter(({ object }) => object.spec.srcExchange)
    .map(({ object }): Buffer => ({ queues: [], unseen: { link: nameOf(object), ...ELSEWHERE } }));
  for (const shovel of (yield* readLinks(broker)).shovels) {
    const [name, value] = [textIn(shovel.name), objectIn(shovel.value)];
    const uris = [...urisIn(value['src-uri']), ...urisIn(value['dest-uri'])];
    if (value['src-exchange'] !== undefined && (yield* logsInHere(broker, name, uris, login)))
      buffers.push(...(yield* shovelBuffers(broker, { name, vhost: textIn(shovel.vhost) }, value)));
  }
  return buffers;
}

/** Anyone can write a username into a URI for another broker, and must not delay a revocation with that. */
function* logsInHere(broker: Broker, shovel: string, uris: string[], login: Login): Reads<boolean> {
  const isIts = (user?: string): boolean => user === (login.user ?? user);
  for (const uri of uris.filter((one) => isIts(userIn(one)))) {
    const vhost = vhostIn(uri) ?? '';
    if (nameFault(vhost) || vhost !== (login.vhost ?? vhost)) continue;
    if (hasNoHost(uri)) return true;
    const connections = yield* listConnections(broker, vhost);
    if (connections.some(({ user, client }) => isIts(user) && client === clientOf(shovel))) return true;
  }
  return false;
}
