import type { TarSource } from '../../../sdk/helm/chart-source.ts';
import { Allowance, tooLarge } from '../limits.ts';
import { download } from './download.ts';
import type { Fetched, Fetching } from './fetching.ts';
import { unpack } from './unpack.ts';

export async function fetchTarball(source: TarSource, fetching: Fetching): Promise<Fetched | 'unchanged'> {
  const { folder, known, dialer, limits, signal } = fetching;
  const { statusCode, headers, body } = await download(dialer, {
    url: new URL(source.location),
    proxy: source.proxy,
    headers: known === undefined ? {} : { 'if-none-match': known },
    signal,
  });
  try {
    if (statusCode === 304 && known !== undefined) return 'unchanged';
    if (statusCode !== 200) throw new Error(`the server answered ${statusCode}`);
    if (Number(headers['content-length']) > limits.fetchedBytes)
      throw tooLarge(limits.fetchedBytes, 'fetched');
    const allowance = new Allowance(limits, fetching.take);
    await unpack(allowance.counting(body), folder, { allowance });
    return { version: typeof headers.etag === 'string' ? headers.etag : undefined };
  } finally {
    body.destroy();
  }
}
