import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { instaclustr } from '../../../src/providers/instaclustr/index.ts';
import { ManualClock } from '../../../src/sandbox/clock.ts';
import { CONTRARY, LIKELY } from '../../../src/sandbox/instaclustr/behaviour.ts';
import { SANDBOX_ACCOUNT } from '../../../src/sandbox/instaclustr/simulator.ts';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { findCondition } from '../../../src/sdk/kube/conditions.ts';
import { MINUTE, Vendor } from '../../sandbox/instaclustr/vendor.ts';
import { openBed } from '../../support/bed.ts';
import { readManifests } from '../../support/kube-api.ts';
import { ROOT } from '../../support/needs.ts';

export const BOTH_WAYS = [
  ['likely', LIKELY],
  ['contrary', CONTRARY],
];
export const CREDENTIALS = {
  HAWSER_INSTACLUSTR_NAMESPACES: '*',
  HAWSER_INSTACLUSTR_USERNAME: SANDBOX_ACCOUNT.username,
  HAWSER_INSTACLUSTR_API_KEY: SANDBOX_ACCOUNT.apiKey,
};
export const CREATE = /^POST \S+\/clusters\/v2\/ /;
export const RESIZE = /^PUT \S+\/resources\/\S+\/clusters\//;
export const OLD_FINALIZER = 'instaclustr.com/deletionFinalizer';
export const MEMORY = 'state.hawser.dev/memory';
export const ADDRESS = 'https://instaclustr.test';

export const examples = (name) => readManifests(join(ROOT, 'examples/instaclustr', `${name}.yaml`));
export const example = (name) => {
  const manifest = examples(name).at(-1);
  return (spec = {}, metadata = {}) =>
    mergePatch(manifest, { spec, metadata: { namespace: 'default', ...metadata } });
};
const withCentre =
  (make) =>
  ({ centre, ...spec } = {}, metadata = {}) =>
    make(
      { userRefs: null, dataCentres: [mergePatch(make().spec.dataCentres[0], centre ?? {})], ...spec },
      metadata,
    );

/** The examples, with changes merged in. `centre` stands for the one data centre. */
export const kafka = withCentre(example('kafka'));
export const onPremises = withCentre(example('kafka-on-premises'));
export const openSearch = withCentre(example('opensearch'));
export const cassandra = example('cassandra');
export const postgresql = withCentre(example('postgresql'));
export const redis = withCentre(example('redis'));
export const kafkaConnect = withCentre(example('kafkaconnect'));
export const cadence = withCentre(example('cadence'));
export const zookeeper = withCentre(example('zookeeper'));
export const maintenance = example('maintenanceevents');
export const nodeReload = example('nodereload');
export const kafkaUser = example('kafkauser');
export const openSearchUser = example('opensearchuser');
export const topic = example('topic');
export const acl = example('kafkaacl');
export const rule = example('clusternetworkfirewallrule');
export const backup = example('clusterbackup');

/** The example clusters that a manifest needs. */
export function hostsOf({ spec }) {
  const all = [kafka(), openSearch(), example('kafkaconnect')()];
  const host = all.find(({ metadata }) => metadata.name === spec.clusterRef?.name);
  return host?.spec.targetCluster ? [host, kafka()] : [host].filter(Boolean);
}

/** The peerings, certificates and the like that the default account has now. */
export const live = (vendor) => vendor.members().filter(({ deletedAt }) => deletedAt === undefined);

export const core = (kind, name, namespace = 'default') => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, namespace },
});
export const secret = (name, stringData, metadata = {}) =>
  mergePatch(core('Secret', name), { stringData, metadata });
export const annotated = (manifest, annotations) => mergePatch(manifest, { metadata: { annotations } });
export const control = (manifest, key, value) => annotated(manifest, { [`hawser.dev/${key}`]: value });

/** An object as the Instaclustr operator left it. */
export const formerly = (manifest, status, finalizer = OLD_FINALIZER) =>
  mergePatch(manifest, { status, metadata: { finalizers: [finalizer] } });

/** What a backup tool would put back: everything but the identity and the finalizers. */
export function copyOf(
  { apiVersion, kind, metadata: { name, namespace, annotations }, spec, status },
  metadata = {},
) {
  return { apiVersion, kind, metadata: { name, namespace, annotations, ...metadata }, spec, status };
}

/** Hawser and the simulator in memory. The test fails on an internal error or a departure from the OpenAPI document. */
export function scene({ behaviour = {}, settings = {}, env = CREDENTIALS, provider = instaclustr } = {}) {
  const clock = new ManualClock();
  const vendor = new Vendor({ now: clock.now, operationTime: 0.5 * MINUTE, behaviour });
  const bed = openBed({
    providers: [provider],
    clock,
    upstreams: { [ADDRESS]: vendor },
    settings: { 'instaclustr-url': ADDRESS, 'instaclustr-rate': '100', ...settings },
    env,
  });
  onTestFinished(() => expect(vendor.violations).toEqual([]));
  const status = (ref) => bed.cluster.get(ref).status;
  const condition = (ref, type = 'Ready') => findCondition(status(ref), type);
  return {
    bed,
    vendor,
    clock,
    status,
    condition,
    reason: (ref) => condition(ref)?.reason,
    message: (ref) => condition(ref)?.message,
    events: (ref) => bed.cluster.events(ref).map(({ reason }) => reason),
    wait: (minutes = 1) => bed.advance(minutes * MINUTE),
    /** Lets time pass with no calls in between, as if Hawser were down. */
    skip: async (minutes) => {
      clock.advance(minutes * MINUTE);
      await bed.settle();
    },
    /** Applies, and returns the first manifest's cluster once it runs. */
    running: async (...manifests) => {
      await bed.apply(...manifests);
      await bed.advance(MINUTE);
      return vendor.everCreated().find(({ id }) => id === status(manifests[0]).id);
    },
  };
}
