import { expect, test } from 'vitest';
import { refusedSource, sshLocation } from '../../src/sdk/helm/chart-source.ts';

const git = (more) => ({
  type: 'git',
  location: 'https://git.example/charts',
  subpath: '.',
  reference: 'main',
  ...more,
});

test.each([
  [{ location: '--upload-pack=x' }, 'source.location reads as an option'],
  [{ reference: '--upload-pack=x' }, 'source.reference reads as an option'],
  ...[
    'ext::sh -c x',
    'fd::3',
    'file:///srv/repo',
    '/srv/repo',
    './repo',
    'git://git.example/repo',
    'ssh://-oProxyCommand=x/repo',
    'git@-oProxyCommand=x:repo',
    'git@git.example:-x',
    ' https://git.example/x',
  ].map((location) => [{ location }, 'names a transport other than http, https or ssh']),
  ...['+main', 'main:other', 'refs/*', 'main^', 'a..b', 'main@{1}', 'a b'].map((reference) => [
    { reference },
    'must be a branch',
  ]),
  [{ subpath: 'a/../..' }, 'source.subpath leaves the source'],
  [{ proxy: 'socks5://proxy.example' }, 'source.proxy_server must be an http or https URL'],
  [{ location: 'git@git.example:repo', proxy: 'http://proxy.example' }, 'cannot be used with ssh'],
  [{ type: 'tar', location: 'ftp://files.example/a.tgz' }, 'must be an http or https URL'],
  [{ type: 'local', location: 'charts' }, 'must be an absolute path'],
])('%j is refused', (source, message) => {
  expect(refusedSource(git(source))).toContain(message);
});

test.each(['v1.2.3+build', 'feature/x_y', 'refs/changes/54/457754/73', 'a367bac', 'größe'])(
  '%s is a reference',
  (reference) => {
    expect(refusedSource(git({ reference }))).toBeUndefined();
  },
);

test.each([
  [
    'git@git.example:team/charts.git',
    { user: 'git', host: 'git.example', port: 22, path: 'team/charts.git' },
  ],
  ['ssh://ann@git.example:29418/charts', { user: 'ann', host: 'git.example', port: 29418, path: '/charts' }],
  ['ssh://[::1]/~ann/charts', { user: undefined, host: '::1', port: 22, path: '/~ann/charts' }],
])('%s is an ssh location', (location, parts) => {
  expect(sshLocation(location)).toEqual(parts);
});
