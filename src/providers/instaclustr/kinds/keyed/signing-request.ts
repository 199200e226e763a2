import { generateKeyPairSync, sign } from 'node:crypto';
import * as asn1 from 'asn1js';
import { digest } from '../../../../data/digest.ts';
import { mapValues } from '../../../../data/lists.ts';

// PKCS #10, which Node can neither write nor read. The libraries for it are asynchronous, or read only RSA keys.

const ATTRIBUTES = { C: '2.5.4.6', O: '2.5.4.10', OU: '2.5.4.11', CN: '2.5.4.3' };
const SHA256_WITH_RSA = '1.2.840.113549.1.1.11';
const PEM = /-----BEGIN (?:NEW )?CERTIFICATE REQUEST-----([^-]+)-----END/;

export type Subject = Record<keyof typeof ATTRIBUTES, string>;

const sequence = (...value: asn1.AsnType[]): asn1.Sequence => new asn1.Sequence({ value });
const partsOf = (node: unknown): asn1.AsnType[] =>
  node instanceof asn1.Constructed ? node.valueBlock.value : [];

/** A new key and the request for it, in the forms that the replaced operator stored. */
export function makeRequest(subject: Subject): { csr: string; privateKey: string } {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const names = Object.entries(ATTRIBUTES).flatMap(([name, oid]) => {
    const value = subject[name as keyof Subject];
    const text = /^[A-Za-z0-9 '()+,./:=?-]*$/.test(value)
      ? new asn1.PrintableString({ value })
      : new asn1.Utf8String({ value });
    return value ? new asn1.Set({ value: [sequence(new asn1.ObjectIdentifier({ value: oid }), text)] }) : [];
  });
  const info = sequence(
    new asn1.Integer({ value: 0 }),
    sequence(...names),
    asn1.fromBER(publicKey.export({ type: 'spki', format: 'der' })).result,
    new asn1.Constructed({ idBlock: { tagClass: 3, tagNumber: 0 } }),
  );
  const request = sequence(
    info,
    sequence(new asn1.ObjectIdentifier({ value: SHA256_WITH_RSA }), new asn1.Null()),
    new asn1.BitString({ valueHex: sign('sha256', Buffer.from(info.toBER()), privateKey) }),
  );
  const lines = Buffer.from(request.toBER())
    .toString('base64')
    .replace(/.{1,64}/g, '$&\n');
  return {
    csr: `-----BEGIN CERTIFICATE REQUEST-----\n${lines}-----END CERTIFICATE REQUEST-----\n`,
    privateKey: privateKey.export({ type: 'pkcs1', format: 'pem' }).toString(),
  };
}

/** Undefined for a text that holds no request. `csr` is the request alone, since a file may hold its key too. */
export function readRequest(text: string): { csr: string; subject: Subject; publicKey: string } | undefined {
  const [whole, body = ''] = PEM.exec(text) ?? [];
  const [, names, publicKey] = partsOf(partsOf(asn1.fromBER(Buffer.from(body, 'base64')).result)[0]);
  if (!whole || !(publicKey instanceof asn1.Sequence)) return undefined;
  const pairs = partsOf(names).flatMap(partsOf).map(partsOf);
  const valueOf = (oid: string): string => {
    const [, value] =
      pairs.find(([type]) => type instanceof asn1.ObjectIdentifier && type.getValue() === oid) ?? [];
    return value instanceof asn1.BaseStringBlock ? value.getValue() : '';
  };
  return {
    csr: `-----BEGIN CERTIFICATE REQUEST-----\n${body.trim().replaceAll('\r', '')}\n-----END CERTIFICATE REQUEST-----\n`,
    subject: mapValues(ATTRIBUTES, valueOf) as Subject,
    publicKey: digest(Buffer.from(publicKey.valueBeforeDecodeView).toString('hex')),
  };
}
