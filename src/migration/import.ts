import { isA } from '../engine/objects.ts';
import type { Manifest } from '../engine/objects.ts';
import type { ServedKind } from '../engine/provider.ts';

/** What was there before Hawser must outlive a manifest that is applied and removed on trial. */
export function asImported(
  manifest: Manifest,
  kinds: readonly ServedKind[],
  namespace: string | undefined,
): Manifest {
  const { apiVersion, kind, metadata, ...content } = manifest;
  const deletes = kinds.some(({ resource, finalize }) => finalize && isA(manifest, resource));
  const annotations = deletes
    ? { ...metadata.annotations, 'hawser.dev/deletion-policy': 'retain' }
    : metadata.annotations;
  const { name, namespace: own, ...rest } = metadata;
  return {
    apiVersion,
    kind,
    metadata: { name, namespace: namespace ?? own, ...rest, annotations },
    ...content,
  };
}
