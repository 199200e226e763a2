import { CONTROLLER_RESOURCES } from '../engine/controller.ts';
import type { Io } from '../engine/io.ts';
import { runScript } from '../engine/run-script.ts';
import { list, patch } from '../sdk/kube/client.ts';
import { nameOf, type KubeObject } from '../sdk/kube/objects.ts';
import { SettingError } from '../sdk/provider.ts';
import { pause, type Script } from '../sdk/requests.ts';
import {
  credentialsIn,
  hostOf,
  newCredentials,
  readHookSecret,
  storeCredentials,
  type HookCredentials,
  type SecretName,
} from '../server/hook-secret.ts';
import { CATCH_UP } from '../server/wake-controllers.ts';

type SecretRef = { secretRef?: SecretName };
type Controller = KubeObject<{
  endpointConfigs?: { authorization?: SecretRef; caBundle?: SecretRef }[];
  hooks?: { sync?: { webhook?: { timeout?: string } } };
}>;

interface Rotation {
  secret: SecretName;
  /** How long a changed Secret may take to reach every replica's files, or Metacontroller to restart its controllers. */
  wait: number;
  io: Io;
  say(this: void, step: string): void;
}

/**
 * Replaces the hook's token and certificate so that at every moment each side accepts what the other
 * offers. Stopped halfway, it leaves both working, and can be run again.
 */
export async function rotate({ secret: name, wait, io, say }: Rotation): Promise<void> {
  let secret = await runScript(readHookSecret(name), io);
  const old = credentialsIn(secret);
  if (!old) throw new SettingError(`${nameOf(secret)} is still empty; Hawser fills it when it first starts`);
  const fresh = await newCredentials(hostOf(old['tls.crt']), io.now());
  const oldTokens = [old.token, old['other-tokens']].filter(Boolean).join('\n');

  async function step(what: string, changes: Partial<HookCredentials>, delay: number): Promise<void> {
    say(what);
    secret = await runScript(storeCredentials(secret, changes), io);
    await runScript(pause(delay), io);
  }

  await step(
    'Adding the new token to those that Hawser accepts',
    { 'other-tokens': `${oldTokens}\n${fresh.token}` },
    wait,
  );
  const trusted = fresh['ca.crt'] + old['ca.crt'];
  await step(
    'Having Metacontroller send it, and trust both certificates',
    { token: fresh.token, 'ca.crt': trusted },
    CATCH_UP,
  );
  await runScript(reload(name), io);
  await runScript(pause(wait), io);
  const { 'tls.crt': cert, 'tls.key': key } = fresh;
  await step(
    'Serving the new certificate, and refusing the old token',
    { 'tls.crt': cert, 'tls.key': key, 'other-tokens': '' },
    wait,
  );
  await step('Having Metacontroller distrust the old certificate', { 'ca.crt': fresh['ca.crt'] }, CATCH_UP);
  await runScript(reload(name), io);
}

/**
 * Metacontroller reads the Secret only when a controller's spec changes. The timeout is a field that the
 * chart does not set, so a millisecond more or less is a change that neither Helm nor Argo CD disputes.
 */
function* reload({ namespace, name }: SecretName): Script<void> {
  for (const resource of CONTROLLER_RESOURCES) {
    for (const controller of yield* list<Controller>(resource)) {
      const { endpointConfigs = [], hooks } = controller.spec;
      const refs = endpointConfigs.flatMap(({ authorization, caBundle }) => [
        authorization?.secretRef,
        caBundle?.secretRef,
      ]);
      if (!refs.some((ref) => ref?.name === name && ref.namespace === namespace)) continue;
      const timeout = hooks?.sync?.webhook?.timeout === '10.001s' ? null : '10.001s';
      yield* patch(resource, controller, { spec: { hooks: { sync: { webhook: { timeout } } } } });
    }
  }
}
