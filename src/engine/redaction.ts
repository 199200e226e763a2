import { isObject } from './json.ts';
import type { KubeObject, Secret } from './objects.ts';
import type { HttpReply, KubeRead, Read, Write } from './requests.ts';

const MASK = '[redacted]';

/** Masking a shorter value would garble every message, and the gaps would spell it out. */
const MIN_LENGTH = 4;

/** Keys that say who and where. Messages need them; a password inside a URL is still masked. */
const PUBLIC_KEYS = /^(username|endpoints|host|port|provider|type|ca\.crt|tls\.crt)$/;
const URL_KEYS = /(^uri|Uri|^url|Url)$/;

const USER_INFO = /(:\/\/[^\s/:@]{0,256}:)\S{1,1024}@/g;

/** Collects the secrets that one call has come across. It does no work until there is text to redact. */
export class Redactor {
  readonly #secrets = new Set<Secret>();
  readonly #values = new Set<string>();
  #spellings: string[] | undefined;

  noteObject(object: KubeObject): void {
    // A Helm record is one opaque blob, too large to be quoted and too large to search for.
    if (object.kind !== 'Secret' || (object as Secret).type === 'helm.sh/release.v1') return;
    this.#secrets.add(object);
    this.#spellings = undefined;
  }

  noteRequest(request: Read | Write): void {
    if (request.type === 'conceal') this.#note(request.values);
    if ('basicAuth' in request && request.basicAuth) {
      const { username, password } = request.basicAuth;
      this.#note([password, `${username}:${password}`]);
    }
  }

  noteReply({ resource }: KubeRead, { body }: HttpReply): void {
    if (resource.kind !== 'Secret' || !isObject(body)) return;
    const found = (Array.isArray(body.items) ? body.items : [body]) as unknown as KubeObject[];
    for (const secret of found) this.noteObject({ ...secret, kind: 'Secret' });
  }

  #note(values: string[]): void {
    for (const value of values) this.#values.add(value);
    this.#spellings = undefined;
  }

  readonly redact = (text: string): string => {
    this.#spellings ??= [...this.#values, ...[...this.#secrets].flatMap(valuesOf)]
      .flatMap(spellingsOf)
      .sort((a, b) => b.length - a.length);
    const masked = this.#spellings.reduce((rest, secret) => rest.replaceAll(secret, '\0'), text);
    return masked.replace(USER_INFO, '$1\0@').replaceAll('\0', MASK);
  };
}

function valuesOf(secret: Secret): string[] {
  return Object.entries(secret.data ?? {}).flatMap(([key, encoded]) => {
    if (PUBLIC_KEYS.test(key) || typeof encoded !== 'string') return [];
    const value = Buffer.from(encoded, 'base64').toString();
    const passwords = value.split(',').flatMap(passwordsIn);
    return URL_KEYS.test(key) ? passwords : [value, ...passwords];
  });
}

/** Lenient on purpose: it is the malformed URL that an upstream quotes back. */
function passwordsIn(url: string): string[] {
  const start = url.includes('//') ? url.indexOf('//') + 2 : 0;
  const [colon, at] = [url.indexOf(':', start), url.lastIndexOf('@')];
  const inQuery = new URLSearchParams(url.split('?')[1]).getAll('password');
  if (colon === -1 || colon > at) return inQuery;
  const password = url.slice(colon + 1, at);
  return [password, new URLSearchParams(`p=${password}`).get('p') ?? '', ...inQuery];
}

function spellingsOf(secret: string): string[] {
  return [...new Set([secret, secret.trim()])]
    .filter((value) => value.length >= MIN_LENGTH)
    .flatMap((value) => {
      const bytes = Buffer.from(value);
      return [
        value,
        JSON.stringify(value).slice(1, -1),
        bytes.toString('base64'),
        encodeURIComponent(bytes.toString()),
        new URLSearchParams({ p: value }).toString().slice(2),
      ];
    });
}
