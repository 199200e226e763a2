import { randomBytes, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { mapValues } from '../data/lists.ts';
import type { Io } from '../engine/io.ts';
import { retryPostponed, runScript } from '../engine/run-script.ts';
import { get, patch } from '../sdk/kube/client.ts';
import { SECRETS, secretValue, type Secret } from '../sdk/kube/objects.ts';
import { secretData } from '../sdk/kube/secrets.ts';
import { SettingError } from '../sdk/provider.ts';
import type { Reads, Script } from '../sdk/requests.ts';

// The chart ships this Secret empty, and Hawser fills it. Were the chart to draw the values, each
// render would differ, and a GitOps tool would replace them on every sync.

const DAY = 86_400_000;
const VALIDITY = 3650 * DAY;

export interface HookCredentials {
  /** What Metacontroller sends. */
  token: string;
  /** Also accepted, one a line, while a rotation is under way. */
  'other-tokens'?: string;
  'tls.crt': string;
  'tls.key': string;
  /** What Metacontroller trusts. */
  'ca.crt': string;
}

export interface SecretName {
  namespace: string;
  name: string;
}

export async function newCredentials(host: string, now: number): Promise<HookCredentials> {
  const { generate } = (await import('selfsigned')).default;
  const token = randomBytes(32).toString('base64url');
  // A subject of its own, since a bundle of two certificates with one subject confuses some clients.
  const subject = [{ name: 'commonName', value: `hawser-${randomBytes(4).toString('hex')}` }];
  const { cert, private: key } = await generate(subject, {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(now - DAY),
    notAfterDate: new Date(now + VALIDITY),
    extensions: [
      { name: 'basicConstraints', cA: false },
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames: [isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }] },
    ],
  });
  return { token, 'tls.crt': `${cert.trim()}\n`, 'tls.key': key, 'ca.crt': `${cert.trim()}\n` };
}

/** Fills the Secret if it is empty. Of replicas that start together one wins, and all use what it wrote. */
export function bootstrap(name: SecretName, host: string, io: Io): Promise<HookCredentials> {
  return retryPostponed(async () => {
    const secret = await runScript(readHookSecret(name), io);
    const stored = credentialsIn(secret);
    if (stored) return stored;
    const credentials = await newCredentials(host, io.now());
    await runScript(storeCredentials(secret, credentials), io);
    return credentials;
  }, io);
}

export function* readHookSecret({ namespace, name }: SecretName): Reads<Secret> {
  const secret = yield* get<Secret>(SECRETS, namespace, name);
  if (!secret) throw new SettingError(`Secret ${namespace}/${name} does not exist; the chart creates it`);
  return secret;
}

export function credentialsIn(secret: Secret): HookCredentials | undefined {
  if (!['token', 'tls.crt', 'tls.key', 'ca.crt'].every((key) => secretValue(secret, key))) return undefined;
  return mapValues(secret.data ?? {}, (value) =>
    Buffer.from(value, 'base64').toString(),
  ) as unknown as HookCredentials;
}

export function* storeCredentials(secret: Secret, changes: Partial<HookCredentials>): Script<Secret> {
  return yield* patch(SECRETS, secret, { data: secretData(changes) });
}

export function hostOf(certificate: string): string {
  return new X509Certificate(certificate).subjectAltName?.replace(/^(DNS|IP Address):/, '') ?? '';
}
