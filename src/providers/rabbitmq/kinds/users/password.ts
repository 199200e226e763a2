import { createHash } from 'node:crypto';

const PREFIX = 'rabbit_password_hashing_';
export const SHA_512 = `${PREFIX}sha512`;
const DIGEST_BYTES: Record<string, number> = { [SHA_512]: 64, [`${PREFIX}sha256`]: 32, [`${PREFIX}md5`]: 16 };
export const ALGORITHMS = Object.keys(DIGEST_BYTES);
const SALT_BYTES = 4;

/** A password as the broker stores it: base64 of a salt, then the digest of salt and password. */
export interface StoredPassword {
  password_hash: string;
  hashing_algorithm: string;
}

/** An empty hash allows no login by password. */
export type Password = { clear: string } | { hash: string; algorithm: string };

/** The one algorithm that can have made this hash, which its length tells. */
export function algorithmOf(hash: string): string | undefined {
  const length = Buffer.from(hash, 'base64').length - SALT_BYTES;
  return ALGORITHMS.find((algorithm) => DIGEST_BYTES[algorithm] === length);
}

/** Whether a client that sends `clear` gets in. */
export function admits(password: Password, clear: string): boolean {
  if ('clear' in password) return password.clear === clear;
  return isHashOf(clear, { password_hash: password.hash, hashing_algorithm: password.algorithm });
}

export function toStored(password: Password, randomBytes: (length: number) => Buffer): StoredPassword {
  if ('hash' in password) return { password_hash: password.hash, hashing_algorithm: password.algorithm };
  return {
    password_hash: saltedHash(SHA_512, randomBytes(SALT_BYTES), password.clear),
    hashing_algorithm: SHA_512,
  };
}

export function isStoredAs(password: Password, stored: StoredPassword): boolean {
  if ('clear' in password) return isHashOf(password.clear, stored);
  // A user created without any password has the hash of an empty one, which lets nobody in either.
  if (password.hash === '') return stored.password_hash === '' || isHashOf('', stored);
  return stored.password_hash === password.hash && stored.hashing_algorithm === password.algorithm;
}

function isHashOf(
  clear: string,
  { password_hash: hash, hashing_algorithm: algorithm }: StoredPassword,
): boolean {
  if (!ALGORITHMS.includes(algorithm) || !hash) return false;
  return saltedHash(algorithm, Buffer.from(hash, 'base64').subarray(0, SALT_BYTES), clear) === hash;
}

function saltedHash(algorithm: string, salt: Buffer, clear: string): string {
  const digest = createHash(algorithm.slice(PREFIX.length)).update(salt).update(clear).digest();
  return Buffer.concat([salt, digest]).toString('base64');
}
