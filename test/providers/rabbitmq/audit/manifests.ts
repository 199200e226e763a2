import { manifest, named } from '../manifests.ts';

export const ALL = { configure: '.*', write: '.*', read: '.*' };
export const CAP = { pattern: '^orders$', definition: { 'max-length': 10 } };

export const anAudit = (spec = {}, metadata = {}) => ({
  ...manifest('RabbitmqAudit', 'audit', spec, metadata),
  apiVersion: 'hawser.dev/v1alpha1',
});
export const inShop = (kind, name, spec = {}, metadata = {}) =>
  named(kind, name, { vhost: 'shop', ...spec }, metadata);
export const shown = ({ undeclared = [] } = {}) =>
  undeclared.map(({ kind, vhost, name }) => [kind, vhost, name].filter(Boolean).join(' '));
