import { hash, timingSafeEqual } from 'node:crypto';
import { existsSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { readTextFile } from '../io/text.ts';
import { SettingError } from '../sdk/provider.ts';

const RELOAD_AFTER = 1000;

/** Something read from mounted Secrets, which change under a running process. */
export class Reloading<T> {
  readonly #load: () => T;
  #value: T;
  #loadedAt = Date.now();

  /**
   * The last good value stands while the files are being replaced.
   * @param initial stands until they first appear. Without it, the first load must succeed.
   */
  constructor(load: () => T, initial?: T) {
    this.#load = load;
    this.#value = initial ?? load();
  }

  get(): T {
    return Date.now() - this.#loadedAt < RELOAD_AFTER ? this.#value : this.reload();
  }

  reload(): T {
    this.#loadedAt = Date.now();
    try {
      this.#value = this.#load();
    } catch (error) {
      if (!(error instanceof SettingError)) throw error;
    }
    return this.#value;
  }
}

export type Authorize = (header: string | undefined) => boolean;

/** Each line of each file is a valid token, so that an old and a new one can overlap. Only the first must exist. */
export function bearerTokens([path = '', ...others]: readonly string[], initial?: string): Authorize {
  const load = (): Buffer[] => {
    const [tokens = [], ...more] = [path, ...others.filter(existsSync)].map((file) =>
      tokensIn(readSetting('token-file', file)),
    );
    if (tokens.length === 0) throw new SettingError(`--token-file ${path} holds no token`);
    return tokens.concat(...more);
  };
  const tokens = new Reloading(load, initial && !existsSync(path) ? tokensIn(initial) : undefined);
  return (header) => {
    const token = /^Bearer +(.+)$/i.exec(header ?? '')?.[1];
    if (!token) return false;
    const offered = fingerprint(token.trim());
    const isAmong = (known: Buffer[]): boolean => known.some((one) => timingSafeEqual(one, offered));
    return isAmong(tokens.get()) || isAmong(tokens.reload());
  };
}

export interface KeyPair {
  cert: string;
  key: string;
}

export function keyPair(certPath: string, keyPath: string, initial?: KeyPair): Reloading<KeyPair> {
  let known: KeyPair | undefined;
  const load = (): KeyPair => {
    const pair = { cert: readSetting('tls-cert', certPath), key: readSetting('tls-key', keyPath) };
    if (pair.cert === known?.cert && pair.key === known.key) return known;
    try {
      createSecureContext(pair);
    } catch (error) {
      throw new SettingError(`--tls-cert and --tls-key are no PEM key pair: ${(error as Error).message}`);
    }
    return (known = pair);
  };
  return new Reloading(load, existsSync(certPath) ? undefined : initial);
}

export function readSetting(name: string, path: string): string {
  return readTextFile(path, (message) => new SettingError(`--${name} ${message}`));
}

function tokensIn(text: string): Buffer[] {
  return text
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean)
    .map(fingerprint);
}

/** Equal lengths, which a comparison in constant time needs. */
function fingerprint(token: string): Buffer {
  return Buffer.from(hash('sha256', token));
}
