import { isObject, stringifyJson } from '../../../data/json.ts';
import { objectsIn, readHelmYaml } from '../../../sdk/helm/yaml.ts';
import type { KubeObject, Manifest } from '../../../sdk/kube/objects.ts';

const MIB = 1024 * 1024;
const POLICY = 'helm.sh/resource-policy';
export const KEEP = { [POLICY]: 'keep' };
const SEPARATOR = /^---[ \t]*(?:#.*)?\r?$/m;
/** What a document costs beside its values, so that a million empty ones are not free. */
const DOCUMENT_WEIGHT = 10;

/**
 * A tenant can write a record, and parsing takes many times its size in memory. These leave room for
 * the largest object that Kubernetes stores, and for all that fits into a record once compressed.
 */
const LIMITS = {
  object: { characters: 2 * MIB, values: 250_000 },
  release: { characters: 8 * MIB, values: 1_000_000 },
};

/** What Helm rendered. */
export interface Rendered {
  objects: Manifest[];
  /** Those that an uninstall leaves. */
  kept: Manifest[];
  /** For each document that gave no objects for want of being read: `app/templates/a.yaml is not valid YAML`. */
  unread: string[];
}

/** A change to the list of objects by which Helm decides what to delete. */
export interface Amendment {
  drop: readonly Manifest[];
  add: readonly Manifest[];
}

/** Its message is the limit that was passed. */
class TooLarge extends Error {}

/** Counts the YAML of one object or release. */
export class Allowance {
  characters = 0;
  #values = 0;
  readonly #scope: keyof typeof LIMITS;

  constructor(scope: keyof typeof LIMITS) {
    this.#scope = scope;
  }

  get isSpent(): boolean {
    const limit = LIMITS[this.#scope];
    return this.characters > limit.characters || this.#values > limit.values;
  }

  spend(characters: number, values: number): void {
    this.characters += characters;
    this.#values += values;
    if (!this.isSpent) return;
    const limit = LIMITS[this.#scope];
    throw new TooLarge(
      `${limit.characters / MIB} MiB or ${limit.values} values of YAML for one ${this.#scope}`,
    );
  }
}

export function parseManifest(text: string, release = new Allowance('release')): Rendered {
  const rendered: Rendered = { objects: [], kept: [], unread: [] };
  for (const part of release.isSpent ? [] : text.split(SEPARATOR)) {
    const document = parse(part, release);
    if (document instanceof Error) {
      const template = /^# Source: (.{1,200})/m.exec(part)?.[1] ?? 'a template';
      const fault =
        document instanceof TooLarge ? `is past the limit of ${document.message}` : 'cannot be read';
      rendered.unread.push(`${template} ${fault}`);
      if (release.isSpent) break;
      continue;
    }
    for (const object of objectsIn(document)) {
      rendered.objects.push(object);
      if (hasResourcePolicy(document)) rendered.kept.push(object);
    }
  }
  return rendered;
}

/** Helm's uninstall leaves whatever has the annotation, although it means to do so only for `keep`. */
export function hasResourcePolicy(object: unknown): boolean {
  const annotations = isObject(object) && isObject(object.metadata) ? object.metadata.annotations : undefined;
  return isObject(annotations) && annotations[POLICY] !== undefined;
}

/** An upgrade or a rollback asks the live object, and leaves it only for this value. */
export function isKept(live: KubeObject | undefined): boolean {
  return live?.metadata.annotations?.[POLICY] === KEEP[POLICY];
}

/** A document that loses no object stays as it was written. */
export function amendManifest(text: string, { drop, add }: Amendment): string {
  const dropped = new Set(drop.map(stringifyJson));
  const asDocument = (object: unknown): string => `\n${stringifyJson(object)}\n`;
  const allowance = new Allowance('release');
  const parts = text.split(SEPARATOR).map((part) => {
    const document = allowance.isSpent ? undefined : parse(part, allowance);
    const objects = objectsIn(document);
    const items = objects.filter((object) => !dropped.has(stringifyJson(object)));
    if (items.length === objects.length) return part;
    return items.length > 0 ? asDocument({ ...(document as object), items }) : '';
  });
  return [...parts, ...add.map(asDocument)]
    .filter((part) => part.trim() !== '')
    .map((part) => `---${part.replace(/^\n?/, '\n')}${part.endsWith('\n') ? '' : '\n'}`)
    .join('');
}

/** The error is returned, and never shown: the parser's words quote the text. */
function parse(part: string, release: Allowance): unknown {
  const object = new Allowance('object');
  try {
    release.spend(0, DOCUMENT_WEIGHT);
    return readHelmYaml(part, (characters, values) => {
      release.spend(characters, values);
      object.spend(characters, values);
    });
  } catch (error) {
    return error;
  }
}
