import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { CONTRARY, LIKELY } from '../../../src/sandbox/instaclustr/behaviour.ts';
import { lacks } from '../../support/needs.ts';
import { violations } from './openapi.ts';
import { kafkaBody, MINUTE, openSearchBody, Vendor } from './vendor.ts';

const KAFKA = '/resources/applications/kafka';
const CLUSTERS = `${KAFKA}/clusters/v2`;

it('offers every unconfirmed point both ways', () => {
  expect(Object.keys(LIKELY).filter((point) => LIKELY[point] === CONTRARY[point])).toEqual([]);
});

describe.each([
  ['likely', LIKELY],
  ['contrary', CONTRARY],
])('the simulator, behaving the %s way', (_, behaviour) => {
  const likely = behaviour === LIKELY;
  let now, vendor;
  const get = (path) => vendor.console('GET', path);
  const listed = (search = '') =>
    get(`/data-sources/clusters/v2?search=${encodeURIComponent(search)}`).body[0].clusters.map(
      ({ id }) => id,
    );

  beforeEach(() => {
    now = Date.UTC(2026, 0, 1);
    vendor = new Vendor({ now: () => now, behaviour });
  });
  afterEach(() => expect(vendor.violations).toEqual([]));

  it('provisions by the clock, and bills each create', () => {
    const { id, status, dataCentres } = vendor.console('POST', `${CLUSTERS}/`, kafkaBody()).body;
    expect([status, dataCentres[0].nodes.length, listed()]).toEqual([
      'GENESIS',
      likely ? 3 : 0,
      likely ? [id] : [],
    ]);
    now += 15 * MINUTE;
    const running = get(`${CLUSTERS}/${id}`).body;
    expect(running).toMatchObject({ status: 'RUNNING', currentClusterOperationStatus: 'NO_OPERATION' });
    expect(running.kraft).toEqual(likely ? undefined : [{ controllerNodeCount: 3 }]);
    expect(running.dataCentres[0].nodes[1].publicAddress).toBe('203.0.113.2');
    vendor.console('POST', CLUSTERS, kafkaBody());
    expect(vendor.named('orders')).toHaveLength(2);
  });

  it('takes null for an absent list, and refuses what the vendor would', () => {
    const post = (body) => vendor.console('POST', CLUSTERS, body).status;
    expect(post(kafkaBody({ restProxy: null }, { nodes: null }))).toBe(202);
    vendor.violations.length = 0;
    for (const body of [
      kafkaBody({ kafkaVersion: '1.0.0' }),
      kafkaBody({}, { numberOfNodes: 4 }),
      { name: 'x' },
    ]) {
      expect(post(body)).toBe(behaviour.badInputStatus);
    }
  });

  it('searches by substring', () => {
    const tagged = vendor.existing(kafkaBody({}, { tags: [{ key: 'env', value: 'Production' }] }));
    const other = vendor.existing(kafkaBody({ name: 'orders-2' }));
    expect(listed('name:ORDERS')).toEqual([tagged.id, other.id]);
    expect(listed('app:KAFKA tag:env:prod')).toEqual(likely ? [tagged.id] : [tagged.id, other.id]);
  });

  it('resizes one operation at a time, and never without the tags', () => {
    const tags = [{ key: 'env', value: 'prod' }];
    const { id, dataCentreId, nodes } = vendor.existing(kafkaBody({}, { tags }));
    const resize = (centre) =>
      vendor.console('PUT', `${CLUSTERS}/${id}`, { dataCentres: kafkaBody({}, centre).dataCentres });
    expect(resize({ nodeSize: 'KFK-large' }).status).toBe(behaviour.badInputStatus);
    const during = resize({ nodeSize: 'KFK-large', tags }).body;
    expect(during.dataCentres[0].nodeSize === 'KFK-large').toBe(!likely);
    expect(resize({ nodeSize: 'KFK-larger', tags }).status).toBe(behaviour.busyStatus);
    expect(
      get(`/data-sources/cluster-data-centres/v2/${dataCentreId}/resize/operations/v2`).body,
    ).toMatchObject({
      operations: [{ status: 'IN_PROGRESS', newNodeSize: 'KFK-large' }],
    });
    now += 15 * MINUTE;
    const after = get(`${CLUSTERS}/${id}`).body.dataCentres[0].nodes[1];
    expect([after.nodeSize, after.id === nodes[1].id]).toEqual(['KFK-large', likely]);
  });

  it('shows a failed resize', () => {
    const cluster = vendor.existing(kafkaBody());
    cluster.failNextResize = true;
    vendor.console('PUT', `${CLUSTERS}/${cluster.id}`, {
      dataCentres: kafkaBody({}, { numberOfNodes: 6 }).dataCentres,
    });
    now += 15 * MINUTE;
    expect([cluster.operation, cluster.nodes.length]).toEqual(['OPERATION_FAILED', 3]);
    now += 15 * MINUTE;
    expect(cluster.operation).toBe(likely ? 'OPERATION_FAILED' : 'NO_OPERATION');
  });

  it('deletes a protected cluster only once a person confirms', () => {
    const cluster = vendor.existing(
      kafkaBody({ twoFactorDelete: [{ confirmationEmail: 'ops@example.com' }] }),
    );
    const path = `${CLUSTERS}/${cluster.id}`;
    expect(vendor.console('DELETE', path).status).toBe(behaviour.twoFactorDeleteStatus);
    vendor.console('DELETE', path);
    now += 60 * MINUTE;
    expect([cluster.confirmationsAsked, cluster.state]).toEqual(likely ? [2, 'RUNNING'] : [1, 'DELETING']);
    cluster.delete();
    now += 15 * MINUTE;
    expect([get(path).status, listed()]).toEqual([likely ? 404 : 200, []]);
  });

  it('keeps users, topics, ACLs and firewall rules', () => {
    const { id: clusterId } = vendor.existing(kafkaBody());
    const user = {
      clusterId,
      username: 'app',
      password: 'pw',
      authMechanism: 'SASL',
      initialPermissions: 'read-only',
    };
    const topic = { clusterId, topic: 'a_b', partitions: 3, replicationFactor: 3 };
    const rule = { clusterId, type: 'KAFKA', network: '192.0.2.0/24' };
    const twice = (path, body) => [1, 2].map(() => vendor.console('POST', path, body).status);
    expect(twice(`${KAFKA}/users/v3`, user)).toEqual([202, behaviour.badInputStatus]);
    expect(twice(`${KAFKA}/topics/v2`, topic)).toEqual([202, behaviour.badInputStatus]);
    expect(twice('/resources/network-firewall-rules/v2', rule)).toEqual([202, 409]);
    expect(get(`${KAFKA}/topics/v2/${clusterId}_a_b`).body).toMatchObject(topic);
    expect(get(`/data-sources/kafka_cluster/${clusterId}/users/v2`).body[0].kafkaUsers).toHaveLength(1);
    expect(
      get(`/data-sources/cluster/${clusterId}/network-firewall-rules/v2`).body[0].firewallRules,
    ).toMatchObject([rule]);
    expect(get(`${KAFKA}/acls/v2/${clusterId}_nobody`).status).toBe(likely ? 404 : 200);
    const written = vendor.console('PUT', `${KAFKA}/acls/v2/${clusterId}_app`, {
      clusterId,
      userQuery: 'app',
      acls: [],
    });
    expect(written.body.acls).toHaveLength(likely ? 0 : 1);
  });

  it('lists backups for seven days, and restores into a new cluster', () => {
    const { id } = vendor.existing(openSearchBody({}, { tags: [{ key: 'env', value: 'prod' }] }));
    const events = () =>
      get(`/data-sources/applications/opensearch/clusters/v2/${id}/list-backups/v2`).body
        .clusterDataCentres[0].nodes[0].events;
    vendor.console('POST', `/operations/applications/opensearch/clusters/v2/${id}/trigger-backup/v2`);
    now += 7.5 * MINUTE;
    expect(events()).toMatchObject([{ state: 'ACTIVE', progress: 0.5, end: null }]);
    now += 7 * 24 * 60 * MINUTE;
    expect(events()).toEqual([]);
    const { restoredClusterId } = vendor.console('POST', '/operations/applications/opensearch/restore/v2', {
      clusterId: id,
    }).body;
    const copy = get(`/resources/applications/opensearch/clusters/v2/${restoredClusterId}`).body;
    expect([copy.name.startsWith('search-restored'), copy.dataCentres[0].tags.length]).toEqual([
      true,
      likely ? 0 : 1,
    ]);
  });

  it('keeps accounts apart, and limits each', () => {
    const { id } = vendor.existing(kafkaBody());
    vendor.addAccount({ username: 'other', apiKey: 'full', readOnlyKey: 'read' });
    vendor.requestsPerSecond = 2;
    const as = (apiKey, method = 'GET') =>
      vendor.console(method, `${CLUSTERS}/${id}`, undefined, { username: 'other', apiKey }).status;
    expect([as('wrong'), as('read', 'DELETE')]).toEqual([behaviour.badCredentialsStatus, 403]);
    expect([as('read'), as('full'), as('full')]).toEqual([404, 404, 429]);
    now += 1000;
    expect(as('full')).toBe(404);
  });
});

describe.skipIf(lacks('upstream'))('the check against the OpenAPI document', () => {
  const post = (body, reply = kafkaBody(), status = 202, path = CLUSTERS) =>
    violations(
      { method: 'POST', path: `/cluster-management/v2${path}`, body: JSON.stringify(body) },
      { status, body: JSON.stringify(reply) },
    ).join();

  it('passes a sound exchange, and finds each kind of departure', () => {
    expect(post(kafkaBody())).toBe('');
    expect(post(kafkaBody({ descripton: 'x' }))).toMatch(/request .*descripton/);
    expect(post(kafkaBody(), kafkaBody({ slaTier: 'GOLD' }))).toMatch(/reply \/slaTier/);
    expect(post(kafkaBody(), kafkaBody(), 201)).toMatch(/unlisted status/);
    expect(post(kafkaBody(), kafkaBody(), 202, '/nowhere')).toMatch(/not in the document/);
  });
});
