import { MAX_DEPTH } from '../../../src/data/json.ts';
import { SEND_TIME } from '../../../src/engine/claims.ts';
import { CHECK_TIME, REQUEST_TIME } from '../../../src/engine/reconciliation.ts';
import { MAX_DRIFT_ENTRIES, MAX_VALUE_LENGTH } from '../../../src/engine/status/conditions.ts';
import * as load from '../../../src/engine/workload.ts';
import { DEFAULT_TIMEOUT } from '../../../src/io/http/client.ts';
import { LIST, ONE_THING, WIDEST, type ReplyLimit } from '../../../src/io/http/reply-limits.ts';
import { PAGE_LIMIT } from '../../../src/io/kube/client.ts';
import { MAX_ALIASED_VALUES } from '../../../src/io/yaml/reader.ts';
import { page, section, table } from './markdown.ts';

const count = (value: number): string => value.toLocaleString('en');
const mib = (bytes: number): string => `${bytes / 2 ** 20} MiB`;
const seconds = (milliseconds: number): string => `${milliseconds / 1000} s`;
const size = ({ bytes, values }: ReplyLimit): string => `${mib(bytes)}, and ${count(values)} values`;

export function limitsPage(): string {
  return page(
    'Limits',
    '[Each provider](README.md) lists the limits that are its own.',
    section(
      'Sizes and times',
      'Past one of these, the message names it.',
      table(
        ['What', 'Limit'],
        [
          ["A hook's body, one manifest file, a reply to `hawser import`", size(WIDEST)],
          ['A reply about one external resource', size(ONE_THING)],
          [
            "A list, such as a vhost's queues",
            `${size(LIST)}. That is about 35,000 queues, or 22,000 bindings between the same two ends`,
          ],
          ['A request to an external system', seconds(DEFAULT_TIMEOUT)],
          ['A request that must not be repeated', seconds(SEND_TIME)],
          ['A request to Kubernetes', seconds(REQUEST_TIME)],
          ['One check, with all its requests', `${CHECK_TIME / 60_000} minutes`],
          ['Nesting in JSON or YAML', `${MAX_DEPTH} levels`],
          ['Values that YAML aliases may add to a file', count(MAX_ALIASED_VALUES)],
          [
            '`status.drift`',
            `${MAX_DRIFT_ENTRIES} entries, with each value cut at ${MAX_VALUE_LENGTH} characters`,
          ],
        ],
      ),
    ),
    section(
      'Under load',
      "All namespaces share Metacontroller's workers and Hawser's memory, so one slow broker or one mass deletion could hold up everyone else. These limits prevent that, and each counts for one replica. Past one, nothing fails: the object keeps its status and is checked later, and the log says why at the level `debug`. A namespace may always have one check of each kind.",
      table(
        ['What', 'Limit'],
        [
          [
            'How long a hook call waits for its check',
            `${seconds(load.HOOK_TIME)} for ${load.MAX_WAITING_ON_SLOW} slow checks of a kind. The others wait ${seconds(load.SLOW)}, or ${seconds(load.BRIEFLY)} while that many are slow. The check then goes on, and a later call collects its answer`,
          ],
          [
            'Checks that have outlived their calls',
            `${load.MAX_PER_UPSTREAM} for an external system, and ${load.MAX_PER_NAMESPACE} for a namespace`,
          ],
          [
            'Deletions under way',
            `${load.MAX_DELETIONS} for a kind, once they have waited ${load.BACKLOG / 1000} s, not counting those that a slow system keeps. A crowd of Queues, Exchanges or Bindings gets ${load.LONE_BACKLOG / 60_000} minutes while no other object is new, edited, waiting or deleted in another namespace, so periodic checks can be that late`,
          ],
          [
            'Memory for large replies',
            `${mib(load.REPLY_ROOM)} by Hawser's estimate, of which one namespace may take ${mib(load.REPLY_ROOM_PER_NAMESPACE)}`,
          ],
          [
            'A page of a Kubernetes list',
            `${mib(PAGE_LIMIT.bytes)}. A larger one is asked for again with fewer objects`,
          ],
        ],
      ),
    ),
  );
}
