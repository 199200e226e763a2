import { textIn, type JsonObject } from '../../../data/json.ts';
import { groupBy } from '../../../data/lists.ts';
import { leftOut } from '../../../resource/import.ts';
import { matchPatterns, type Reads } from '../../../sdk/requests.ts';
import type { Found } from '../../../sdk/tooling/inventory.ts';
import { table, type Definitions } from '../broker/definitions.ts';
import { label } from '../label.ts';
import { isReserved } from '../names.ts';
import { identifyInVhost } from './named.ts';
import { operatorPoliciesIn } from './operator-policy.ts';
import { TYPE_ARGUMENT } from './queue-migration/declaration.ts';

export function* listQueues(source: Definitions): Reads<JsonObject[]> {
  const expiries = yield* expiriesIn(source);
  // The broker loads a queue as durable, unless the entry says otherwise.
  return source.queues.map((entry) => ({
    ...entry,
    durable: entry.durable ?? true,
    expiry: expiries.get(entry),
  }));
}

export function identifyQueue(entry: JsonObject): Omit<Found, 'what'> {
  const [name, given] = [textIn(entry.name), table(entry.arguments)];
  const isTemporary = isReserved(name) || entry.auto_delete === true;
  const isTypeLost = /quorum|stream/.test(textIn(entry.type)) && !(TYPE_ARGUMENT in given);
  const why = `the broker reads it only from the argument ${TYPE_ARGUMENT}`;
  return {
    ...identifyInVhost(entry),
    unmanaged:
      'x-internal-purpose' in given
        ? 'it belongs to a plugin'
        : isTemporary
          ? "it is a client's temporary queue"
          : undefined,
    onlyReported: textIn(entry.expiry) || undefined,
    notes: isTypeLost ? [leftOut(`type of ${label('queue', name, textIn(entry.vhost))}`, why)] : [],
  };
}

/** For each queue of the export that may go by itself, why. */
function* expiriesIn(source: Definitions): Reads<Map<JsonObject, string>> {
  const expiring = [
    ...source.policies.map((policy) => ({ noun: 'policy', policy })),
    ...operatorPoliciesIn(source).map((policy) => ({ noun: 'operator policy', policy })),
  ].filter(({ policy }) => 'expires' in table(policy.definition) && policy['apply-to'] !== 'exchanges');
  const vhosts = [...groupBy(source.queues, ({ vhost }) => textIn(vhost))].map(([vhost, entries]) => ({
    vhost,
    entries,
    policies: expiring.filter(({ policy }) => policy.vhost === vhost),
  }));
  const matches = yield* matchPatterns(
    vhosts.map(({ entries, policies }) => ({
      patterns: policies.map(({ policy }) => textIn(policy.pattern)),
      names: entries.map(({ name }) => textIn(name)),
    })),
  );

  const expiries = new Map<JsonObject, string>();
  for (const [at, { vhost, entries, policies }] of vhosts.entries()) {
    for (const [index, entry] of entries.entries()) {
      // A pattern that could not be judged may match.
      const found = policies.find((_, which) => matches[at]?.[which]?.[index] !== 0);
      if ('x-expires' in table(entry.arguments)) expiries.set(entry, 'it expires when it is not used');
      else if (found)
        expiries.set(entry, `the ${label(found.noun, textIn(found.policy.name), vhost)} may expire it`);
    }
  }
  return expiries;
}
