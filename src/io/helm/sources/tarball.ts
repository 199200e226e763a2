import { createHash } from 'node:crypto';
import type { RemoteSource, TarSource } from '../../../sdk/helm/chart-source.ts';
import { Allowance, tooLarge } from '../limits.ts';
import { download, rejection, routeOf, type Response } from './download.ts';
import type { Fetched, Fetching } from './fetching.ts';
import { unpack } from './unpack.ts';

export async function fetchTarball(source: TarSource, fetching: Fetching): Promise<Fetched> {
  const response = await downloadIfChanged(new URL(source.location), source, fetching);
  if (!response) return { ...fetching.known, isUnchanged: true };
  await unpackBody(response, fetching);
  return { version: etagOf(response) };
}

/** Undefined while its ETag is the `version` of the copy at hand. */
export async function downloadIfChanged(
  url: URL,
  source: RemoteSource,
  { dialer, known, signal }: Fetching,
): Promise<Response | undefined> {
  const headers = known?.version === undefined ? undefined : { 'if-none-match': known.version };
  const response = await download(dialer, { url, ...routeOf(source), headers, signal });
  if (response.statusCode !== 304 || !headers) return response;
  response.body.destroy();
  return undefined;
}

export function etagOf({ headers: { etag } }: Response): string | undefined {
  return typeof etag === 'string' ? etag : undefined;
}

/** Returns the archive's digest. */
export async function unpackBody(
  response: Response,
  { folder, limits, take }: Fetching,
  promised?: string,
): Promise<string> {
  const { statusCode, headers, body } = response;
  if (statusCode !== 200) throw rejection(response);
  const allowance = new Allowance(limits, take);
  const hash = createHash('sha256');
  async function* hashing(): AsyncGenerator<Buffer> {
    for await (const chunk of allowance.counting(body)) {
      hash.update(chunk);
      yield chunk;
    }
  }
  try {
    if (Number(headers['content-length']) > limits.fetchedBytes)
      throw tooLarge(limits.fetchedBytes, 'fetched');
    await unpack(hashing(), folder, { allowance });
  } finally {
    body.destroy();
  }
  const digest = `sha256:${hash.digest('hex')}`;
  if (promised && promised !== digest)
    throw new Error('the archive does not have the digest that is listed for it');
  return digest;
}
