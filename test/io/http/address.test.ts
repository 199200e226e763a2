import { describe, expect, it } from 'vitest';
import {
  destination,
  parseConnectTo,
  refusedAddress,
  refusedThroughProxy,
  refusedUrl,
} from '../../../src/io/http/address.ts';

// Only the pure check is tested: nothing is ever sent to these addresses.
describe("a tenant's URL", () => {
  it.each([
    'http://169.254.1.1/',
    'http://2851995905/',
    'http://0xa9.0xfe.1.1/',
    'http://user@169.254.1.1:80/',
    'https://[fe80::1]/',
    'http://[::ffff:169.254.1.1]/',
  ])('%s is refused as link-local', (url) => {
    expect(refusedUrl(url)).toContain('link-local');
  });

  it.each(['file:///etc/hostname', 'ftp://broker/', 'gopher://broker/'])(
    '%s is refused for its scheme',
    (url) => {
      expect(refusedUrl(url)).toBe('only http and https are allowed');
    },
  );

  it.each(['http://broker.shop.svc:15672', 'https://10.0.0.1', 'http://[::1]:80'])('%s passes', (url) => {
    expect(refusedUrl(url)).toBeUndefined();
  });

  it('is judged again by what its name resolves to, zone and all', () => {
    expect(refusedAddress('fe80::1%eth0')).toContain('link-local');
  });
});

describe('a host that a proxy would be asked for', () => {
  it.each([
    ['169.254.1.1', []],
    ['[fe80::1]', []],
    ['broker.test', ['10.0.0.1', '169.254.1.1']],
    ['broker.test', ['::ffff:169.254.1.1']],
    ['Metadata.Google.Internal.', []],
    ['instance-data.eu-west-1.compute.internal', []],
  ])('is refused as %s, resolving to %j', (host, addresses) => {
    expect(refusedThroughProxy(host, addresses)).toContain('link-local');
  });

  it.each([
    ['broker.test', ['10.0.0.1']],
    ['broker.test', []],
    ['metadata.shop.svc', []],
  ])('passes as %s, resolving to %j', (host, addresses) => {
    expect(refusedThroughProxy(host, addresses)).toBeUndefined();
  });
});

describe('--connect-to', () => {
  it.each([
    ['a.svc:80:127.0.0.1:9', 'a.svc', '80', '127.0.0.1:9'],
    ['a.svc:80:127.0.0.1:9', 'A.svc.', '80', '127.0.0.1:9'],
    ['a.svc:80:127.0.0.1:9', 'a.svc', '81', 'a.svc:81'],
    ['*.svc.::127.0.0.1:', 'a.b.svc', '81', '127.0.0.1:81'],
    ['*.svc:80:127.0.0.1:9', 'asvc', '80', 'asvc:80'],
    ['::[::1]:9', 'any', '80', '::1:9'],
  ])('%s sends %s:%s to %s', (rule, host, port, expected) => {
    const to = destination([parseConnectTo(rule)], host, port);
    expect(`${to.host}:${to.port}`).toBe(expected);
  });

  it('refuses a rule with too few parts', () => {
    expect(parseConnectTo('a:80:b')).toBeUndefined();
  });
});
