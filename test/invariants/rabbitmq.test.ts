import { stringifyJson } from '../../src/data/json.ts';
import { rabbitmq } from '../../src/providers/rabbitmq/index.ts';
import { SimulatedBroker } from '../../src/sandbox/rabbitmq/broker.ts';
import { proveInvariants } from './suite.ts';

const PASSWORD = 'broker/pass word';
const LINK_PASSWORD = 'link-password';

const PLANTED = {
  rabbitmq: { uri: 'http://broker', password: PASSWORD },
  primary: { password: LINK_PASSWORD },
  'head-office': { uri: `amqp://link:${LINK_PASSWORD}@far/%2F` },
};

/** Where each kind writes, and so what a hand would delete. Any other has the last path that is none of theirs. */
const PATHS = {
  Vhost: /^vhosts\//,
  Queue: /^queues\//,
  SuperStream: /^queues\//,
  Exchange: /^exchanges\//,
  Binding: /^bindings\//,
  Policy: /^policies\//,
  OperatorPolicy: /^operator-policies\//,
  User: /^users\//,
  Permission: /^permissions\//,
  TopicPermission: /^topic-permissions\//,
  Federation: /^parameters\/federation-upstream\//,
  FederationUpstreamSet: /^parameters\/federation-upstream-set/,
  Shovel: /^parameters\/shovel/,
  SchemaReplication: /^global-parameters\/schema_/,
  GlobalParameter: /^global-parameters\/mqtt_port/,
};

const VARYING = ['password_hash', 'messages', 'messages_ready', 'messages_unacknowledged', 'consumers'];

proveInvariants({
  // A shovel declares a queue in its own way if no Queue object for it exists yet.
  arrivesLast: 'Shovel',
  provider: rabbitmq,
  alsoNeeds: ['connection'],
  secrets: [PASSWORD, LINK_PASSWORD],
  onlyRead: ['RabbitmqAudit'],
  plots: {
    RabbitmqAudit: {
      needs: ['connection', 'vhost', 'queue', 'federation'],
      edit: { ignore: [{ kind: 'User' }] },
      othersAreMinor: true,
    },
  },
  guises: { "by the owner's Secret": () => ({ rabbitmqClusterReference: { namespace: 'default' } }) },
  adapt: (manifest) =>
    manifest.kind === 'Secret'
      ? { ...manifest, stringData: { ...manifest.stringData, ...PLANTED[manifest.metadata.name] } }
      : manifest,

  start(makeBed, clock) {
    const broker = new SimulatedBroker({ now: clock.now });
    broker.api('PUT', 'users/link', { tags: '', password: LINK_PASSWORD });
    broker.api('PUT', 'permissions/%2F/link', { configure: '.*', write: '.*', read: '.*' });
    broker.api('PUT', 'users/guest', { tags: 'administrator', password: PASSWORD });
    const byHand = (method, path, sent = '') => {
      const headers = { authorization: `Basic ${btoa(`guest:${PASSWORD}`)}` };
      const { status, body } = broker.handle({ method, path: `/api/${path}`, headers, body: sent });
      return status === 200
        ? JSON.parse(body, (key, value) => (VARYING.includes(key) ? undefined : value))
        : [];
    };
    const written = () => {
      const paths = broker.writes
        .filter(({ method }) => method !== 'DELETE')
        .map(({ path }) => path.slice('/api/'.length));
      return [...new Set(paths.map((path) => path.replace(/\/max-\w+$/, '')))];
    };
    const present = () =>
      written()
        .map((path) => [path, [byHand('GET', path)].flat()])
        .filter(([, found]) => found.length > 0);

    // A queue that is deleted and declared again has lost its messages, so each deletion makes a new identity.
    const deletions = (path) =>
      broker.writes.filter(
        (write) =>
          write.method === 'DELETE' &&
          [`/api/${path}`, `/api/vhosts/${path.split('/')[1]}`].includes(write.path.split('?')[0]),
      ).length;

    return {
      bed: makeBed({ upstreams: { 'http://broker': broker } }),
      outside: () =>
        present()
          .map((entry) => stringifyJson(entry).replace(/(?<=["/])[\w-]{32}(?=")/g, 'GENERATED'))
          .sort(),
      data: () =>
        present()
          .filter(([path]) => PATHS.Queue.test(path))
          .map(([path]) => `${String(path)} #${deletions(path)}`),
      onceOnly: () => ({ 'generating a user': written().filter((path) => PATHS.User.test(path)).length }),
      reports: (object) => object?.status?.undeclared,
      tamper({ kind }) {
        if (kind === 'RabbitmqAudit') {
          byHand(
            'DELETE',
            written().find((path) => PATHS.Queue.test(path)),
          );
          byHand('PUT', 'queues/%2F/tap', '{"durable":true}');
          return;
        }
        const isItsPath = (path) =>
          PATHS[kind]?.test(path) ?? !Object.values(PATHS).some((one) => one.test(path));
        const [path, [found]] = present().findLast(([candidate]) => isItsPath(candidate));
        byHand('DELETE', kind === 'Binding' ? `${path}/${encodeURIComponent(found.properties_key)}` : path);
      },
    };
  },
});
