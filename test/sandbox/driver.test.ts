import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parseJson } from '../../src/data/json.ts';
import { rabbitmq } from '../../src/providers/rabbitmq/index.ts';
import { SimulatedBroker } from '../../src/sandbox/rabbitmq/broker.ts';
import { defineKind } from '../../src/sdk/kind.ts';
import { SECRETS } from '../../src/sdk/kube/objects.ts';
import { freeForm } from '../../src/sdk/schema.ts';
import { ready } from '../../src/sdk/verdict.ts';
import { openBed } from '../support/bed.ts';
import { lacks, upstream } from '../support/needs.ts';

const recorded = (name) =>
  parseJson(readFileSync(upstream('metacontroller/requests', `${name}.json`), 'utf8'));

/** What the recorded controllers' hooks asked for: a Queue relates a Secret, and a User also owns one. */
const kind = (name, more, children) =>
  defineKind({
    resource: { apiVersion: 'rabbitmq.com/v1beta1', kind: name, plural: `${name.toLowerCase()}s` },
    spec: freeForm(),
    crd: {},
    access: [],
    driftPolicies: ['correct'],
    children: children && [{ resource: SECRETS, fixed: true }],
    related: () => [{ resource: SECRETS, namespace: 'default', names: ['broker', ...more] }],
    *decide() {
      return { verdict: ready(), children };
    },
    *finalize() {
      return { verdict: ready() };
    },
  });
const credentials = {
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'app-user-credentials' },
  type: 'Opaque',
  data: {},
};
const provider = {
  name: 'recorded',
  settings: [],
  kinds: () => [kind('Queue', []), kind('User', ['app-user-credentials'], [credentials])],
};

/** All that a hook can tell apart, without the values that differ between any two clusters. */
function outline(
  { controller, parent, object = parent, children, attachments = children, related, finalizing, ...rest },
  keys,
) {
  const names = (maps) =>
    maps && Object.entries(maps).map(([type, byName]) => [type, Object.keys(byName).sort()]);
  const { generation, deletionTimestamp, finalizers } = object.metadata;
  const owned = Object.values(attachments ?? {}).flatMap(Object.values);
  return {
    keys: keys.sort(),
    rest,
    type: controller.kind,
    finalizing,
    generation,
    isDeleted: Boolean(deletionTimestamp),
    finalizers: finalizers?.map((name) => name.replace(controller.metadata.name, 'NAME')),
    hasStatus: Boolean(object.status),
    children: names(attachments),
    marks: owned.map(({ metadata }) => [
      Object.keys(metadata.labels),
      Object.keys(metadata.annotations),
      Object.keys(metadata.ownerReferences[0]).sort(),
    ]),
    // The recorded hooks went on relating objects during a deletion, which the engine does not.
    related: deletionTimestamp ? 'any' : names(related),
  };
}

describe.skipIf(lacks('upstream'))('the requests recorded from Metacontroller', () => {
  it.each(['composite', 'decorator'])(
    'have the shape of those that the driver makes for a %s',
    async (type) => {
      const first = recorded(`${type}-sync-first`);
      const { apiVersion, kind: name, metadata, spec } = first.parent ?? first.object;
      const manifest = {
        apiVersion,
        kind: name,
        metadata: { name: metadata.name, namespace: metadata.namespace },
        spec,
      };
      const bed = openBed({ providers: [provider] });
      const [sent, post] = [[], bed.driver.post];
      bed.driver.post = (path, body) => (sent.push({ hook: path.split('/').at(-1), body }), post(path, body));
      await bed.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'broker' } }, manifest);
      await bed.delete(manifest);

      const bodies = (hook) => sent.filter((call) => call.hook === hook).map(({ body }) => body);
      const ours = {
        customize: bodies('customize')[0],
        'sync-first': bodies('sync')[0],
        'sync-settled': bodies('sync').at(-1),
        finalize: bodies('finalize')[0],
      };
      for (const [moment, body] of Object.entries(ours)) {
        const theirs = recorded(`${type}-${moment}`);
        expect(outline(body, Object.keys(body)), moment).toEqual(outline(theirs, Object.keys(theirs)));
      }
    },
  );

  it('are all understood, and their 64-bit argument reaches the broker exactly', async () => {
    const broker = new SimulatedBroker();
    const bed = openBed({ providers: [rabbitmq], upstreams: { 'http://127.0.0.1:15672': broker } });
    for (const file of readdirSync(upstream('metacontroller/requests'))) {
      const request = recorded(file.replace('.json', ''));
      const hook = /customize|finalize|sync/.exec(file)[0];
      await bed.driver.post(new URL(request.controller.spec.hooks[hook].webhook.url).pathname, request);
    }
    expect(broker.api('GET', 'queues/%2F/orders').body.arguments['x-max-length-bytes']).toBe(
      9007199254740993n,
    );
  });
});
