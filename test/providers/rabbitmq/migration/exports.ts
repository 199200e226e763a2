import { hashPassword } from '../../../../src/sandbox/rabbitmq/state.ts';

export const hashOf = (digest) => hashPassword('pw', `rabbit_password_hashing_${digest}`);
export const EVERYTHING = { configure: '.*', write: '.*', read: '.*' };

/** Definitions as people write them for a broker to load at boot, with all that it does without left out. */
export const HAND_WRITTEN = {
  vhosts: [
    { name: 'boot', tags: 'old', metadata: { tags: ['new'], default_queue_type: 'quorum' } },
    { name: 'flat', tags: 'a,b', tracing: true, default_queue_type: 'quorum', limits: { 'max-queues': 3 } },
  ],
  users: [
    { name: 'hashed', tags: 'management', password_hash: hashOf('sha256') },
    { name: 'plain', tags: ['management'], password: 'pw' },
    { name: 'flagged', administrator: true, password: 'pw', permissions: { '/': EVERYTHING } },
    { name: 'certified', tags: '' },
  ],
  permissions: [{ user: 'plain', vhost: 'boot', ...EVERYTHING }],
  exchanges: [{ name: 'events', vhost: 'boot', type: 'topic' }],
  queues: [
    { name: 'orders', vhost: 'boot' },
    { name: 'typed', vhost: 'flat', type: 'quorum' },
  ],
  bindings: [
    { vhost: 'boot', source: 'events', destination: 'orders', destination_type: 'queue', routing_key: '#' },
  ],
  policies: [{ name: 'cap', vhost: 'boot', pattern: '^o', definition: { 'max-length': 5 } }],
};
