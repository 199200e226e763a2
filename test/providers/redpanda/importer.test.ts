import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROPERTIES } from '../../../src/sandbox/redpanda/properties.ts';
import { importing } from '../../commands/support.ts';
import { temporaryFolder } from '../../support/process.ts';
import { ADMIN_URLS, configBed } from './setup.ts';
import { configurationFor, roundsFor } from './spellings.ts';

const importFrom = ({ bed }, flags = {}, source = {}) =>
  importing(bed, { flags: { url: ADMIN_URLS.join(), ...flags }, ...source });

test('only what differs from its default is imported, in a form that survives kubectl', async () => {
  const values = {
    retention_bytes: 18446744073709551615n,
    delete_retention_ms: -1,
    enable_sasl: false,
    cloud_storage_secret_key: 'hunter2',
    cloud_storage_segment_max_upload_interval_sec: null,
  };
  const { manifests, notes } = await importFrom(configBed({ values }), { name: 'events' });
  const properties = {
    cloud_storage_segment_max_upload_interval_sec: 'null',
    log_retention_ms: -1,
    retention_bytes: '18446744073709551615',
  };
  expect(manifests).toEqual([
    {
      apiVersion: 'hawser.dev/v1alpha1',
      kind: 'RedpandaConfig',
      metadata: { name: 'events' },
      spec: { adminUrls: ADMIN_URLS, properties },
    },
  ]);
  expect(notes).toEqual([
    expect.stringMatching(/^Left out the property cloud_storage_secret_key: it is set/),
    expect.stringContaining('--redpanda-hosts'),
  ]);
});

test('the kind lists each property that differs from its default, and never the value of a secret', async () => {
  const { bed } = configBed({
    values: { cluster_id: 'a', log_segment_size: 536870912, cloud_storage_secret_key: 'hunter2' },
  });
  const source = { brokers: [{ url: ADMIN_URLS[0] }], connection: { adminUrls: ADMIN_URLS } };
  const found = await bed.run(bed.kinds.find(({ list }) => list).list(source));
  expect(Object.fromEntries(found.map(({ what, ...rest }) => [what, rest]))).toEqual({
    'property cluster_id': expect.objectContaining({ isBuiltIn: true }),
    'property cloud_storage_secret_key': expect.objectContaining({ unfit: expect.any(String) }),
    'property log_segment_size': expect.objectContaining({
      spec: { adminUrls: ADMIN_URLS, properties: { log_segment_size: 536870912 } },
    }),
  });
  expect(JSON.stringify(found)).not.toContain('hunter2');
});

test('the plan of an import is empty and applying it writes nothing, whatever the values', async () => {
  for (let round = 0; round < roundsFor(PROPERTIES); round++) {
    const io = configBed({ values: configurationFor(PROPERTIES, round) });
    const { bed, writes } = io;
    for (const manifest of (await importFrom(io)).manifests) bed.cluster.apply(manifest);
    expect((await io.plan()).objects).toMatchObject([{ action: 'none', changes: [] }]);
    await bed.advance();
    expect(writes()).toEqual([]);
  }
});

test('credentials become a Secret, which is printed only when asked for', async () => {
  const values = { admin_api_require_auth: true, superusers: ['root'] };
  const io = configBed({ values, users: { root: 'root-password' } });
  const flags = { username: 'root', 'password-file': join(temporaryFolder(), 'password') };
  writeFileSync(flags['password-file'], 'root-password\r\n');

  const without = await importFrom(io, flags);
  expect(without.manifests).toMatchObject([
    { spec: { credentialsSecretRef: { name: 'redpanda-credentials' } } },
  ]);
  expect(without.notes).toEqual([expect.stringMatching(/--include-secrets prints: redpanda-credentials$/)]);
  const { manifests } = await importFrom(io, flags, { includeSecrets: true });
  expect(manifests[0].stringData.password).toBe('root-password');
  await expect(importFrom(io)).rejects.toThrow('it requires credentials');
});

test.each([
  ['a byte-order mark', Buffer.from('\uFEFFpässword\r\n')],
  ['UTF-16', Buffer.from('\uFEFFpässword\r\n', 'utf16le')],
  ['no final newline', Buffer.from('pässword')],
])('a password file may have %s', async (_, bytes) => {
  const values = { admin_api_require_auth: true, superusers: ['root'] };
  const io = configBed({ values, users: { root: 'pässword' } });
  const flags = { username: 'root', 'password-file': join(temporaryFolder(), 'password') };
  writeFileSync(flags['password-file'], bytes);
  const { manifests } = await importFrom(io, flags, { includeSecrets: true });
  expect(manifests[0].stringData.password).toBe('pässword');
});

test.each([
  [{ url: '' }, {}, '--url must list'],
  [{ url: 'http://root:hunter2@redpanda-0:9644' }, {}, /^(?!.*hunter2).*no credentials/],
  [{ username: 'root' }, {}, '--username and --password-file go together'],
  [{ 'client-cert-file': 'a', 'client-key-file': 'b' }, {}, 'to be https'],
  [{}, { values: [{}] }, 'not -f'],
])('%j is refused before any request', async (flags, source, message) => {
  const io = configBed();
  await expect(importFrom(io, flags, source)).rejects.toThrow(message);
  expect(io.requests).toEqual([]);
});
