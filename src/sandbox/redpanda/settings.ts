import { sameJson, type Json } from '../../data/json.ts';
import type { Property } from './properties.ts';
import { readValue, type Given } from './values.ts';

export interface Change {
  upsert: Record<string, Given>;
  remove: string[];
}

/** The configuration at one version. Never changed: `after` makes the next. */
export class Settings {
  readonly #properties: ReadonlyMap<string, Property>;
  #values = new Map<string, Json>();
  version = 0;
  invalid = new Set<string>();
  unknown = new Set<string>();
  /** The last version that asked for a restart. */
  restartAsked = 0;

  constructor(properties: ReadonlyMap<string, Property>) {
    this.#properties = properties;
  }

  /** As stored: secrets are not masked. */
  get(name: string): Json {
    const property = this.#properties.get(name);
    if (!property) return null;
    const value = this.#values.get(property.name);
    return value === undefined ? property.default : value;
  }

  superusers(): string[] {
    return (this.get('superusers') ?? []) as string[];
  }

  takesBasic(): boolean {
    return ((this.get('http_authentication') ?? ['BASIC']) as string[]).includes('BASIC');
  }

  sameValues(other: Settings): boolean {
    const names = [...this.#values.keys(), ...other.#values.keys()];
    return names.every((name) => sameJson(this.get(name), other.get(name)));
  }

  /** Validates nothing: what is wrong is marked, as after a forced write. */
  after({ upsert, remove }: Change): Settings {
    const next = new Settings(this.#properties);
    next.#values = new Map(this.#values);
    next.version = this.version + 1;
    next.invalid = new Set(this.invalid);
    next.unknown = new Set(this.unknown);
    next.restartAsked = this.restartAsked;
    for (const [name, given] of Object.entries(upsert)) next.#set(name, given);
    for (const name of remove) next.#reset(name);
    return next;
  }

  #set(name: string, given: Given): void {
    const property = this.#properties.get(name);
    if (!property) {
      this.unknown.add(name);
      return;
    }
    const { value, problem } = readValue(property, given);
    if (problem) this.invalid.add(property.name);
    else this.invalid.delete(property.name);
    if (value === undefined || property.deprecated) return;
    if (property.needsRestart && !sameJson(value, this.get(name))) this.restartAsked = this.version;
    this.#values.set(property.name, value);
  }

  #reset(name: string): void {
    this.unknown.delete(name);
    const property = this.#properties.get(name);
    if (!property) return;
    this.invalid.delete(property.name);
    this.#values.delete(property.name);
    if (property.needsRestart) this.restartAsked = this.version;
  }
}
