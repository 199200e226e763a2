import { describe, expect, it } from 'vitest';
import { auditMarkdown, auditText } from '../../src/cli/output/audit.ts';
import { toYamlStream } from '../../src/manifests/yaml.ts';
import { SANDBOX_ACCOUNT } from '../../src/sandbox/instaclustr/simulator.ts';
import { mergePatch } from '../../src/sandbox/kubernetes/merge-patch.ts';
import { SimulatedBroker } from '../../src/sandbox/rabbitmq/broker.ts';
import { ALL, anAudit, shown } from '../providers/rabbitmq/audit/manifests.ts';
import { named, secret } from '../providers/rabbitmq/manifests.ts';
import { folderWith, hawser } from '../support/cli.ts';
import { parseManifests } from '../support/kube-api.ts';
import { onLoopback } from '../support/loopback.ts';
import { ARMADA, BROKER, examples, INSTACLUSTR, RABBITMQ, REDPANDA, SITES } from './sites.ts';
import { audit, refuse } from './support.ts';

async function serving(site) {
  const running = await site.start();
  const { bed } = running;
  for (const manifest of site.manifests) bed.cluster.apply(manifest);
  await running.serve();

  async function audited(manifests, options) {
    const { report, adoption } = await audit(bed, manifests, options);
    expect(site.secrets.filter((one) => JSON.stringify(report).includes(one))).toEqual([]);
    return { ...report, names: report.undeclared.map(({ kind, name }) => `${kind} ${name}`), adoption };
  }
  return { ...running, audit: audited };
}

describe.each(SITES)('an audit of %s', (_, site) => {
  it('finds all declared, by the cluster and by the files', async () => {
    const { audit } = await serving(site);
    for (const manifests of [undefined, site.manifests]) {
      const { names, errors, summary } = await audit(manifests);
      expect({ names, errors }).toEqual({ names: [], errors: [] });
      expect(summary.declared).toBeGreaterThan(1);
    }
  });

  it('takes a list that cannot be read for an error', async () => {
    const { audit, bed } = await serving(site);
    refuse(bed, /\/definitions|\/topics\/v2|include_defaults=false|\/secrets\?/);
    const report = await audit();
    expect(report.errors).toEqual([expect.stringMatching(/^Could not audit/)]);
    expect(auditText(report)).not.toContain('100%');
  });
});

it("tells Instaclustr's keyed resources apart by their ids, and in files by their keys", async () => {
  const names = ['awsvpcpeering', 'awsencryptionkey', 'usercertificate', 'kafkaconnect', 'mirror'];
  const manifests = [...INSTACLUSTR.manifests, ...examples('instaclustr', ...names)];
  const { audit, bed, vendor } = await serving({ ...INSTACLUSTR, manifests });
  expect(vendor.members()).toHaveLength(4);
  vendor.requestsPerSecond = Infinity;
  expect([(await audit()).names, (await audit(manifests, { hasCluster: false })).names]).toEqual([
    [],
    [expect.stringMatching(/^UserCertificate checkout /)],
  ]);

  const other = (name, change) => {
    const one = vendor.members().find(({ body }) => name in body);
    // An id that is listed before any other, so that the declared twin comes last.
    vendor.members().push({ ...one, id: `0-${name}`, body: { ...one.body, ...change } });
  };
  other('peerVpcId');
  other('arn', { arn: 'arn:other' });
  other('topicsRegex', { topicsRegex: '.*' });
  other('csr');
  bed.clock.advance(60 * 60_000);
  expect((await audit()).names.sort()).toEqual([
    'AWSEncryptionKey arn:other',
    'AWSVPCPeering 123456789012 vpc-0123456789abcdef0',
    'Mirror legacy .*',
    'UserCertificate checkout 0-csr',
  ]);
});

describe('what it prints as YAML ends the finding', () => {
  it.each([
    [RABBITMQ, ({ broker }) => broker.api('PUT', 'queues/%2F/orders', { durable: true }), ['Queue orders']],
    [REDPANDA, REDPANDA.tampering['set what no manifest names'], ['RedpandaConfig default_topic_partitions']],
    [
      INSTACLUSTR,
      ({ bed }) => retain(bed, 'Topic', 'KafkaACL', 'ClusterNetworkFirewallRule'),
      [
        expect.stringMatching(/^ClusterNetworkFirewallRule KAFKA|^ClusterNetworkFirewallRule \d/),
        'KafkaACL checkout',
        'Topic payments',
      ],
    ],
  ])('%#', async (site, tamper, expected) => {
    const running = await serving(site);
    await tamper(running);
    const { names, adoption } = await running.audit();
    expect(names).toEqual(expected);
    const { manifests } = adoption(false);
    // A Queue named orders exists already, for another vhost.
    expect(manifests.filter((one) => running.bed.cluster.find(one))).toEqual([]);
    await running.bed.apply(...manifests);
    await running.serve();
    expect((await running.audit()).names).toEqual([]);
    expect(manifests.map((one) => running.bed.cluster.get(one).status.conditions[0].status)).toEqual(
      expected.map(() => 'True'),
    );
  });
});

async function retain(bed, ...kinds) {
  for (const object of bed.cluster.list().filter(({ kind }) => kinds.includes(kind))) {
    await bed.delete(
      bed.cluster.patch(object, { metadata: { annotations: { 'hawser.dev/deletion-policy': 'retain' } } }),
    );
  }
}

it('says why it names a user whose generated name is in no file', async () => {
  const { audit } = await serving(RABBITMQ);
  const manifests = RABBITMQ.manifests.filter(({ kind }) => kind !== 'RabbitmqAudit');
  expect((await audit(manifests)).notes).toEqual([]);
  expect((await audit(manifests, { hasCluster: false })).notes).toEqual([
    expect.stringContaining('No Secret gives the username of User default/checkout,'),
  ]);
});

it('prints no manifest that would run a shovel again, and says so', async () => {
  const { audit, broker } = await serving(RABBITMQ);
  const ends = {
    'src-uri': 'amqp://far',
    'src-exchange': 'a',
    'dest-uri': 'amqp://far',
    'dest-exchange': 'b',
  };
  broker.api('PUT', 'parameters/shovel/shop/once', { value: { ...ends, 'src-delete-after': 5 } });
  const { names, adoption } = await audit();
  expect([names, adoption(true)]).toEqual([
    ['Shovel once'],
    { manifests: [], notes: [expect.stringContaining('would run it again')] },
  ]);
});

describe('at Instaclustr', () => {
  it('a cluster that no object owns is named, and its contents are not', async () => {
    const { bed, audit, serve } = await serving(INSTACLUSTR);
    const kafka = INSTACLUSTR.manifests.find(({ kind }) => kind === 'Kafka');
    const stray = mergePatch(kafka, { metadata: { name: 'stray' }, spec: { name: 'stray' } });
    await bed.apply(stray);
    await serve();
    await bed.delete(
      bed.cluster.patch(stray, { metadata: { annotations: { 'hawser.dev/deletion-policy': 'retain' } } }),
    );
    const { names, undeclared } = await audit();
    expect(names).toEqual(['Kafka stray']);

    // A wrong key gives no say, whatever the object names.
    const metadata = {
      name: 'stray',
      namespace: 'other',
      annotations: { 'hawser.dev/adopt': undeclared[0].cluster },
    };
    await bed.apply(
      secret('key', { username: SANDBOX_ACCOUNT.username, apiKey: 'a-wrong-key' }, { namespace: 'other' }),
      mergePatch(stray, { metadata, spec: { userRefs: null, credentialsSecretRef: { name: 'key' } } }),
    );
    expect(await audit()).toMatchObject({ names: ['Kafka stray'], errors: [expect.stringContaining('401')] });
  });

  it('a cluster of an application that has no kind is named, since it is billed', async () => {
    const { bed, audit } = await serving(INSTACLUSTR);
    const { intercept } = bed;
    bed.intercept = async (request, deliver) => {
      const reply = await intercept(request, deliver);
      if (!request.path.endsWith('/data-sources/clusters/v2')) return reply;
      return {
        ...reply,
        body: reply.body.replace('"clusters":[', '"clusters":[{"id":"c-1","application":"CLICKHOUSE"},'),
      };
    };
    const { names, adoption } = await audit();
    expect([names, adoption(false).notes]).toEqual([
      ['CLICKHOUSE c-1'],
      [expect.stringContaining('no kind')],
    ]);
  });

  it('a user that no cluster object lists is named', async () => {
    const { audit } = await serving(INSTACLUSTR);
    const { names } = await audit(INSTACLUSTR.manifests.filter(({ kind }) => kind !== 'KafkaUser'));
    expect(names).toEqual(['KafkaUser checkout']);
  });
});

it("names a release whose chart is gone, and another's where charts install", async () => {
  const { bed, audit } = await serving(ARMADA);
  const release = (namespace) =>
    secret(
      'sh.helm.release.v1.manual.v1',
      {},
      { namespace, labels: { owner: 'helm', name: 'manual', version: '1', status: 'deployed' } },
    );
  await bed.apply(release('default'), release('elsewhere'));
  const [alone] = ARMADA.manifests;
  await bed.delete(
    bed.cluster.patch(alone, { metadata: { annotations: { 'hawser.dev/deletion-policy': 'retain' } } }),
  );
  expect((await audit()).undeclared).toMatchObject(
    ['alone', 'manual'].map((name) => ({ provider: 'armada', name, namespace: 'default' })),
  );
});

it('reads a broker once, however many namespaces refer to it, and a wrong login hides nothing', async () => {
  const { bed, broker, audit } = await serving(RABBITMQ);
  broker.api('PUT', 'queues/%2F/tap', { durable: true });
  const [namespace, wrong] = ['aaa', { uri: BROKER, username: 'guest', password: 'wrong-password' }];
  await bed.apply(secret('rabbitmq', wrong, { namespace }), named('Queue', 'tap', {}, { namespace }));
  expect(await audit()).toMatchObject({ names: ['Queue tap'], errors: [] });
});

describe("a RabbitmqAudit's ignore and vhosts", () => {
  async function withStrays() {
    const manifests = RABBITMQ.manifests.filter(({ kind }) => kind !== 'RabbitmqAudit');
    const site = await serving({ ...RABBITMQ, manifests });
    for (const at of ['shop/tmp-1', 'shop/tap', '%2F/other'])
      site.broker.api('PUT', `queues/${at}`, { durable: true });
    return site;
  }

  it.each([
    [{ ignore: [{ kind: 'Queue', vhost: 'shop', name: 'tmp-*' }] }, ['Queue / other', 'Queue shop tap']],
    [{ vhosts: ['shop'] }, ['Queue shop tap', 'Queue shop tmp-1']],
  ])('give the command the same answer: %j', async (spec, expected) => {
    const { bed, audit } = await withStrays();
    await bed.apply(anAudit(spec));
    const report = await audit();
    expect([shown(report), shown(bed.cluster.get(anAudit()).status)]).toEqual([expected, expected]);
    expect(report.notes).toEqual([expect.stringContaining('RabbitmqAudit default/audit')]);
  });

  it('hide nothing that another audit lists', async () => {
    const { bed, audit } = await withStrays();
    await bed.apply(
      anAudit({ vhosts: ['shop'] }),
      anAudit({ ignore: [{ name: 't*' }, { name: 'other' }] }, { name: 'b' }),
    );
    expect((await audit()).names).toEqual(['Queue tap', 'Queue tmp-1']);
  });

  it("hide nothing from an administrator if they are a tenant's", async () => {
    const { bed, broker, audit } = await withStrays();
    broker.api('PUT', 'users/team', { tags: 'management', password: 'team-password' });
    const [namespace, login] = ['aaa', { uri: BROKER, username: 'team', password: 'team-password' }];
    await bed.apply(secret('rabbitmq', login, { namespace }), anAudit({ ignore: [{}] }, { namespace }));
    expect((await audit()).names).toHaveLength(4);
  });
});

it("a tenant's name stays text in a terminal and in Markdown", async () => {
  const { broker, audit } = await serving(RABBITMQ);
  broker.api('PUT', `queues/shop/${encodeURIComponent('a|b`@all\x1b[2J')}`, { durable: true });
  const report = await audit();
  expect(auditText(report)).not.toContain('\x1b');
  expect(auditMarkdown(report)).toContain('| `Queue` | `` a\\|b`@all\\u001b[2J `` | `in vhost "shop"` |');
});

it('the command does not pass files that it would not look at, nor take --namespace for a choice of them', async () => {
  const { url } = await onLoopback(new SimulatedBroker());
  const connection = secret('rabbitmq', { uri: url, username: 'guest', password: 'guest' });
  const manifests = [connection, named('Queue', 'orders')].map((one) =>
    mergePatch(one, { metadata: { namespace: null } }),
  );
  const folder = folderWith({ 'site.yaml': toYamlStream(manifests) });
  const audit = (...args) => hawser(['audit', '-f', folder, ...args]);
  expect(await Promise.all([audit('--providers', 'redpanda'), audit('--namespace', 'shop')])).toMatchObject([
    { code: 1, stderr: expect.stringContaining('add rabbitmq to --providers') },
    { code: 0, stderr: expect.stringContaining('are audited in default; -n chooses another') },
  ]);
});

it('the command needs no cluster for files, and tells by its exit code', async () => {
  const broker = new SimulatedBroker();
  const { url } = await onLoopback(broker);
  const connection = secret('rabbitmq', { uri: url, username: 'guest', password: 'guest' });
  const folder = folderWith({ 'site.yaml': toYamlStream([connection, named('Queue', 'orders')]) });
  const audit = (...args) => hawser(['audit', '-f', folder, ...args]);
  broker.api('PUT', 'queues/%2F/orders', { durable: true });
  expect(await audit()).toMatchObject({ code: 0, stdout: 'Declared: 1 of 1 (100%)\n' });

  broker.api('PUT', 'users/intruder', { tags: 'administrator', password: 'let-me-in' });
  broker.api('PUT', 'permissions/%2F/intruder', ALL);
  const [text, json, yaml, ignoring, wrong] = await Promise.all([
    audit(),
    audit('-o', 'json'),
    audit('-o', 'yaml'),
    audit('--ignore', 'User:int*', '--ignore', 'permission:*'),
    audit('--ignore', 'User'),
  ]);
  expect(text).toMatchObject({ code: 2 });
  expect(text.stdout).toBe(
    'Undeclared on the broker of Secret default/rabbitmq:\n  Permission "intruder" in vhost "/"\n  User "intruder"\n\nDeclared: 1 of 3 (33%)\n',
  );
  expect(JSON.parse(json.stdout)).toMatchObject({
    version: 1,
    undeclared: [
      { provider: 'rabbitmq', kind: 'Permission', name: 'intruder', vhost: '/' },
      { kind: 'User' },
    ],
    findings: [],
  });
  expect(parseManifests(yaml.stdout).map(({ kind }) => kind)).toEqual(['User', 'Permission']);
  expect([ignoring.code, wrong.code, wrong.stderr]).toEqual([0, 1, expect.stringContaining('KIND:GLOB')]);

  broker.isDown = true;
  expect(await audit()).toMatchObject({ code: 1, stderr: expect.stringContaining('Could not audit') });
  expect(broker.writes).toEqual([]);
});
