import { describe, expect, it } from 'vitest';
import { proxiesIn } from '../../../src/io/http/proxies.ts';

const proxyOf = (url, environment) => proxiesIn(environment)?.(new URL(url))?.href;

describe('the proxy', () => {
  it.each([
    ['https://a.test', { HTTPS_PROXY: 'http://s:1', HTTP_PROXY: 'http://p:1' }, 'http://s:1/'],
    ['http://a.test', { HTTPS_PROXY: 'http://s:1', HTTP_PROXY: 'http://p:1' }, 'http://p:1/'],
    ['https://a.test', { HTTP_PROXY: 'http://p:1' }, undefined],
    ['http://a.test', { HTTPS_PROXY: 'http://s:1' }, undefined],
    ['https://a.test', { HTTPS_PROXY: 'http://s:1', https_proxy: 'http://lower:1' }, 'http://s:1/'],
    ['https://a.test', { HTTPS_PROXY: '', https_proxy: 'http://lower:1' }, 'http://lower:1/'],
    ['https://a.test', { HTTPS_PROXY: 'u:p@s:3128\n' }, 'http://u:p@s:3128/'],
    ['https://a.test', { HTTPS_PROXY: 'socks5h://s:1080' }, 'socks5://s:1080'],
    ['https://a.test', { HTTPS_PROXY: 's:1', no_proxy: 'a.test' }, undefined],
    ['https://a.test', { ALL_PROXY: 'http://s:1' }, undefined],
  ])('for %s under %j is %s', (url, environment, expected) => {
    expect(proxyOf(url, environment)).toBe(expected);
  });

  it.each(['ftp://u:s3cret@p', 'http://u:s3cret@p:port', 'http://'])(
    '%s is refused, and not quoted',
    (value) => {
      expect(() => proxiesIn({ HTTPS_PROXY: value })).toThrow(
        /^HTTPS_PROXY must be HOST:PORT, or an http, https or socks5 URL$/,
      );
    },
  );
});

describe('NO_PROXY', () => {
  const isDirect = (NO_PROXY, host) => !proxyOf(`https://${host}`, { HTTPS_PROXY: 'p:1', NO_PROXY });

  it.each([
    ['', ['localhost:1', '127.0.0.1', '127.9.9.9', '[::1]'], ['a.test', '0.0.0.0', '10.0.0.1']],
    ['a.test, *', ['b.test', '10.0.0.1'], []],
    ['a.test', ['a.test', 'b.a.test:1'], ['ba.test', 'a.test.b']],
    ['.a.test', ['b.a.test'], ['a.test']],
    ['*.a.test', ['b.a.test'], ['a.test']],
    [' A.Test ,,b.test', ['a.test', 'B.test'], ['c.test']],
    ['a.test:443', ['a.test'], ['a.test:8443']],
    ['.svc,.cluster.local', ['a.b.svc', 'a.b.svc.cluster.local.'], ['a.b']],
    ['bücher.test', ['bücher.test'], ['bucher.test']],
    ['10.96.0.1', ['10.96.0.1:6443'], ['10.96.0.10']],
    ['10.96.0.1:443', ['10.96.0.1'], ['10.96.0.1:6443']],
    ['10.96.0.1/12', ['10.100.0.1'], ['10.112.0.1', 'a.test']],
    ['fd00::/8', ['[fd12::1]'], ['[fc00::1]', '10.0.0.1']],
    ['fd00::1,[fd00::2]:1', ['[fd00:0::1]', '[fd00::2]:1'], ['[fd00::2]']],
    ['10.0.0.0/33,:443,.,0.1,a b', [], ['10.0.0.1', 'a.test']],
  ])('"%s" covers %j, and not %j', (list, covered, others) => {
    expect([...covered, ...others].filter((host) => isDirect(list, host))).toEqual(covered);
  });
});
