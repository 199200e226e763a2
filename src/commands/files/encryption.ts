import { isObject, objectIn, stringsIn, type Json } from '../../data/json.ts';

/** What stands in a file in place of a value, until a GitOps tool decrypts or fetches that. */
const STAND_INS: [pattern: RegExp, state: string][] = [
  [/ENC\[AES256_GCM,data:/, 'is encrypted with SOPS'],
  [/^EJ\[1:/, 'is encrypted with EJSON'],
  [/^\$ANSIBLE_VAULT;/, 'is encrypted with Ansible Vault'],
  [/<path:[^#>\s]+#[^>]+>/, 'has placeholders for argocd-vault-plugin'],
];

/** Why a document does not hold the values that will be applied, as the end of a sentence. */
export function encryptionOf(document: Json): string | undefined {
  if (!isObject(document)) return undefined;
  if (isObject(document.sops)) return 'is encrypted with SOPS';
  if (document.kind !== 'Secret') return undefined;
  // Kustomize makes a Secret of an encrypted file's lines, without the `sops` key.
  const values = [
    ...textsIn(document.stringData),
    ...textsIn(document.data).flatMap((text) => [text, Buffer.from(text, 'base64').toString()]),
  ];
  return STAND_INS.find(([pattern]) => values.some((value) => pattern.test(value)))?.[1];
}

function textsIn(map: Json | undefined): string[] {
  return stringsIn(Object.values(objectIn(map)));
}
