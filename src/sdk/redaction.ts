import { isObject } from '../data/json.ts';
import type { KubeObject, Secret } from './kube/objects.ts';
import type { HttpReply, KubeRead, Read, Write } from './requests.ts';

const MASK = '[redacted]';

/** More than any message shows. An upstream can quote megabytes, and each would be searched for each secret. */
const MAX_LENGTH = 8192;

/** Masking a shorter value would garble every message, and the gaps would spell it out. */
const MIN_LENGTH = 4;

/**
 * Keys that say who and where. Messages need them; a password inside a URL is still masked. The list is not
 * a provider's to give: a Secret is masked from the moment it is seen, before anything says whose it is.
 */
const PUBLIC_KEYS = /^(username|endpoints|host|port|provider|type|ca\.crt|tls\.crt)$/;
const URL_KEYS = /(^uri|Uri|^url|Url)$/;

const PASSWORD_KEYS = /password|apikey/i;

/** In place of an upstream's words, where `HttpReply.mustNotBeQuoted` is set. */
export const NOT_QUOTED = 'its words are left out, since a password is too short to mask in them';

const PASSWORD_IN_URL = /:\/\/[^\s/:@]{0,256}:(\S{1,1024})@/g;

/** Collects the secrets that one call has come across. It does no work until there is text to redact. */
export class Redactor {
  readonly #secrets = new Set<Secret>();
  readonly #values = new Set<string>();
  readonly #publicNames = new Set<string>();
  #spellings: string[] | undefined;

  noteObject(object: KubeObject): void {
    // A Helm record is one opaque blob, too large to be quoted and too large to search for.
    if (object.kind !== 'Secret' || (object as Secret).type === 'helm.sh/release.v1') return;
    this.#secrets.add(object);
    this.#spellings = undefined;
  }

  noteRequest(request: Read | Write): void {
    if (request.type === 'mark-secret') {
      for (const name of request.except ?? []) this.#publicNames.add(name);
      this.#note(request.values);
    }
    if (request.type === 'kube-write' && request.resource.kind === 'Secret') {
      this.noteObject({ ...(request.body as KubeObject), kind: 'Secret' });
    }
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

  /** They come from replies that nothing has checked, and a failure here could not even be logged. */
  #note(values: unknown[]): void {
    for (const value of values) if (typeof value === 'string') this.#values.add(value);
    this.#spellings = undefined;
  }

  #valuesOfSecrets(): string[] {
    const names = [...this.#publicNames];
    const isPublic = (value: string): boolean => names.some((name) => name.includes(value.trim()));
    return [...this.#secrets].flatMap((secret) => valuesOf(secret)).filter((value) => !isPublic(value));
  }

  /** Marks a refusal that may quote a password which `redact` would leave in it. */
  screen(reply: HttpReply): HttpReply {
    if (reply.status < 400) return reply;
    const isPassword = (key: string): boolean => PASSWORD_KEYS.test(key) || URL_KEYS.test(key);
    const passwords = [
      ...this.#values,
      ...[...this.#secrets].flatMap((secret) => valuesOf(secret, isPassword)),
    ];
    return passwords.some(isTooShortToMask) ? { ...reply, mustNotBeQuoted: true } : reply;
  }

  readonly redact = (text: string): string => {
    this.#spellings ??= [...new Set([...this.#values, ...this.#valuesOfSecrets()])].flatMap(spellingsOf);
    return mask(text, this.#spellings, MASK);
  };
}

/** The start of a text, with `marker` for each run of these strings and for each password in a URL. */
export function mask(text: string, secrets: readonly string[], marker: string): string {
  // Marked first and cut later, so that neither an overlap nor the cut can leave half a secret unrecognised.
  const hidden = new Uint8Array(Math.min(text.length, MAX_LENGTH));
  for (const secret of new Set(secrets)) {
    const reach = text.slice(0, MAX_LENGTH + secret.length);
    for (
      let at = reach.indexOf(secret);
      secret && at !== -1;
      at = reach.indexOf(secret, at + secret.length)
    ) {
      hidden.fill(1, at, at + secret.length);
    }
  }
  for (const { 0: url, 1: password = '', index } of text.slice(0, 2 * MAX_LENGTH).matchAll(PASSWORD_IN_URL)) {
    const end = index + url.length - 1;
    hidden.fill(1, end - password.length, end);
  }
  let masked = '';
  for (let at = 0; at < hidden.length;) {
    const found = hidden.indexOf(hidden[at] ? 0 : 1, at);
    const end = found === -1 ? hidden.length : found;
    masked += hidden[at] ? marker : text.slice(at, end);
    at = end;
  }
  return text.length > MAX_LENGTH ? `${masked}…` : masked;
}

export function isTooShortToMask(secret: string): boolean {
  const { length } = secret.trim();
  return length > 0 && length < MIN_LENGTH;
}

export function valuesOf(
  secret: Secret,
  counts = (key: string): boolean => !PUBLIC_KEYS.test(key),
): string[] {
  return Object.entries(secret.data ?? {}).flatMap(([key, encoded]) => {
    if (!counts(key) || typeof encoded !== 'string') return [];
    const value = Buffer.from(encoded, 'base64').toString();
    const passwords = value.split(',').flatMap(passwordsIn);
    return URL_KEYS.test(key) ? passwords : [value, ...passwords];
  });
}

/** Lenient on purpose: it is the malformed URL that an upstream quotes back. */
export function passwordsIn(url: string): string[] {
  const start = url.includes('//') ? url.indexOf('//') + 2 : 0;
  const [colon, at] = [url.indexOf(':', start), url.lastIndexOf('@')];
  const inQuery = new URLSearchParams(url.split('?')[1]).getAll('password');
  if (colon === -1 || colon > at) return inQuery;
  const password = url.slice(colon + 1, at);
  return [password, new URLSearchParams(`p=${password}`).get('p') ?? '', ...inQuery];
}

/** As written, escaped, or in base64. */
export function spellingsOf(secret: string): string[] {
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
