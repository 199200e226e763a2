import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { CONTRARY, LIKELY } from '../../../src/sandbox/instaclustr/behaviour.ts';
import { COLLECTIONS } from '../../../src/sandbox/instaclustr/collections.ts';
import { lacks } from '../../support/needs.ts';
import { DOCUMENT } from './openapi.ts';
import { kafkaBody, Vendor } from './vendor.ts';

describe.skipIf(lacks('upstream'))("the vendor's document", () => {
  it.each(Object.entries(COLLECTIONS))('has %s as the simulator does', (name, collection) => {
    const { paths, components } = JSON.parse(readFileSync(DOCUMENT, 'utf8'));
    const at = (path) =>
      Object.entries(paths).find(
        ([key]) => key.replaceAll(/\{\w+\}/g, '*').replace(/\/$/, '') === `/cluster-management/v2/${path}`,
      )[1];
    const resolve = (schema) => (schema.$ref ? components.schemas[schema.$ref.split('/').at(-1)] : schema);
    const bodyOf = ({ content }) => resolve(content['application/json'].schema);
    const shapeOf = (schema) => {
      const { type, properties, required = [], items } = resolve(schema);
      if (items) return [shapeOf(items)];
      if (!properties) return type ?? 'string';
      const writable = Object.entries(properties).filter(([, one]) => !one.readOnly);
      return Object.fromEntries(
        writable.map(([key, one]) => [required.includes(key) ? key : `${key}?`, shapeOf(one)]),
      );
    };

    const created = bodyOf(at(`resources/${collection.path}`).post.requestBody);
    expect([created, shapeOf(collection.body)]).toEqual([components.schemas[name], shapeOf(created)]);

    const { put } = at(`resources/${collection.path}/*`);
    expect(collection.updatable?.({ io: { behaviour: LIKELY } })).toEqual(
      put && Object.keys(bodyOf(put.requestBody).properties),
    );

    const group = resolve(bodyOf(at(`data-sources/${collection.list}`).get.responses[200]).items);
    const entry = collection.listedAs ? resolve(group.properties[collection.listedAs].items) : group;
    const unlisted = Object.keys(created.properties).filter((key) => !(key in entry.properties));
    expect(new Set(collection.notListed)).toEqual(new Set(unlisted));
  });
});

it.each([
  ['likely', LIKELY, { second: 202, listed: 2, edit: 404, keyInUse: 400 }],
  ['contrary', CONTRARY, { second: 422, listed: 0, edit: 202, keyInUse: 204 }],
])('a collection behaves the %s way', (_, behaviour, expected) => {
  const vendor = new Vendor({ behaviour });
  const key = vendor.console('POST', '/resources/providers/aws/encryption-keys/v2', {
    alias: 'a',
    arn: 'b',
  }).body;
  const { id: clusterId } = vendor.existing(kafkaBody({}, { awsSettings: [{ ebsEncryptionKey: key.id }] }));
  const window = { dayOfWeek: 'MONDAY', startHour: 1, durationInHours: 2 };
  const [first, second] = [1, 2].map(() =>
    vendor.console('POST', '/resources/exclusion-windows/v2', { clusterId, ...window }),
  );
  expect({
    second: second.status,
    listed:
      vendor.console('GET', `/data-sources/cluster/${clusterId}/exclusion-windows/v2`).body[0]
        ?.exclusionWindows.length ?? 0,
    edit: vendor.console('PUT', `/resources/exclusion-windows/v2/${first.body.id}`, window).status,
    keyInUse: vendor.console('DELETE', `/resources/providers/aws/encryption-keys/v2/${key.id}`).status,
  }).toEqual(expected);
});
