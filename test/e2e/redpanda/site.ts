import { expect } from 'vitest';
import { stringifyJson } from '../../../src/data/json.ts';
import { RedpandaSimulator } from '../../../src/sandbox/redpanda/cluster.ts';
import { serveSimulator } from '../../../src/sandbox/simulator.ts';
import {
  clusterManifest,
  conditionOf,
  CONFIGURED,
  configuredOf,
  record,
} from '../../providers/redpanda/fixtures.ts';
import { configurationFor, roundsFor } from '../../providers/redpanda/spellings.ts';
import { adminOf } from '../../sandbox/redpanda/admin.ts';
import { publishedProperties } from '../../sandbox/redpanda/published-properties.ts';
import { readManifests } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { upstream } from '../../support/needs.ts';
import { startStack } from '../../support/stack.ts';

export const CRD_2022 = 'redpanda.vectorized.io_clusters.2022.yaml';
export const CRD_TODAY = 'redpanda.vectorized.io_clusters.yaml';
export const operatorCrd = (file) => readManifests(upstream('redpanda', file));

/**
 * The real stack, and simulated clusters by host name. Every name without a rule in `connectTo` leads to
 * one plain port on loopback.
 */
export async function startSite({ crd = '', crds = crd ? operatorCrd(crd) : [], connectTo = [] } = {}) {
  const byHost = new Map();
  const router = await serveSimulator({
    handle: (request) => byHost.get(request.headers.host)?.handle(request) ?? { status: 502 },
  });
  const argsWith = (...rules) => [
    '--log-level=debug',
    '--redpanda-hosts=*.test',
    ...[...rules, ...connectTo, `::127.0.0.1:${router.port}`].map((rule) => `--connect-to=${rule}`),
  ];
  const stack = await startStack({
    providers: 'redpanda',
    args: argsWith(),
    before: (cluster) => cluster.apply(crds),
  });
  const { cluster: api } = stack;

  const site = {
    stack,
    api,
    argsWith,
    stop: () => Promise.all([stack.stop(), router.close()]),

    redpanda(hosts, options = {}) {
      const redpanda = new RedpandaSimulator({ hosts, ...options });
      for (const host of hosts) byHost.set(`${host}:9644`, redpanda);
      return { redpanda, ...record(redpanda) };
    },

    /** Plays the operator: a Cluster, its ConfigMap, its brokers, and the word that all is configured. */
    async operated(name, baseline, { spec = {}, annotations = {}, ...options } = {}) {
      const object = clusterManifest('default', name, spec, annotations);
      const hosts = [0, 1, 2].map((index) => `${name}-${index}.${name}.default.svc.cluster.local.`);
      const simulated = site.redpanda(hosts, options);
      await api.apply([baseline(object), object]);
      const markConfigured = () => api.patchStatus(object, { conditions: [CONFIGURED] });
      const configured = async () => configuredOf(await api.get(object));
      return { ...simulated, object, markConfigured, configured };
    },

    async messages(object, reason) {
      const events = await api.events(object);
      return events.filter((event) => event.reason === reason).map(({ message }) => message);
    },

    /** All that Hawser has put anywhere about an object. */
    async output(object) {
      const { status, metadata } = await api.get(object);
      const metrics = await (await fetch(`${stack.hawser.url}/metrics`)).text();
      const stored = stringifyJson([status, metadata.annotations, await api.events(object)]);
      return [stored, metrics, stack.log(), stack.metacontroller.log()].join('\n');
    },
  };
  return site;
}

/** Once one more has begun, `count` are sure to have ended. */
export function moreChecks({ checks }, count = 2) {
  const target = checks() + count + 1;
  return eventually(() => expect(checks()).toBeGreaterThanOrEqual(target));
}

/** One configuration of all 577 properties for each spelling, and how to give it to a simulated cluster. */
export function everySpelling() {
  const properties = publishedProperties();
  return Array.from({ length: roundsFor(properties) }, (_, round) => {
    const values = configurationFor(properties, round);
    const set = (redpanda) => {
      expect(Object.keys(values)).toHaveLength(577);
      expect(adminOf(redpanda).put(values).status).toBe(200);
    };
    return { round, properties, values, set };
  });
}

/** Brings further checks by touching the object, which is quicker than the interval. None may write. */
export async function expectRest({ api }, { object, checks, writes }) {
  const written = async () => {
    const { status, metadata } = await api.get(object);
    return [status, metadata.annotations, writes()];
  };
  const before = await written();
  for (const touch of ['1', '2', '3']) {
    const count = checks();
    await api.patch(object, { metadata: { labels: { touch } } });
    await eventually(() => expect(checks()).toBeGreaterThan(count));
  }
  expect(await written()).toEqual(before);
}

/** A Cluster in each spelling stays silent, and yet one changed value among its 577 is seen. */
export async function expectSilenceInEverySpelling(site, baselineOf) {
  for (const { round, properties, values, set } of everySpelling()) {
    const cluster = await site.operated(`spelt-${round}`, (object) => baselineOf(object, values), {
      properties,
    });
    const { object, redpanda, requests, writes } = cluster;
    set(redpanda);
    requests.length = 0;
    await cluster.markConfigured();
    await eventually(async () => expect(conditionOf(await site.api.get(object))?.reason).toBe('InSync'));
    await expectRest(site, cluster);
    const signs = [await cluster.configured(), writes(), await site.messages(object, 'DriftDetected')];
    expect(signs).toEqual([CONFIGURED, [], []]);

    if (round === 0) {
      redpanda.set({ log_segment_size: 8 });
      await eventually(async () => {
        expect(await site.messages(object, 'DriftDetected')).toEqual([
          'log_segment_size: desired 7, observed 8',
        ]);
      });
    }
    await site.api.delete(object);
  }
}

/** @param status what else the operator of that CRD would have written. */
export async function expectSignalOnDrift(site, baseline, status) {
  const cluster = await site.operated('drifting', baseline, { values: { log_segment_size: 536870912 } });
  const { object, redpanda, checks, writes } = cluster;
  await site.api.patchStatus(object, status);
  await moreChecks(cluster);
  expect((await site.api.get(object)).status).toEqual(status);

  const before = checks();
  redpanda.set({ log_segment_size: 1073741824 });
  await eventually(async () => expect((await cluster.configured()).status).toBe('False'));
  // The first check records the details. That write brings a second at once; stale calls may add a few.
  expect(checks() - before).toBeLessThanOrEqual(5);

  const signalled = await site.api.get(object);
  const [condition, ...rest] = signalled.status.conditions;
  expect(condition).toMatchObject({ reason: 'Drift', message: 'Drift detected by periodic check' });
  expect(Date.parse(condition.lastTransitionTime)).toBeGreaterThan(Date.parse(CONFIGURED.lastTransitionTime));
  expect({ ...signalled.status, conditions: [CONFIGURED, ...rest] }).toEqual(status);
  expect([signalled.metadata.finalizers, writes()]).toEqual([undefined, []]);
  expect(await site.messages(object, 'DriftDetected')).toEqual([
    'log_segment_size: desired 536870912, observed 1073741824',
  ]);

  const listed = await site.api.kubectl(['events', '--for', 'cluster.redpanda.vectorized.io/drifting']);
  expect(listed).toContain('for +log_segment_size');

  redpanda.set({ log_segment_size: 536870912 });
  await site.api.patchStatus(object, status);
  await eventually(async () => expect(await site.messages(object, 'DriftResolved')).toHaveLength(1));
  expect((await site.api.get(object)).status).toEqual(status);
}
