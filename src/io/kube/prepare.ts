import { stringifyJson } from '../../data/json.ts';
import type { Applied, KubeRead, KubeWrite } from '../../sdk/requests.ts';
import type { Outgoing } from '../http/transport.ts';

export type Prepared = Pick<Outgoing, 'method' | 'path' | 'headers' | 'body' | 'intake'>;

/** The HTTP request for a Kubernetes one. */
export function prepare(request: KubeRead | KubeWrite): Prepared {
  const prepared = request.type === 'kube-read' ? reading(request) : writing(request);
  if (request.as) prepared.headers['impersonate-user'] = request.as;
  return prepared;
}

function reading(request: KubeRead): Prepared {
  const { labelSelector, fieldSelector, metadataOnly, name, discovery, resource, watchFrom } = request;
  if (request.ifApplied) return applying(request, request.ifApplied, { dryRun: 'All' });
  const query = new URLSearchParams({
    ...(labelSelector && { labelSelector }),
    ...(fieldSelector && { fieldSelector }),
    ...(watchFrom && { watch: 'true', resourceVersion: watchFrom, timeoutSeconds: '1' }),
  });
  const partial = `;as=PartialObjectMetadata${name ? '' : 'List'};g=meta.k8s.io;v=v1`;
  return {
    method: 'GET',
    path: discovery
      ? versionPath(resource.apiVersion)
      : pathOf(request) + (query.size > 0 ? `?${query.toString()}` : ''),
    headers: { accept: `application/json${metadataOnly ? partial : ''}` },
  };
}

function writing(request: KubeWrite): Prepared {
  const { method, subresource, body, applyAs, dryRun } = request;
  const options = dryRun ? { dryRun: 'All' } : undefined;
  if (applyAs) return applying(request, { manager: applyAs, manifest: body }, options);
  const query = new URLSearchParams({ fieldManager: 'hawser', ...options });
  return {
    method,
    path: `${pathOf(request)}${subresource ? `/${subresource}` : ''}${method === 'DELETE' ? '' : `?${query.toString()}`}`,
    headers: {
      accept: 'application/json',
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    },
    // A deletion that has a body takes its options from there alone.
    body: stringifyJson(method === 'DELETE' && dryRun ? { ...(body as object), dryRun: ['All'] } : body),
  };
}

function applying(
  request: KubeRead | KubeWrite,
  { manager, manifest, merge }: Applied,
  options = {},
): Prepared {
  const query = new URLSearchParams({ fieldManager: manager, ...(!merge && { force: 'true' }), ...options });
  return {
    method: 'PATCH',
    path: `${pathOf(request)}?${query.toString()}`,
    headers: {
      accept: 'application/json',
      'content-type': `application/${merge ? 'merge-patch+json' : 'apply-patch+yaml'}`,
    },
    body: stringifyJson(manifest),
  };
}

function pathOf({ resource, namespace, name }: KubeRead | KubeWrite): string {
  const scope = namespace && !resource.clusterScoped ? ['namespaces', namespace] : [];
  const segments = [...scope, resource.plural, ...(name ? [name] : [])];
  return `${versionPath(resource.apiVersion)}/${segments.map(encodeURIComponent).join('/')}`;
}

function versionPath(apiVersion: string): string {
  const segments = apiVersion.split('/').map(encodeURIComponent);
  return `/${segments.length > 1 ? 'apis' : 'api'}/${segments.join('/')}`;
}
