import { describe, expect, it } from 'vitest';
import { jsonReply } from '../../../../src/sandbox/simulator.ts';
import { manifest } from '../manifests.ts';
import { setUp, withFileText } from '../setup.ts';

const ACTIVE = 'https://active:8200';
const STANDBY = 'https://standby:8200';
const MINUTE = 60_000;

const replication = (secretPath = 'kv/data/a') =>
  manifest('SchemaReplication', 'r', { secretBackend: { vault: { secretPath } }, endpoints: 'a:1' });

/** A Vault whose role may read `kv/data/a`, and a standby that redirects to `activeAt`. */
function withVault({ env = {}, hasDefaultPolicy = true, cachesLogins = false, activeAt = ACTIVE } = {}) {
  const vault = { logins: 0, tokens: new Set() };
  const handle = ({ path, headers }) => {
    if (path.endsWith('/login')) {
      const token = `token-${cachesLogins ? 1 : vault.logins + 1}`;
      vault.logins++;
      vault.tokens.add(token);
      return jsonReply(200, { auth: { client_token: token } });
    }
    const token = headers['x-vault-token'];
    if (!vault.tokens.has(token)) return jsonReply(403, { errors: ['permission denied', 'invalid token'] });
    if (path === '/v1/kv/data/a')
      return jsonReply(200, { data: { data: { username: 'a', password: 'secret' } } });
    if (!hasDefaultPolicy || !path.endsWith('-self'))
      return jsonReply(403, { errors: ['permission denied'] });
    if (path.endsWith('/revoke-self')) vault.tokens.delete(token);
    return jsonReply(200, { data: { id: token } });
  };
  const test = setUp({
    env: { VAULT_ADDR: ACTIVE, ...env },
    settings: { 'rabbitmq-vault-paths': '*' },
    wrapIo: withFileText('jwt'),
  });
  Object.assign(test.bed.upstreams, {
    [ACTIVE]: { handle },
    'http://active:8200': { handle },
    [STANDBY]: { handle: ({ path }) => ({ status: 307, headers: { location: activeAt + path } }) },
  });
  return { ...test, vault };
}

describe("Hawser's token", () => {
  it('is not replaced because a path is denied', async () => {
    const { bed, state, vault } = withVault();
    await bed.apply(replication('kv/data/denied'));
    await bed.advance(9 * MINUTE);
    expect([state(replication()), vault.logins]).toEqual([expect.stringMatching(/^VaultError: .*403/), 1]);
  });

  it('is replaced at most once a minute if it may not even look itself up', async () => {
    const { bed, vault } = withVault({ hasDefaultPolicy: false });
    await bed.apply(replication('kv/data/denied'));
    await bed.advance(MINUTE - 1);
    expect(vault.logins).toBe(1);
  });

  it.each([ACTIVE, STANDBY])('from %s is revoked when it is replaced', async (VAULT_ADDR) => {
    const { bed, state, vault } = withVault({ env: { VAULT_ADDR } });
    await bed.apply(replication());
    await bed.advance(25 * MINUTE);
    expect([state(replication()), ...vault.tokens]).toEqual(['Ready', 'token-3']);
  });

  it('is kept when a caching proxy hands it out again', async () => {
    const { bed, vault } = withVault({ cachesLogins: true });
    await bed.apply(replication());
    await bed.advance(15 * MINUTE);
    expect([vault.logins, ...vault.tokens]).toEqual([2, 'token-1']);
  });
});

describe("a standby's redirect", () => {
  it.each([
    ['to plain HTTP', { activeAt: 'http://active:8200' }, /^VaultError: .*away from https/],
    ['a second time', { activeAt: STANDBY }, /^VaultError: Vault answered 307/],
    [
      'under VAULT_DISABLE_REDIRECTS',
      { env: { VAULT_DISABLE_REDIRECTS: '1' } },
      /^VaultError: Vault answered 307/,
    ],
  ])('is not followed %s', async (_, options, expected) => {
    const { bed, state, vault } = withVault({ ...options, env: { VAULT_ADDR: STANDBY, ...options.env } });
    await bed.apply(replication());
    expect([state(replication()), vault.logins]).toEqual([expect.stringMatching(expected), 0]);
  });
});

it.each([
  ['VAULT_AGENT_ADDR', 'unix:///run/vault.sock'],
  ['VAULT_ADDR', 'vault:8200'],
  ['VAULT_PROXY_ADDR', 'ftp://proxy'],
])('%s=%s is refused at start-up', (name, value) => {
  expect(() => withVault({ env: { [name]: value } })).toThrow(`${name} must be`);
});
