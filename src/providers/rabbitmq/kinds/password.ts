import { createHash } from 'node:crypto';

const SHA_512 = 'rabbit_password_hashing_sha512';
const SALT_BYTES = 4;

/** A password as the broker stores it: base64 of a salt, then the digest of salt and password. */
export interface StoredPassword {
  password_hash: string;
  hashing_algorithm: string;
}

/** A hash is salted SHA-512, and an empty one allows no login by password. */
export type Password = { clear: string } | { hash: string };

export function toStored(password: Password, randomBytes: (length: number) => Buffer): StoredPassword {
  const hash =
    'hash' in password ? password.hash : saltedHash('sha512', randomBytes(SALT_BYTES), password.clear);
  return { password_hash: hash, hashing_algorithm: SHA_512 };
}

export function isStoredAs(password: Password, stored: StoredPassword): boolean {
  if ('clear' in password) return isHashOf(password.clear, stored);
  // A user created without any password has the hash of an empty one, which lets nobody in either.
  if (password.hash === '') return stored.password_hash === '' || isHashOf('', stored);
  return stored.password_hash === password.hash && stored.hashing_algorithm === SHA_512;
}

function isHashOf(clear: string, { password_hash: hash, hashing_algorithm: name }: StoredPassword): boolean {
  const algorithm = /^rabbit_password_hashing_(sha256|sha512|md5)$/.exec(name)?.[1];
  if (!algorithm || !hash) return false;
  return saltedHash(algorithm, Buffer.from(hash, 'base64').subarray(0, SALT_BYTES), clear) === hash;
}

function saltedHash(algorithm: string, salt: Buffer, clear: string): string {
  return Buffer.concat([salt, createHash(algorithm).update(salt).update(clear).digest()]).toString('base64');
}
