import { isObject, textIn } from '../data/json.ts';
import { NOT_QUOTED } from './redaction.ts';
import type { HttpReply } from './requests.ts';
import type { Problem } from './verdict.ts';

/** Makes a template tag that fills in a path, so that a tenant's text stays one segment. */
export function pathTag(
  refusal: (fault: string) => Problem,
  faultOf = segmentFault,
): (literals: TemplateStringsArray, ...values: string[]) => string {
  return (literals, ...values) => {
    const fault = values.map(faultOf).find(Boolean);
    if (fault) throw refusal(fault);
    return String.raw(literals, ...values.map(encodeURIComponent));
  };
}

/** Where most APIs say why they refused. Empty if this one does not. */
export function messageIn(body: unknown): string {
  return isObject(body) ? textIn(body.message) : '';
}

/** Ends a message with the upstream's own words, if it had any and they may be shown. */
export function quoting(reply: HttpReply, words = messageIn(reply.body)): string {
  const shown = reply.mustNotBeQuoted ? NOT_QUOTED : words;
  return shown && `: ${shown}`;
}

/** Why a tenant's text cannot be one segment of a path, even when it is encoded, if it cannot. */
export function segmentFault(name: string): string | undefined {
  if (name === '') return 'must not be empty';
  // Servers resolve these after decoding, so a DELETE would land on the parent.
  if (name === '.' || name === '..') return 'must not be "." or ".."';
  return /\p{Cs}/u.test(name) ? 'must be valid Unicode' : undefined;
}
