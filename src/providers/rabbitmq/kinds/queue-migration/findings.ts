import type { JsonObject } from '../../../../data/json.ts';
import { byText } from '../../../../data/lists.ts';
import { listAcross } from '../../../../sdk/kube/client.ts';
import { nameOf, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { orProblem, type Reads } from '../../../../sdk/requests.ts';
import { about, note, type Finding } from '../../../../sdk/tooling/findings.ts';
import { Problem } from '../../../../sdk/verdict.ts';
import { readList, unlessRefused } from '../../api.ts';
import { referenceKey } from '../../broker/identity.ts';
import { locateBroker } from '../../broker/locate.ts';
import type { Policy } from '../../broker/policies.ts';
import { label } from '../../label.ts';
import { POLICIES, QUEUES } from '../../resources.ts';
import type { Referring } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import type { BrokerQueue } from './survey.ts';

type Listed = BrokerQueue & { vhost: string; policy?: string };

const MIRRORED = note(
  'MirroredQueue',
  'A mirroring policy applies to these classic queues, and RabbitMQ 4 mirrors none',
  'Make them quorum queues with spec.updateStrategy: Migrate. docs/guides/move-a-queue.md says how.',
);

const NOT_CHECKED = note(
  'NotChecked',
  'Could not look for mirrored queues on the brokers of these objects',
  'Run again where the brokers can be reached, or with --connect-to.',
);

/** For `doctor`: the mirrored queues, with or without an object, on each broker that a Queue or Policy names. */
export function* examineMirroring(options: Options): Reads<Finding[]> {
  const objects = yield* listAcross<KubeObject<Referring>>([QUEUES, POLICIES]);
  const referring = objects.filter(({ spec }) => spec?.rabbitmqClusterReference).sort(byText(nameOf));
  const [mirrored, unchecked] = [new Set<string>(), [] as string[]];
  for (const object of new Map(referring.map((one) => [referenceKey(one), one])).values()) {
    const found = yield* orProblem(mirroredQueues(object, options));
    if (!(found instanceof Problem)) for (const queue of found) mirrored.add(queue);
    // Other findings tell of a connection that is missing or refused.
    else if (found.verdict.reason === 'Unreachable') unchecked.push(nameOf(object));
  }
  return [...about([...mirrored].sort(), MIRRORED), ...about(unchecked, NOT_CHECKED)];
}

function* mirroredQueues(object: KubeObject<Referring>, options: Options): Reads<string[]> {
  const broker = yield* locateBroker(object, options);
  // RabbitMQ 3 tells what a queue's policies define only among its statistics, and else only its policy's name.
  const at = 'queues?columns=name,vhost,type,exclusive,policy,effective_policy_definition';
  const policies = (yield* unlessRefused(readList<Policy & { vhost: string }>(broker, 'policies'))) ?? [];
  const definitionOf = ({
    effective_policy_definition: effective,
    policy,
    vhost,
  }: Listed): JsonObject | undefined =>
    effective ?? policies.find((one) => one.name === policy && one.vhost === vhost)?.definition;
  return ((yield* readList<Listed>(broker, at)) ?? [])
    .filter((queue) => queue.type === 'classic' && !queue.exclusive && definitionOf(queue)?.['ha-mode'])
    .map(({ name, vhost }) => `${label('queue', name, vhost)} at ${new URL(broker.url).host}`);
}
