import { get, list } from '../../../sdk/kube/client.ts';
import { isA, SECRETS, type Manifest, type Secret } from '../../../sdk/kube/objects.ts';
import { valuesOf } from '../../../sdk/redaction.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { asStored } from './compare.ts';
import { readHistory, type Place } from './history.ts';
import { discloseNames } from './objects.ts';
import { renderedIn } from './record.ts';

/**
 * What the namespace's Secrets hold, and those that the latest revision has rendered, applied or not.
 * A part of an object's name is no secret, and a message is of little use without that name.
 * @param valuesIn gives what may be secret in a rendered object of another kind.
 */
export function* readSecretValues(place: Place, valuesIn: (object: Manifest) => string[]): Reads<string[]> {
  const { namespace, as } = place;
  const stored = yield* list<Secret>(SECRETS, { namespace, labelSelector: 'owner!=helm', as });
  const [latest] = yield* readHistory(place);
  // Not `readRevision`: to be postponed here would lose the failure that is being reported.
  const record =
    latest && (yield* get<Secret>(SECRETS, namespace, latest.secret.metadata.name, { as, live: true }));
  const rendered = record ? renderedIn(record) : [];
  yield* discloseNames(place, rendered);
  return [...stored, ...rendered.filter((one) => isA(one, SECRETS)).map(asStored)]
    .flatMap((secret) => valuesOf(secret as Secret))
    .concat([...new Set(rendered.filter((one) => !isA(one, SECRETS)).flatMap(valuesIn))])
    .filter((value) => !rendered.some(({ metadata }) => metadata.name.includes(value.trim())));
}
