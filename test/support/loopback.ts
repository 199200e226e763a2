import { onTestFinished } from 'vitest';
import { serveSimulator } from '../../src/sandbox/simulator.ts';
import { newCredentials } from '../../src/server/hook-secret.ts';

/** A simulator on a port, for one test. */
export async function onLoopback(simulator, options = {}) {
  const served = await serveSimulator(simulator, options);
  onTestFinished(() => served.close());
  return served;
}

/** A certificate for this host that is its own authority. Unlike `createAuthority`, it needs no openssl. */
export async function selfSigned(host) {
  const { 'tls.crt': cert, 'tls.key': key } = await newCredentials(host, Date.now());
  return { cert, key };
}
