import { posix } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseDuration } from '../src/data/duration.ts';
import { stringifyJson } from '../src/data/json.ts';
import { destination, parseConnectTo, refusedUrl } from '../src/io/http/address.ts';
import { parseSelector } from '../src/manifests/labels.ts';
import { decodeRecord } from '../src/providers/armada/release/record.ts';
import { baseUrl } from '../src/providers/rabbitmq/broker/locate.ts';
import { baselineIn } from '../src/providers/redpanda/baseline.ts';
import { sameValue, typed } from '../src/providers/redpanda/values.ts';
import { leavesFolder, refusedSource, sshLocation } from '../src/sdk/helm/chart-source.ts';
import { isSelected } from '../src/sdk/kube/selectors.ts';
import { MEMORY_ANNOTATION, readMemory, writeMemory } from '../src/sdk/memory.ts';
import { Problem } from '../src/sdk/verdict.ts';
import { damage, fuzzing, JUNK, textOf } from './support/fuzz.ts';

// The parsers of JSON and of manifest files are fuzzed beside their other tests. Nothing here makes a request.

const expectAlways = (...parts) => fc.assert(fc.property(...parts), fuzzing(500));

/** The result, or undefined for a refusal in a user's words. Any other error fails the test. */
function unlessRefused(parse) {
  try {
    return parse();
  } catch (error) {
    if (error instanceof Problem) return undefined;
    throw error;
  }
}

it("a duration is read if and only if it has Go's form, and its terms add up", () => {
  expectAlways(textOf('1', '30', '.', '.5', 's', 'm', 'h', 'ms', '-', ' ', 'e'), (text) => {
    const isGos = /^(0|((\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h))+)$/.test(text);
    fc.pre(!/\d{7}/.test(text));
    expect(parseDuration(text) !== undefined).toBe(isGos);
  });
  expectAlways(fc.nat(999), fc.nat(99), fc.nat(999), (hours, minutes, milliseconds) => {
    expect(parseDuration(`${hours}h${minutes}m${milliseconds}ms`)).toBe(
      hours * 36e5 + minutes * 6e4 + milliseconds,
    );
  });
});

it('a record is refused, or can be written and read again', () => {
  const sound = {
    version: 1,
    uid: 'u',
    id: 'c1',
    facts: { a: [1] },
    claims: {
      create: { state: 'refused', nonce: 'n', at: 1, notBefore: 2, refusal: { reason: 'A', message: 'b' } },
    },
    ledger: { applied: { 'spec.a': ['x'] }, pending: { 'spec.a': ['y'] } },
  };
  const read = (text) => readMemory({ metadata: { uid: 'u', annotations: { [MEMORY_ANNOTATION]: text } } });
  expectAlways(fc.nat(), JUNK, (place, junk) => {
    const memory = unlessRefused(() => read(stringifyJson(damage(sound, place, junk))));
    fc.pre(memory !== undefined);
    expect(read(writeMemory(memory, { metadata: { uid: 'u' } }))).toEqual({ ...memory, inherited: false });
  });
});

it('a selector that is accepted holds only what a label can', () => {
  expectAlways(
    textOf('a', 'b/c', '=', '==', '!=', '!', ',', ' in ', ' notin ', '(', ')', ' ', 'constructor'),
    (text) => {
      const { matchLabels = {}, matchExpressions = [] } = parseSelector(text) ?? {};
      const words = [
        ...Object.entries(matchLabels),
        ...matchExpressions.map(({ key, values = [] }) => [key, ...values]),
      ];
      expect(words.flat().join('')).toMatch(/^[\w./\s-]*$/);
    },
  );
});

it('an escaped field selector selects its own value, and no other', () => {
  const names = textOf('a', ',', '=', '\\', '!', '\n');
  expectAlways(names, names, (name, other) => {
    const fieldSelector = `spec.name=${name.replace(/[\\,=]/g, '\\$&')}`;
    expect(isSelected({ metadata: {}, spec: { name } }, { fieldSelector })).toBe(true);
    expect(isSelected({ metadata: {}, spec: { name: other } }, { fieldSelector })).toBe(name === other);
  });
});

const addresses = textOf(
  'http://',
  'https://',
  'ssh://',
  'ext::',
  'host',
  'u:p@',
  'git@',
  ':',
  '22',
  '/',
  '..',
  '-o',
  '[::1]',
  '?',
  '#',
  ' ',
);

it('an address that passes is plain http or https, and a refusal does not quote it', () => {
  expectAlways(addresses, (text) => {
    expect(refusedUrl(text) ? 'http:' : new URL(text).protocol).toMatch(/^https?:$/);
    expect(refusedUrl(text) ?? '').not.toContain('u:p');
    expect(unlessRefused(() => baseUrl(text, 'It')) ?? 'http://a').toMatch(
      /^https?:\/\/[^@/?#]+(\/[^?#]*)?$/,
    );
  });
});

it('a --connect-to rule leads to a port that is a number', () => {
  expectAlways(textOf('a.svc', '*.svc', ':', '::', '80', '[::1]', '[', '.'), (text) => {
    expect(destination([parseConnectTo(text)].filter(Boolean), 'a.svc', '80').port).toMatch(/^\d+$/);
  });
});

it('a git source that passes holds no option, no other transport and no way out of its folder', () => {
  const paths = textOf('a', '/', '..', '.', '-');
  expectAlways(addresses, paths, paths, (location, reference, subpath) => {
    expect(leavesFolder(subpath)).toBe(/^(\/|\.\.(\/|$))/.test(posix.normalize(subpath)));
    if (refusedSource({ type: 'git', location, reference, subpath })) return;
    const { user = 'git', host = 'host', path = '/' } = sshLocation(location) ?? {};
    expect(/^https?:\/\//.test(location) || sshLocation(location) !== undefined).toBe(true);
    for (const word of [reference, user, host, path]) expect(word).toMatch(/^[^-\s]\S*$/);
  });
});

const yaml = textOf(
  'kind: A\n',
  'apiVersion: v1\n',
  'metadata: {name: a}\n',
  '---\n',
  '- ',
  '[',
  ']',
  '&a ',
  '*a',
  ': ',
  '"',
  '1e3',
  'null',
);

it('a Helm record is refused, or gives only named objects', () => {
  expectAlways(yaml, fc.nat(), JUNK, (manifest, place, junk) => {
    const sound = {
      info: { last_deployed: '2026-01-01T00:00:00Z' },
      manifest,
      hooks: [{ events: ['test'], manifest }],
    };
    const release = btoa(gzipSync(stringifyJson(damage(sound, place, junk))).toString('base64'));
    const record = unlessRefused(() => decodeRecord({ metadata: { name: 'r' }, data: { release } }));
    for (const { kind, metadata } of record?.objects ?? [])
      expect([typeof kind, typeof metadata.name]).toEqual(['string', 'string']);
  });
});

it("a Redpanda operator's baseline is refused, or names its properties", () => {
  expectAlways(fc.nat(), JUNK, (place, junk) => {
    const [template, fixups] = [damage([{ a: '1', b: '[x]' }, [{ field: 'a' }]], place, junk)].flat();
    const data = {
      '.bootstrap.json.in': stringifyJson(template),
      'bootstrap.yaml.fixups': stringifyJson(fixups),
    };
    const { values = new Map(), incomplete = [] } =
      unlessRefused(() => baselineIn({ metadata: { name: 'c' }, data })) ?? {};
    for (const name of [...values.keys(), ...incomplete]) expect(name).toBeTypeOf('string');
  });
});

it('a Redpanda value of any spelling can be sent, and equals what is sent', () => {
  const types = fc.constantFrom('integer', 'number', 'boolean', 'string', 'array');
  expectAlways(yaml, types, (text, type) => {
    const property = { type, nullable: false, secret: false, duration: false, aliases: [] };
    expect(sameValue('p', text, typed('p', text, property), property)).toBe(true);
  });
});
