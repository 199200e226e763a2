import { readdir, readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { isObject } from '../../data/json.ts';
import { isTemplateError, type HelmDeploy } from '../../sdk/helm/requests.ts';

const GONE = '[value]';
/** The patterns below take quadratic time. */
const LONGEST_WORD = 256;

const LOCATION = /^\W*([\w.-]+\/)+templates\/[\w./-]+(:\d+)*\W*$/;
/** The resource and its group, which the user needs in order to grant the right. */
const REFUSED_LOOKUP = /calling lookup: .* cannot (?:get|list) resource "(\w+)" in API group "([\w.-]*)"/;
const SOURCE_FILE = /\/templates\/|\/(values|Chart)\.yaml$/;

/** Punctuation, and the escapes and verbs of a format string. */
const BETWEEN_WORDS = /[\s"'`(){}<>[\],;:.|=]+|\\[nt"]|%[a-z]-?/;
const WITHIN_PUNCTUATION = /^(["'`(<[{]*)[^]*?(["'`)>\]},;:.]*)$/;

/** The words in which Go, Helm and its functions say what went wrong. */
const GO_WORDS =
  `a an api args argument arguments as associated at be bool boolean but by called calling can cannot
  cluster command comparison convert defined dereference divide during error evaluate evaluating executing execution
  expected field float64 for forbidden found function get give got gotpl group has have in incompatible index int
  int64 integer interface invalid is iterate key kind list lookup map memory method missing must name namespace
  nested nil no non-function not number of on or out over parse pointer range reference rendering resource runtime
  scope semantic slice string t template than the to tpl type types unable unexpected untyped use user value
  version want with wrong zero`.split(/\s+/);

interface Run extends Pick<HelmDeploy, 'values'> {
  release: string;
  namespace: string;
  as: string | undefined;
}

/**
 * A template can put anything into its error: a Secret that it has looked up, or what it has made of a password.
 * Neither can be recognised, so only the words stay that the chart's authors or Go's have written.
 * @param folder holds the chart and its subcharts, unpacked.
 */
export async function withoutComputed(message: string, folder: string, run: Run): Promise<string> {
  if (!isTemplateError(message)) return message;
  const { release, namespace, as = '', values } = run;
  // Most objects are named after their release.
  const wordsOf = (text: string): string[] =>
    wordsIn(text).map((word) => (word.startsWith(`${release}-`) ? word.slice(release.length + 1) : word));
  const unknown = new Set(wordsOf(message));
  const learn = (text: string): void => {
    for (const word of wordsIn(text)) unknown.delete(word);
  };
  const refused = REFUSED_LOOKUP.exec(message)?.slice(1) ?? [];
  learn([...GO_WORDS, release, namespace, as, ...refused, ...keysIn(values)].join(' '));
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    const file = join(entry.parentPath, entry.name);
    if (entry.isFile() && SOURCE_FILE.test(relative(folder, file))) learn(await readFile(file, 'utf8'));
  }
  return message.replace(/\S+/g, (text) => {
    if (text.length > LONGEST_WORD) return GONE;
    const isKnown = LOCATION.test(text) || !wordsOf(text).some((word) => unknown.has(word));
    return isKnown ? text : text.replace(WITHIN_PUNCTUATION, `$1${GONE}$2`);
  });
}

function wordsIn(text: string): string[] {
  return text.toLowerCase().split(BETWEEN_WORDS).filter(Boolean);
}

function keysIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(keysIn);
  return isObject(value) ? Object.entries(value).flatMap(([key, inner]) => [key, ...keysIn(inner)]) : [];
}
