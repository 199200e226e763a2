import { redpanda as standard } from '../../../src/providers/redpanda/index.ts';
import { ManualClock } from '../../../src/sandbox/clock.ts';
import { RedpandaSimulator } from '../../../src/sandbox/redpanda/cluster.ts';
import { audit, plan } from '../../commands/support.ts';
import { openBed } from '../../support/bed.ts';
import { conditionOf, configManifest, record, reportOf } from './fixtures.ts';

/** Hawser in memory, and a three-node Redpanda at `hosts`. */
export function bedAround(
  subject,
  hosts,
  { provider = standard, settings = {}, defaults = {}, scheme = 'http', port = 9644, ...options } = {},
) {
  const clock = new ManualClock();
  const redpanda = new RedpandaSimulator({ now: clock.now, hosts, ...options });
  const upstreams = Object.fromEntries(hosts.map((host) => [`${scheme}://${host}:${port}`, redpanda]));
  const bed = openBed({
    providers: [provider],
    clock,
    upstreams,
    defaults,
    settings: { 'redpanda-hosts': '*', ...settings },
  });
  const object = () => bed.cluster.get(subject);
  return {
    bed,
    redpanda,
    ...record(redpanda),
    object,
    report: () => reportOf(object()),
    condition: (type = 'Ready') => conditionOf(object(), type),
    events: (reason = '') => bed.cluster.events(subject).filter((event) => event.reason.startsWith(reason)),
    plan: () => plan(bed),
    audit: () => audit(bed),
    everythingSaid: () =>
      JSON.stringify([object().status, object().metadata, bed.cluster.events(subject), bed.logs]),
    kubernetesWrites: () => bed.api.requests.filter((request) => !request.startsWith('GET')),
  };
}

const HOSTS = ['redpanda-0', 'redpanda-1', 'redpanda-2'];
export const ADMIN_URLS = HOSTS.map((host) => `http://${host}:9644`);

export function configBed({ policy = 'correct', ...options } = {}) {
  const manifest = (properties, spec = {}, name = 'events') =>
    configManifest(
      'shop',
      name,
      { adminUrls: ADMIN_URLS, properties, ...spec },
      { 'hawser.dev/drift-policy': policy },
    );
  const io = bedAround(manifest({}), HOSTS, options);
  return { ...io, manifest, apply: (...args) => io.bed.apply(manifest(...args)) };
}
