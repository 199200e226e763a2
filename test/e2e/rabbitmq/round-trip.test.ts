import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { stringifyJson } from '../../../src/data/json.ts';
import { edited, named, secret } from '../../providers/rabbitmq/manifests.ts';
import { comparable, WHOLE_BROKER } from '../../providers/rabbitmq/migration/whole-broker.ts';
import { BROKER_NEEDS, startBroker } from '../../support/broker.ts';
import { eventually } from '../../support/eventually.ts';
import { parseManifests } from '../../support/kube-api.ts';
import { lacks } from '../../support/needs.ts';
import { STACK_NEEDS, startStack } from '../../support/stack.ts';
import { inNamespace, using, watching } from './support.ts';

describe.skipIf(lacks(...STACK_NEEDS, ...BROKER_NEEDS))('all of a broker', () => {
  let stack, source, blank;
  beforeAll(async () => {
    [stack, source, blank] = await Promise.all([
      startStack({ providers: 'rabbitmq', interval: '10s' }),
      startBroker({ links: true }),
      startBroker({ links: true }),
    ]);
    await stack.cluster.apply(
      inNamespace('default')(secret('rabbitmq', { uri: blank.url, username: 'guest', password: 'guest' })),
    );
  });
  afterAll(() => Promise.all([stack?.stop(), source?.stop(), blank?.stop()]));

  it('is exported, imported and applied to a blank broker, whose export is then the same', async () => {
    for (const call of WHOLE_BROKER) expect((await source.api(...call)).status, call[1]).toBeLessThan(300);
    const exported = await using(source).read('definitions');
    const flags = ['--connection-secret=rabbitmq', '--include-secrets', '--namespace=default', '-f', '-'];
    const imported = await stack.cli(['import', 'rabbitmq', ...flags], { input: stringifyJson(exported) });
    expect(imported.code, imported.stderr).toBe(0);
    expect(imported.stderr).not.toContain('Left out');

    const manifests = parseManifests(imported.stdout);
    await stack.cluster.apply(manifests);
    await watching(stack.cluster).expectReady(manifests.filter(({ kind }) => kind !== 'Secret'));
    expect(comparable(await using(blank).read('definitions'))).toEqual(comparable(exported));
    const planned = await stack.cli(['plan', '--providers=rabbitmq']);
    expect(planned.code, planned.stdout).toBe(0);
  });

  it("a vhost's protection outlasts an edit of its description, and is lifted by the spec", async () => {
    const { expectOnBroker } = using(blank);
    const vhost = inNamespace('default')(
      named('Vhost', 'kept', { description: 'Ours', deletionProtection: true }),
    );
    await stack.cluster.apply(vhost);
    await expectOnBroker('vhosts/kept', { description: 'Ours', protected_from_deletion: true });
    await stack.cluster.patch(vhost, { spec: { description: '', deletionProtection: null } });
    await expectOnBroker('vhosts/kept', { description: '', protected_from_deletion: true });
    await stack.cluster.apply(edited(vhost, { deletionProtection: false }));
    await expectOnBroker('vhosts/kept', { description: 'Ours', protected_from_deletion: false });
  });

  it('the broker deletes the queue of a link in another vhost when any upstream set is written', async () => {
    const { read } = using(source);
    for (const vhost of ['up', 'down', 'unrelated']) await source.api('PUT', `vhosts/${vhost}`, {});
    await source.api('PUT', 'parameters/federation-upstream/down/f', { value: { uri: 'amqp:///up' } });
    await source.api('PUT', 'policies/down/f', {
      pattern: 'topic',
      definition: { 'federation-upstream': 'f' },
    });
    const queue = await eventually(async () => {
      expect(await read('federation-links/down')).toMatchObject([{ status: 'running' }]);
      return encodeURIComponent((await read('queues/up'))[0].name);
    });
    // A binding of our own tells this queue from the next of its name.
    const marker = `bindings/up/e/amq.direct/q/${queue}`;
    expect(await source.api('POST', marker, {})).toMatchObject({ status: 201 });
    await source.api('PUT', 'parameters/federation-upstream-set/unrelated/s', { value: [{ upstream: 'x' }] });
    await eventually(async () => expect(await read(marker)).toEqual([]));
  });
});
