import { isA } from '../../../../src/sdk/kube/objects.ts';
import { conditionOf, named, secret } from '../manifests.ts';
import { ADDRESS, setUp } from '../setup.ts';
import { anAudit, shown } from './manifests.ts';

export const ROUND = 10_000;

export const login = (namespace, username, password, uri = ADDRESS) =>
  secret('rabbitmq', { uri, username, password }, { namespace });

/** A vhost `shop` with these objects, checked every ten minutes, and an audit that has come to rest. */
export async function audited(objects = [], audit = anAudit()) {
  const site = setUp({ defaults: { interval: 600_000 }, settings: { interval: '10m' } });
  const { bed } = site;
  await site.converge(named('Vhost', 'shop'), ...objects);
  await bed.apply(audit);
  await bed.advance(4 * ROUND);

  // Only what the audit's own calls ask for.
  const requests = [];
  const send = bed.driver.send.bind(bed.driver);
  let isAudit = false;
  bed.driver.send = (call) => ((isAudit = isA(call.object, audit)), send(call));
  bed.intercept = ({ origin, method, path }, deliver) => {
    if (isAudit)
      requests.push(`${origin === ADDRESS ? 'broker' : 'kubernetes'} ${method} ${path.split('?')[0]}`);
    return deliver();
  };
  return {
    ...site,
    audit,
    requests,
    status: () => site.statusOf(audit),
    undeclared: () => shown(site.statusOf(audit)),
    findings: () => (site.statusOf(audit).findings ?? []).map(({ code, message }) => `${code}: ${message}`),
    condition: (type) => conditionOf(bed.cluster.get(audit), type),
    /** The names of the objects that were woken since this was last called. */
    wakes: () =>
      requests.splice(0).flatMap((one) => /^kubernetes PATCH .*\/(\w+\/[^/]+)$/.exec(one)?.[1] ?? []),
    restart: () => void (bed.driver.post = bed.replica()),
  };
}
