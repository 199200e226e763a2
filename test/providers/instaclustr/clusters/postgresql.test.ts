import { describe, expect, it } from 'vitest';
import { mergePatch } from '../../../../src/sandbox/kubernetes/merge-patch.ts';
import { secretValue } from '../../../../src/sdk/kube/objects.ts';
import { postgresqlBody } from '../../../sandbox/instaclustr/vendor.ts';
import { BOTH_WAYS, control, copyOf, core, CREATE, formerly, postgresql, scene, secret } from '../scene.ts';

const PASSWORD = /update-default-user-password/;
const login = core('Secret', 'default-user-password-ledger');
const configured = (clusterConfigurations) =>
  postgresql({ clusterConfigurations: { statement_timeout: null, ...clusterConfigurations } });

it('applies its configuration as edits, resets what is removed, and leaves what the console set', async () => {
  const { vendor, running, wait, status, reason, events } = scene();
  const { configuration } = await running(configured({ work_mem: '4MB', 'pg_stat_statements.max': '10' }));
  expect(Object.fromEntries(configuration)).toEqual({ work_mem: '4MB', 'pg_stat_statements.max': '10' });
  await running(configured({ work_mem: '8MB' }));
  expect([[...configuration], reason(postgresql()), vendor.writes.length]).toEqual([
    [['work_mem', '8MB']],
    'Running',
    5,
  ]);
  expect(events(postgresql())).not.toContain('DriftDetected');

  configuration.set('max_connections', '500');
  await running(configured({ work_mem: '16MB' }));
  await wait();
  expect(status(postgresql()).drift.map(({ path }) => path)).toEqual([
    'spec.clusterConfigurations.max_connections',
  ]);
  expect([reason(postgresql()), vendor.writes.length]).toEqual(['EditsBlocked', 5]);
});

it('sends no password from a Secret that was restored with it', async () => {
  const { bed, vendor, running, wait, reason } = scene();
  const { id } = await running(postgresql());
  const [copy, { metadata }] = [copyOf(bed.cluster.get(postgresql())), bed.cluster.get(login)];
  bed.cluster.patch(postgresql(), { metadata: { finalizers: null } });
  await bed.delete(postgresql());
  await bed.apply(
    copy,
    secret(metadata.name, { password: 'From-the-backup-1' }, { labels: metadata.labels }),
  );
  await running(control(bed.cluster.get(copy), 'adopt', id));
  await wait(2);
  expect([
    reason(copy),
    bed.cluster.get(login).metadata.ownerReferences.length,
    vendor.sent(PASSWORD),
  ]).toEqual(['Running', 1, []]);
});

it('sends no password because its Secret is given another owner, or loses it', async () => {
  const { bed, vendor, running } = scene();
  const cluster = vendor.existing(postgresqlBody());
  cluster.defaultUserPassword = 'The-first-one-1';
  for (const policy of ['retain', 'guarded', 'retain']) {
    await running(control(control(postgresql(), 'adopt', cluster.id), 'deletion-policy', policy));
    expect(bed.cluster.get(login).metadata.ownerReferences).toHaveLength(policy === 'retain' ? 2 : 1);
  }
  expect(vendor.sent(PASSWORD)).toEqual([]);
});

it('says that its userRefs are not managed', async () => {
  const { running, condition } = scene();
  await running(postgresql({ userRefs: [{ name: 'role', namespace: 'default' }] }));
  expect([condition(postgresql()).status, condition(postgresql(), 'UsersReady').reason]).toEqual([
    'True',
    'UsersNotManaged',
  ]);
});

describe.each(BOTH_WAYS)('the %s way', (_, behaviour) => {
  it('is created once with its enabled extensions, even if that reply is lost', async () => {
    const { bed, vendor, wait, reason } = scene({ behaviour });
    vendor.intercept(
      CREATE,
      (serve) => {
        const reply = serve();
        if (reply.status === 202) throw new Error('The reply was lost');
        return reply;
      },
      2,
    );
    await bed.apply(
      postgresql({
        extensions: [
          { name: 'PG_PARTMAN', enabled: false },
          { name: 'PG_CRON', enabled: true },
        ],
      }),
    );
    await wait(20);
    expect(reason(postgresql())).toBe('Running');
    expect(vendor.everCreated().map(({ definition }) => definition.extensions)).toEqual([
      [
        behaviour.extensionForm === 'names'
          ? 'PG_CRON'
          : { extensionName: 'PG_CRON', extensionEnabled: true },
      ],
    ]);
  });

  it("sends each new password in the default user's Secret once, and a weak one never", async () => {
    const { bed, vendor, running, wait, reason } = scene({ behaviour });
    const cluster = await running(postgresql());
    const set = async (password) => {
      bed.cluster.patch(login, { data: { password: btoa(password) } });
      await wait(2);
      return [reason(postgresql()), cluster.changedPassword, vendor.sent(PASSWORD).length];
    };
    bed.cluster.patch(login, { metadata: { labels: { team: 'books' } } });
    await wait();
    expect([reason(postgresql()), vendor.sent(PASSWORD)]).toEqual(['Running', []]);
    expect(await set('onlyletters')).toEqual(['InvalidSecret', undefined, 0]);
    expect(await set('Second-one\n')).toEqual(['Running', 'Second-one', 1]);
    vendor.fail(PASSWORD, 503, 1);
    expect(await set('Third-one')).toEqual(['Running', 'Third-one', 3]);
    expect(secretValue(bed.cluster.get(login), 'password')).toBe('Third-one');

    await bed.delete(login);
    await wait(2);
    // Instaclustr may go on reporting the first one.
    expect(secretValue(bed.cluster.get(login), 'password')).toBe('');
    expect([reason(postgresql()), vendor.sent(PASSWORD).length]).toEqual(['InvalidSecret', 3]);
    expect(await set('Third-one')).toEqual(['Running', 'Third-one', 4]);
  });

  it('sends no password at a takeover, and the next one', async () => {
    const { bed, vendor, running, wait } = scene({ behaviour });
    const cluster = vendor.existing(postgresqlBody({ name: 'ledger' }));
    const labels = { 'instaclustr.com/clusterID': cluster.id };
    const manifest = mergePatch(postgresql({ centre: { name: 'main', network: '10.0.0.0/16' } }), {
      spec: { clusterConfigurations: null },
    });
    await running(
      formerly(manifest, { id: cluster.id }),
      secret(login.metadata.name, { password: 'The-operators-1' }, { labels }),
    );
    await wait(2);
    expect([secretValue(bed.cluster.get(login), 'password'), vendor.writes]).toEqual(['The-operators-1', []]);
    bed.cluster.patch(login, { data: { password: btoa('Second-one') } });
    await wait();
    expect(cluster.changedPassword).toBe('Second-one');
  });
});
