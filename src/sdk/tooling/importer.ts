import { digest } from '../../data/digest.ts';
import type { Json } from '../../data/json.ts';
import type { Manifest } from '../kube/objects.ts';
import type { Setting, Settings } from '../provider.ts';
import { readFile, type Login, type Reads } from '../requests.ts';
import { together } from '../settings.ts';

/** Writes manifests for what already exists, for `hawser import`. */
export interface Importer {
  /** Beside the provider's own. Importers that share a name (`url`) share the flag. */
  settings: Setting[];
  /** Throws `SettingError` when the settings do not say where to look. */
  run(source: ImportSource): Reads<Imported>;
}

export interface ImportSource {
  settings: Settings;
  /** Those of the files given with `-f`. */
  documents: { value: Json; origin: string }[];
  includeSecrets: boolean;
}

export interface Imported {
  /** In a stable order. The command adds the namespace, and `retain` where the kind deletes anything. */
  manifests: Manifest[];
  /** What was left out or needs a hand, for standard error. */
  notes: string[];
}

/** @param who the rights that the user needs: `an administrator`. */
export function loginSettings(who: string): Setting[] {
  return [
    { name: 'username', type: 'text', description: who },
    { name: 'password-file', type: 'text', description: "a file with that user's password" },
  ];
}

/** Undefined when neither of `loginSettings` is given. */
export function* readLogin(settings: Settings): Reads<Login | undefined> {
  const given = together(settings, 'username', 'password-file');
  return given && { username: given[0], password: (yield* readFile(given[1])).replace(/\r?\n$/, '') };
}

/**
 * A valid object name for an outside thing, distinct for distinct `parts` and the same whatever else
 * is imported. One part that is already a plain name stays as it is.
 */
export function objectName(...parts: string[]): string {
  const [only = ''] = parts;
  const isPlain = /^[a-z0-9]([a-z0-9-]{0,51}[a-z0-9])?$/.test(only) && !/(^|-)[0-9a-f]{10}$/.test(only);
  if (parts.length === 1 && isPlain) return only;
  const words =
    parts
      .join('-')
      .toLowerCase()
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .match(/[a-z0-9]+/g) ?? [];
  return [words.join('-').slice(0, 42).replace(/-$/, ''), digest(parts).slice(0, 10)]
    .filter(Boolean)
    .join('-');
}
