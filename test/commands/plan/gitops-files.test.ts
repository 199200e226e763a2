import { describe, expect, it } from 'vitest';
import { passedOver } from '../../../src/commands/files/inputs.ts';
import { toYamlStream } from '../../../src/manifests/yaml.ts';
import { manifest, named, secret } from '../../providers/rabbitmq/manifests.ts';
import { CONNECTION, setUp } from '../../providers/rabbitmq/setup.ts';
import { actionsIn, inputsOf, plan } from '../support.ts';

async function serving(...manifests) {
  const { bed } = setUp();
  await bed.apply(...manifests);
  return bed;
}

describe('a key without a value', () => {
  const queue = (more) => named('Queue', 'q', { arguments: { 'x-max-length': 1, ...more } });
  const templated = queue({ 'x-dead-letter-routing-key': null });

  it('is in sync with the object that kubectl apply made of it', async () => {
    const bed = await serving(queue());
    expect((await plan(bed, [templated])).result).toBe('in-step');
  });

  it('is no part of a create', async () => {
    const [{ changes }] = (await plan(await serving(), [templated])).objects;
    expect(changes.map(({ path }) => path).filter((path) => path.includes('arguments'))).toEqual([
      'spec.arguments.x-max-length',
    ]);
  });

  it('is no edit of an object that was stored with it', async () => {
    const [{ reason }] = (await plan(await serving(templated), [templated])).objects;
    expect(reason).not.toBe('EditRefused');
  });
});

describe('a Secret that a GitOps tool decrypts', () => {
  const CIPHER = 'ENC[AES256_GCM,data:Zm9v,iv:YmFy,tag:YmF6,type:str]';
  const SOPS = { sops: { mac: CIPHER, version: '3.9.0' } };
  const user = manifest('User', 'app', { importCredentialsSecret: { name: 'login' } });
  const plain = secret('login', { username: 'app', password: 'a-password' });
  const both = (value) => ({ username: value, password: value });
  const inData = (value) => ({ ...secret('login'), data: both(value) });
  const FORMS = [
    ['SOPS in stringData', { ...secret('login', both(CIPHER)), ...SOPS }, 'SOPS'],
    ['SOPS in data', { ...inData(CIPHER), ...SOPS }, 'SOPS'],
    ['SOPS through Kustomize', inData(btoa(CIPHER)), 'SOPS'],
    ['EJSON', secret('login', both('EJ[1:a2V5:bm9uY2U=:Ym94]')), 'EJSON'],
    ['placeholders', inData('<path:kv/data/app#password>'), 'argocd-vault-plugin'],
  ];

  it.each(FORMS)("gives way to the cluster's, with a note: %s", async (_, encrypted, tool) => {
    const bed = await serving(plain, user);
    expect((await plan(bed, [encrypted, user])).result).toBe('in-step');
    const notes = passedOver(inputsOf(toYamlStream([encrypted]), bed).inputs, bed.kinds);
    expect(notes).toEqual([
      expect.stringMatching(/^Secret default\/login \(f:2\) .*, so the cluster's is used$/),
    ]);
    expect(notes[0]).toContain(tool);
  });

  it.each([true, false])(
    'is an error for what needs it, if no cluster has it (cluster: %s)',
    async (hasCluster) => {
      const made = await plan(await serving(), [CONNECTION, FORMS[0][1], user, named('Queue', 'q')], {
        hasCluster,
      });
      expect([made.result, actionsIn(made)]).toEqual([
        'error',
        { 'User app': 'unknown', 'Queue q': 'create' },
      ]);
      expect(made.objects.find(({ kind }) => kind === 'User').message).toContain('is encrypted with SOPS');
    },
  );

  it('gives way to its decrypted form, in either order', async () => {
    const files = [FORMS[0][1], plain, user];
    for (const order of [files, files.toReversed()])
      expect((await plan(await serving(), order)).objects[0].steps).toContain('create user "app"');
  });

  it('is passed over with a note if even its kind is encrypted', async () => {
    const bed = await serving();
    const sealed = { apiVersion: CIPHER, kind: CIPHER, metadata: { name: CIPHER }, ...SOPS };
    expect(passedOver(inputsOf(toYamlStream([sealed]), bed).inputs, bed.kinds)).toEqual([
      'Passed over f:2, which is encrypted with SOPS',
    ]);
  });

  it('cannot stand for an object that is to be planned', async () => {
    expect(inputsOf(toYamlStream([{ ...user, ...SOPS }]), await serving()).faults).toEqual([
      'f:2: this object is encrypted with SOPS; decrypt it, and pipe it in',
    ]);
  });
});
