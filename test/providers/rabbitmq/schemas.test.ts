import { describe, expect, it } from 'vitest';
import { crds } from '../../../src/manifests/crds.ts';
import { rabbitmq } from '../../../src/providers/rabbitmq/index.ts';
import { kindsOf } from '../../../src/sdk/provider.ts';
import { readSettings } from '../../../src/sdk/settings.ts';
import { readManifests } from '../../support/kube-api.ts';
import { lacks, upstream } from '../../support/needs.ts';
import { examples } from './setup.ts';

const KINDS = kindsOf([rabbitmq], readSettings(rabbitmq.settings)).filter(({ finalize }) => finalize);
const CHECKED_APART = ['description', 'properties', 'items', 'required', 'enum', 'x-kubernetes-validations'];

/** Every way in which `ours` refuses, prunes or changes what `theirs` stored. */
function narrowings(theirs, ours, path) {
  if (!ours) return [`${path} is gone`];
  const keywords = Object.keys({ ...theirs, ...ours }).filter((key) => !CHECKED_APART.includes(key));
  const changed = keywords.filter((key) => JSON.stringify(theirs[key]) !== JSON.stringify(ours[key]));
  const isEnumNarrower = ours.enum && !theirs.enum?.every((value) => ours.enum.includes(value));
  return [
    ...changed.map((key) => `${path} has another ${key}`),
    ...(isEnumNarrower ? [`${path} allows fewer values`] : []),
    ...(ours.required ?? [])
      .filter((key) => !theirs.required?.includes(key))
      .map((key) => `${path}.${key} is required`),
    ...Object.entries(theirs.properties ?? {}).flatMap(([key, one]) =>
      narrowings(one, ours.properties?.[key], `${path}.${key}`),
    ),
    ...(theirs.items ? narrowings(theirs.items, ours.items, `${path}[]`) : []),
  ];
}

describe.skipIf(lacks('upstream'))("the CRDs only widen the topology operator's", () => {
  const shared = crds(KINDS).filter(({ spec }) => spec.group === 'rabbitmq.com');

  it.each(shared.map((crd) => [crd.spec.names.plural, crd.spec]))('%s', (plural, ours) => {
    const [{ spec: theirs }] = readManifests(upstream('rabbitmq/crds', `rabbitmq.com_${plural}.yaml`));
    const { categories = [], ...names } = theirs.names;
    expect(ours).toMatchObject({ group: theirs.group, scope: theirs.scope, names });
    expect(ours.names.categories).toEqual(expect.arrayContaining(categories));
    expect(ours.versions.map(({ name }) => name)).toEqual(theirs.versions.map(({ name }) => name));
    const [old, widened] = [theirs, ours].map(({ versions }) => versions[0].schema.openAPIV3Schema);
    // The default marks a status that has not been written yet.
    expect(narrowings(old, widened, '')).toEqual(['.status has another default']);
  });
});

it('notices a schema that is narrower', () => {
  const text = { type: 'string' };
  const theirs = { properties: { a: text, b: text, c: text } };
  const ours = { required: ['a'], properties: { a: { ...text, maxLength: 1 }, b: { ...text, enum: ['x'] } } };
  expect(narrowings(theirs, ours, '')).toEqual([
    '.a is required',
    '.a has another maxLength',
    '.b allows fewer values',
    '.c is gone',
  ]);
});

it('has an example of each kind', () => {
  const kinds = KINDS.map(({ resource }) => resource.kind);
  expect(examples().map(({ kind }) => kind)).toEqual(expect.arrayContaining(kinds));
});
