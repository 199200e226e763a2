import { execFileSync } from 'node:child_process';
import { createPublicKey } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import {
  makeRequest,
  readRequest,
} from '../../../../src/providers/instaclustr/kinds/keyed/signing-request.ts';
import { ownerReference } from '../../../../src/sdk/kube/owner-references.ts';
import { lacks } from '../../../support/needs.ts';
import {
  BOTH_WAYS,
  control,
  core,
  example,
  examples,
  formerly,
  kafka,
  live,
  scene,
  secret,
} from '../scene.ts';

const certificate = example('usercertificate');
const ISSUE = /^POST \S+user-certificates/;
const SUBJECT = { C: 'AU', O: 'Example', OU: 'Shop', CN: 'checkout' };
const REQUEST = makeRequest(SUBJECT);
const [KEY, SIGNED] = ['checkout-csr', 'checkout-signed-cert'].map((name) => core('Secret', name));
const given = (name = 'own') => certificate({ secretRef: { name, namespace: 'default', key: 'csr' } });

async function withUser(behaviour) {
  const site = scene({ behaviour });
  const host = kafka({ userRefs: [{ name: 'checkout', namespace: 'default' }] });
  const cluster = await site.running(host, ...examples('kafkauser'));
  return { ...site, cluster, valueIn: (ref, key) => atob(site.bed.cluster.get(ref).data[key]) };
}

describe.each(BOTH_WAYS)('a certificate, the %s way', (_, behaviour) => {
  it('is issued once for a key that is sent nowhere, though the reply is lost, and revoked with its object', async () => {
    const { bed, vendor, wait, reason, status, valueIn } = await withUser(behaviour);
    vendor.loseReply(ISSUE);
    await bed.apply(certificate());
    await wait(17);
    expect([reason(certificate()), vendor.sent(ISSUE).length]).toEqual(['InSync', 1]);
    expect(status(certificate())).toMatchObject({
      certId: live(vendor)[0].id,
      signedCertSecretRef: SIGNED.metadata,
    });
    expect(readRequest(live(vendor)[0].body.csr).subject).toEqual(SUBJECT);
    expect(valueIn(SIGNED, 'signedCertificate')).toContain('BEGIN CERTIFICATE');
    const visible = [vendor.calls, bed.logs, bed.cluster.list().map(({ data: _, ...rest }) => rest)];
    expect(JSON.stringify(visible)).not.toContain(valueIn(KEY, 'privateKey').split('\n')[2]);
    expect(bed.cluster.get(certificate()).spec).toEqual(certificate().spec);

    await bed.delete(certificate());
    await wait();
    expect([
      live(vendor),
      ...[certificate(), KEY, SIGNED].flatMap((one) => bed.cluster.find(one) ?? []),
    ]).toEqual([[]]);
  });

  it('is not issued again once it is revoked', async () => {
    const { bed, vendor, clock, wait, skip, reason } = await withUser(behaviour);
    await bed.apply(certificate());
    await skip(15);
    live(vendor)[0].deletedAt = clock.now();
    await wait(20);
    expect([reason(certificate()), vendor.sent(ISSUE).length]).toEqual(['ExternalDeleted', 1]);
  });

  it('follows a renewal in the console', async () => {
    const { bed, vendor, wait, skip, reason, status, valueIn } = await withUser(behaviour);
    await bed.apply(certificate());
    await skip(15);
    const { body } = vendor.console('POST', '/operations/applications/kafka/user-certificates/renew/v2', {
      certificateId: status(certificate()).certId,
    });
    await wait(12);
    expect([
      reason(certificate()),
      status(certificate()).certId,
      valueIn(SIGNED, 'signedCertificate'),
    ]).toEqual(['InSync', body.id, body.signedCertificate]);
  });

  it("takes over the operator's, with no write there or to its Secrets", async () => {
    const { bed, vendor, cluster, wait, skip, reason } = await withUser(behaviour);
    const { id, signedCertificate } = vendor.console(
      'POST',
      '/resources/applications/kafka/user-certificates/v2',
      { clusterId: cluster.id, kafkaUsername: 'checkout', csr: REQUEST.csr, validPeriod: 12 },
    ).body;
    await skip(10);
    bed.cluster.apply(formerly(given('checkout-csr'), { certId: id }));
    const ownerReferences = [ownerReference(bed.cluster.get(certificate()))];
    bed.cluster.apply(secret('checkout-csr', REQUEST, { ownerReferences }));
    bed.cluster.apply(secret('checkout-signed-cert', { signedCertificate }, { ownerReferences }));
    const state = () => [vendor.writes.length, bed.cluster.get(KEY), bed.cluster.get(SIGNED)];
    const before = state();
    await wait(2);
    expect([reason(certificate()), state()]).toEqual(['InSync', before]);
  });
});

it("revokes the operator's certificate whose object was deleted before Hawser saw it", async () => {
  const { bed, vendor, cluster, wait } = await withUser();
  const { id } = vendor.console('POST', '/resources/applications/kafka/user-certificates/v2', {
    clusterId: cluster.id,
    kafkaUsername: 'checkout',
    csr: REQUEST.csr,
    validPeriod: 12,
  }).body;
  bed.cluster.apply(formerly(certificate(), { certId: id }));
  await bed.delete(certificate());
  await wait();
  expect([bed.cluster.find(certificate()), live(vendor)]).toEqual([undefined, []]);
});

it('gives two objects of one template a certificate each, and revokes each with its own', async () => {
  const { bed, vendor } = await withUser();
  await bed.apply(certificate());
  const [{ id }] = live(vendor);
  bed.cluster.apply(certificate({}, { name: 'next' }));
  await bed.delete(certificate());
  expect(live(vendor).map((one) => one.id === id)).toEqual([false]);
});

it('warns a month before the expiry, and is not Ready after it', async () => {
  const { bed, vendor, skip, condition, events } = await withUser();
  await bed.apply(certificate({ validPeriod: 3 }));
  await skip(61 * 24 * 60);
  expect(condition(certificate())).toMatchObject({ status: 'True', reason: 'CertificateExpiring' });
  expect(events(certificate())).toContain('CertificateExpiring');
  await skip(30 * 24 * 60);
  expect([condition(certificate()).reason, vendor.members().length]).toEqual(['CertificateExpired', 1]);
});

it('leaves both Secrets under retain, by which a new object finds it again', async () => {
  const { bed, vendor, events, valueIn } = await withUser();
  await bed.apply(certificate());
  const key = valueIn(KEY, 'privateKey');
  await bed.apply(control(certificate(), 'deletion-policy', 'retain'));
  expect([KEY, SIGNED].flatMap((one) => bed.cluster.get(one).metadata.ownerReferences ?? [])).toEqual([]);
  await bed.delete(certificate());
  await bed.apply(certificate());
  expect([valueIn(KEY, 'privateKey'), vendor.members().length]).toEqual([key, 1]);
  expect(events(certificate())).toContain('TakenOver');
});

it('never replaces its key, after an edit or a loss', async () => {
  const { bed, vendor, reason } = await withUser();
  await bed.apply(certificate());
  for (const edit of [{ certificateRequestTemplate: { country: 'NZ' } }, { validPeriod: 24 }]) {
    await bed.apply(certificate(edit));
    expect(reason(certificate())).toBe('Conflict');
  }
  await bed.delete(KEY);
  expect([reason(certificate()), bed.cluster.find(KEY), vendor.members().length]).toEqual([
    'SecretNotFound',
    undefined,
    1,
  ]);
});

it('sends the request alone of a file that also holds the key', async () => {
  const { bed, vendor, reason } = await withUser();
  await bed.apply(
    secret('own', { csr: (REQUEST.privateKey + REQUEST.csr).replaceAll('\n', '\r\n') }),
    given(),
  );
  expect([reason(given()), live(vendor)[0].body.csr, bed.cluster.find(KEY)]).toEqual([
    'InSync',
    REQUEST.csr,
    undefined,
  ]);
});

it.each([
  ['a user without an account', [certificate({ userRef: { name: 'nobody' } })], 'WaitingForUser'],
  ["another namespace's user", [certificate({ userRef: { namespace: 'team' } })], 'ReferenceNotAllowed'],
  ['no request', [certificate({ certificateRequestTemplate: null })], 'InvalidSpec'],
  ['two months', [certificate({ validPeriod: 2 })], 'InvalidSpec'],
  ['a missing Secret', [given()], 'SecretNotFound'],
  [
    'a text that is no request',
    [given(), secret('own', { csr: REQUEST.csr.replace(/\n.{64}/, '\n') })],
    'InvalidSecret',
  ],
  [
    "another user's request",
    [given(), secret('own', makeRequest({ ...SUBJECT, CN: 'ickafka' }))],
    'InvalidSecret',
  ],
])('asks for nothing with %s', async (_, manifests, expected) => {
  const { bed, vendor, reason } = await withUser();
  await bed.apply(...manifests);
  expect([reason(certificate()), vendor.sent(ISSUE)]).toEqual([expected, []]);
});

describe.skipIf(lacks('openssl'))('OpenSSL', () => {
  const openssl = (args, input) =>
    execFileSync('openssl', args.split(' '), { input, stdio: 'pipe' }).toString();

  it('verifies a request, and finds its subject and its key', () => {
    const { csr, privateKey } = makeRequest({ C: 'Ukraine', O: 'Büro & Co', OU: '', CN: 'a_b' });
    const shown = openssl('req -verify -noout -text -pubkey -nameopt utf8,sep_comma_plus', csr);
    expect(shown).toContain('C=Ukraine,O=Büro & Co,CN=a_b');
    expect(shown).toContain('sha256WithRSAEncryption');
    expect(shown).toContain(createPublicKey(privateKey).export({ type: 'spki', format: 'pem' }));
    expect(privateKey).toContain('BEGIN RSA PRIVATE KEY');
  });

  it('writes a request with an elliptic key that is read', () => {
    const text = openssl(
      'req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /O=x/CN=checkout',
    );
    expect(readRequest(text).subject).toEqual({ C: '', O: 'x', OU: '', CN: 'checkout' });
  });
});
