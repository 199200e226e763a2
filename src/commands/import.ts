import type { Io } from '../engine/io.ts';
import { isA, type Manifest } from '../sdk/kube/objects.ts';
import type { ServedKind } from '../sdk/provider.ts';

const EXPORT_TIME = 60_000;

/** A hook gives an upstream a few seconds, and a large broker takes longer to export all that it has. */
export function withExportTimeout(io: Io): Io {
  return {
    ...io,
    perform: (request, options) =>
      io.perform(request.type === 'http-read' ? { ...request, timeout: EXPORT_TIME } : request, options),
  };
}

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
