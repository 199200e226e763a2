import { objectIn, textIn } from '../../data/json.ts';
import { succeeded, type HttpReply, type Reads } from '../requests.ts';
import { KubeRefusal } from './client.ts';
import type { AnyObject, Resource } from './objects.ts';

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: AnyObject;
}

/** Of all objects these paths, and the version from which to watch them. */
export function* listToWatch(
  resource: Resource,
  keep: string[],
): Reads<{ items: AnyObject[]; version: string }> {
  const reply = (yield { type: 'kube-read', resource, keep }) as HttpReply;
  const { items, metadata } = objectIn(reply.body);
  const version = textIn(objectIn(metadata).resourceVersion);
  if (!succeeded(reply) || !Array.isArray(items) || !version)
    throw new KubeRefusal('list', { resource }, reply);
  return { items: items as unknown as AnyObject[], version };
}

/** What has happened since that version, and in the next second. */
export function* watchBriefly(resource: Resource, keep: string[], watchFrom: string): Reads<WatchEvent[]> {
  const reply = (yield { type: 'kube-read', resource, keep, watchFrom }) as HttpReply;
  const { status, body } = reply;
  // A version that is too old is refused by an event.
  if (status !== 200 || !Array.isArray(body) || body.some((event) => objectIn(event).type === 'ERROR'))
    throw new KubeRefusal('watch', { resource }, reply);
  return body as unknown as WatchEvent[];
}
