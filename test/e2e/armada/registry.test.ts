import { createSign, X509Certificate } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { openHelm, serve } from '../../io/helm/fixtures.ts';
import { createAuthority } from '../../support/certificates.ts';
import { lacks } from '../../support/needs.ts';
import { isLoggedIn, LOGIN, startRegistry } from './publishers.ts';

describe.skipIf(lacks('helm', 'docker-registry', 'openssl'))('an OCI registry', () => {
  let authority, certificate, registry, helm;
  const digests = {};
  const pull = (version, more) =>
    helm.read({
      type: 'oci',
      location: `${registry.url}/app`,
      subpath: '',
      version,
      credentials: { ...LOGIN, ca: authority.cert },
      ...more,
    });

  beforeAll(async () => {
    helm = openHelm();
    authority = await createAuthority();
    certificate = await authority.server();
    registry = await startRegistry({ tls: { ...certificate, caFile: authority.certFile } });
    for (const version of ['1.0.0', '1.1.0+build.7', '2.0.0-rc.1'])
      digests[version] = await registry.publish({}, 'app', version);
  });
  afterAll(() => Promise.all([helm?.close(), registry?.stop()]));

  test('gives a version, a range or a digest, with the digest that Helm printed', async () => {
    const cases = [
      ['1.0.0', '1.0.0'],
      ['*', '1.1.0+build.7'],
      ['>=1.0.0-0', '2.0.0-rc.1'],
      [digests['1.0.0'], '1.0.0'],
    ];
    for (const [wanted, version] of cases)
      expect((await pull(wanted)).artifact, wanted).toEqual({ version, digest: digests[version] });
  });

  test('follows a tag that moves, and pulls nothing while it does not', async () => {
    const moving = () => pull('1.0.0', { location: `${registry.url}/moving` });
    await registry.publish({}, 'moving', '1.0.0');
    const first = await moving();
    expect(await moving()).toEqual(first);
    const digest = await registry.publish({ 'values.yaml': 'a: 1' }, 'moving', '1.0.0');
    expect((await moving()).artifact.digest).toBe(digest);
    expect(registry.log().match(/"GET \/v2\/charts\/moving\/blobs.*"hawser"/g)).toHaveLength(2);
  });

  test('tells an unknown CA, a refused login and a missing version apart', async () => {
    expect(await pull('*', { credentials: LOGIN })).toMatchObject({
      state: 'unavailable',
      message: expect.stringContaining('certificate'),
    });
    for (const login of [{}, { ...LOGIN, password: 'wrong' }])
      expect((await pull('*', { credentials: { ...login, ca: authority.cert } })).state).toBe('unauthorized');
    for (const version of ['3.x', '3.0.0', 'latest'])
      expect((await pull(version)).state).toBe('no-such-version');
    expect((await pull('*', { location: `${registry.url}/none` })).state).toBe('no-such-version');
    expect((await pull('../../x')).state).toBe('refused');
  });

  test('logs in at the token service that it names', async () => {
    const encode = (part) => Buffer.from(JSON.stringify(part)).toString('base64url');
    const x5c = [new X509Certificate(certificate.cert).raw.toString('base64')];
    const tokens = await serve({
      '*'({ url, headers }, response) {
        if (!isLoggedIn({ headers })) return response.writeHead(401).end();
        const query = new URLSearchParams(url.split('?')[1]);
        const access = query
          .getAll('scope')
          .map((scope) => scope.split(':'))
          .map(([type, name, actions]) => ({ type, name, actions: actions.split(',') }));
        const claims = {
          iss: 'test',
          aud: query.get('service'),
          exp: Math.floor(Date.now() / 1000) + 300,
          access,
        };
        const signed = `${encode({ alg: 'ES256', typ: 'JWT', x5c })}.${encode(claims)}`;
        const signature = createSign('sha256')
          .update(signed)
          .sign({ key: certificate.key, dsaEncoding: 'ieee-p1363' }, 'base64url');
        response.end(JSON.stringify({ token: `${signed}.${signature}` }));
      },
    });
    const token = {
      realm: `${tokens.url}/token`,
      service: 'charts',
      issuer: 'test',
      rootcertbundle: authority.certFile,
    };
    const guarded = await startRegistry({ auth: { token } });
    onTestFinished(tokens.close);
    onTestFinished(guarded.stop);
    const digest = await guarded.publish({}, 'app', '1.0.0');
    const as = (credentials) => pull('1.x', { location: `${guarded.url}/app`, plainHttp: true, credentials });
    expect((await as(LOGIN)).artifact).toEqual({ version: '1.0.0', digest });
    expect((await as({ ...LOGIN, password: 'wrong' })).state).toBe('unauthorized');
  });
});
