import { createHash } from 'node:crypto';
import { isObject, objectIn, stringsIn, textIn, tryParseJson, type JsonObject } from '../../../data/json.ts';
import { endpointOf, type Credentials, type RegistrySource } from '../../../sdk/helm/chart-source.ts';
import { chooseVersion, isRange } from '../../../sdk/helm/versions.ts';
import { NoSuchVersion, quoted, Refusal } from '../faults.ts';
import { MIB } from '../limits.ts';
import { bodyOf, download, type Response } from './download.ts';
import type { Fetched, Fetching } from './fetching.ts';
import { unpackBody } from './tarball.ts';

const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';
/** The second is what Helm pushed before 3.7. */
const CHART_LAYERS = ['application/vnd.cncf.helm.chart.content.v1.tar+gzip', 'application/tar+gzip'];
const DIGEST = /^sha256:[\da-f]{64}$/;
const TAG = /^\w[\w.+-]{0,127}$/;
const MAX_REPLY = 4 * MIB;
const MAX_PAGES = 100;

/** Pulls a chart as the OCI distribution specification has it. Helm's own client would pass by the address check. */
export async function fetchFromRegistry(source: RegistrySource, fetching: Fetching): Promise<Fetched> {
  const { known } = fetching;
  const wanted = source.version;
  const unchanged = { ...known, isUnchanged: true };
  if (known?.artifact?.digest === wanted) return unchanged;

  const registry = new Registry(source, fetching);
  const absent = new NoSuchVersion(`the registry has no version ${quoted(wanted)} of the chart`);
  const reference = isRange(wanted) ? chooseVersion(await registry.versions(), wanted) : wanted;
  if (reference === undefined) throw absent;
  if (!TAG.test(reference) && !DIGEST.test(reference))
    throw new Refusal('source.version must be a tag, a range or a digest');
  // A tag cannot hold a plus, so Helm stores an underscore.
  const path = `manifests/${reference.replaceAll('+', '_')}`;
  if (known) {
    // Registries count a GET as a pull, and limit those.
    const { headers, body } = await registry.ask(path, 'HEAD');
    body.destroy();
    if (known.artifact && headers['docker-content-digest'] === known.artifact.digest) return unchanged;
  }

  const bytes = await registry.read(path);
  if (!bytes) throw absent;
  const digest = `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
  if (DIGEST.test(reference) && digest !== reference)
    throw new Error('the manifest does not have that digest');
  const { layers, annotations } = jsonIn(bytes);
  const layer = [layers]
    .flat()
    .filter(isObject)
    .find(({ mediaType }) => CHART_LAYERS.includes(textIn(mediaType)));
  const blob = textIn(layer?.digest);
  if (!DIGEST.test(blob)) throw new Refusal('what the registry has there is not a Helm chart');
  await unpackBody(await registry.ask(`blobs/${blob}`), fetching, blob);
  const version = textIn(objectIn(annotations)['org.opencontainers.image.version']) || reference;
  return { artifact: { version, digest } };
}

/** One repository of a registry, for the length of a fetch. */
class Registry {
  readonly #source: RegistrySource;
  readonly #fetching: Fetching;
  readonly #base: URL;
  readonly #name: string;
  #token: string | undefined;

  constructor(source: RegistrySource, fetching: Fetching) {
    const { origin, name = '' } = endpointOf(source) ?? {};
    this.#source = source;
    this.#fetching = fetching;
    this.#base = new URL(`${origin}/v2/${name}/`);
    this.#name = name;
  }

  async versions(): Promise<string[]> {
    const tags: string[][] = [];
    for (let path: string | undefined = 'tags/list'; path;) {
      if (tags.length === MAX_PAGES)
        throw new Refusal(`the list of tags is past the limit of ${MAX_PAGES} pages`);
      const page = await this.ask(path);
      tags.push(stringsIn(jsonIn(await contentOf(page)).tags));
      path = /<([^>]+)>;\s*rel="?next/.exec(String(page.headers.link))?.[1];
    }
    return tags.flat().map((tag) => tag.replaceAll('_', '+'));
  }

  async read(path: string): Promise<Buffer | undefined> {
    return contentOf(await this.ask(path));
  }

  async ask(path: string, method: 'GET' | 'HEAD' = 'GET'): Promise<Response> {
    const url = new URL(path, this.#base);
    const send = (): Promise<Response> =>
      this.#send(url, method, { ...(this.#token && { token: this.#token }), origin: this.#base.origin });
    const response = await send();
    const challenge = String(response.headers['www-authenticate']);
    // A challenge from where a redirect led must not be answered with the registry's password.
    const isOwn = response.url.origin === this.#base.origin;
    if (response.statusCode !== 401 || !isOwn || !/^bearer /i.test(challenge) || this.#token) return response;
    response.body.destroy();
    this.#token = await this.#logIn(challenge);
    return send();
  }

  /** The registry names the service that knows its users, which is often on another host. */
  async #logIn(challenge: string): Promise<string> {
    const { realm = '', service } = Object.fromEntries(
      [...challenge.matchAll(/(\w+)="([^"]*)"/g)].map(([, key = '', value = '']) => [key, value]),
    );
    const url = URL.canParse(realm) ? new URL(realm) : undefined;
    if (url?.protocol !== 'https:' && url?.protocol !== this.#base.protocol)
      throw new Refusal('the registry names no token service at an https URL');
    if (service) url.searchParams.set('service', service);
    url.searchParams.set('scope', `repository:${this.#name}:pull`);
    const response = await this.#send(url, 'GET', { origin: url.origin });
    const reply = jsonIn(await bodyOf(response, MAX_REPLY, "the token service's reply"));
    return textIn(reply.token ?? reply.access_token);
  }

  #send(url: URL, method: 'GET' | 'HEAD', shown: Credentials & { origin: string }): Promise<Response> {
    const { dialer, signal } = this.#fetching;
    const { proxy, credentials } = this.#source;
    const headers = { accept: `${MANIFEST}, */*` };
    return download(dialer, {
      url,
      method,
      headers,
      proxy,
      credentials: { ...credentials, ...shown },
      signal,
    });
  }
}

/** Undefined for what the registry does not have. */
async function contentOf(response: Response): Promise<Buffer | undefined> {
  if (response.statusCode !== 404) return bodyOf(response, MAX_REPLY, "the registry's reply");
  response.body.destroy();
  return undefined;
}

function jsonIn(bytes: Buffer | undefined): JsonObject {
  return objectIn(tryParseJson(bytes?.toString()));
}
