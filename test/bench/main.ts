// `npm run bench [-- PART...]`. ROUNDS, QUEUES, SOAK_MINUTES, AUDIT_QUEUES and AUDIT_MINUTES shorten it.
// AUDIT_BASELINE names a built checkout of the version that an audit is compared with.
import { availableParallelism, cpus } from 'node:os';
import { BROKER_NEEDS, startBroker } from '../support/broker.ts';
import { lacks } from '../support/needs.ts';
import { STACK_NEEDS } from '../support/stack.ts';
import { audited, checkedEveryMinute } from './audit.ts';
import { plan, startUp } from './commands.ts';
import { besideSilence, INTERVAL_SECONDS, outage, soak, wipe } from './endurance.ts';
import { mean, median } from './figures.ts';
import { floor, race, scale } from './race.ts';
import { largeReplies } from './replies.ts';
import { rest } from './rest.ts';
import { measureRollout } from './rollout.ts';
import { validate } from './validate.ts';
import { besideLargeUsers, besideSlowness, deletions, slowLives } from './tenants.ts';

const ROUNDS = Number(process.env.ROUNDS ?? 5);
const QUEUES = Number(process.env.QUEUES ?? 1000);
const SOAK_MINUTES = Number(process.env.SOAK_MINUTES ?? 20);
const AUDIT_QUEUES = Number(process.env.AUDIT_QUEUES ?? 10_000);
const AUDIT_MINUTES = Number(process.env.AUDIT_MINUTES ?? 10);

const shown = (value) => (value >= 100 ? value.toFixed(0) : String(Number(value.toPrecision(3))));
const row = (measure, value, limit, unit, basis = '') => [
  measure,
  `${shown(value)}${unit}${basis && ` (${basis})`}`,
  ...(limit === undefined ? ['', ''] : [`${limit}${unit}`, value <= limit ? 'met' : 'missed']),
];
const ratio = (measure, ours, theirs, limit, unit) =>
  row(measure, ours / theirs, limit, '×', `${shown(ours)} against ${shown(theirs)} ${unit}`);

const counted = (count) => count.toLocaleString('en');
const each = (runs, figure) => runs.map((run) => run[figure]);
const between = (values) => `${shown(Math.min(...values))} to ${shown(Math.max(...values))}`;
const spread = (values, unit) => `${shown(median(values))} ${unit}, ${between(values)}`;
const rowOfRounds = (measure, values, limit, unit, middle = median) =>
  row(measure, middle(values), limit, unit, between(values));

/** Each round gives a ratio, so that a slow minute of the machine weighs on both sides. */
function ratioOfRounds(measure, ours, theirs, limit, unit) {
  const ratios = ours.map((value, round) => value / theirs[round]);
  const basis = `${between(ratios)}; ${spread(ours, unit)}, against ${spread(theirs, unit)}`;
  return row(measure, median(ratios), limit, '×', basis);
}

const PARTS = {
  async race(broker) {
    const { hawser, withAdmission, operator } = await race(broker, { rounds: ROUNDS, count: QUEUES });
    const toOperator = (measure, runs, figure, limit) =>
      ratioOfRounds(measure, each(runs, figure), each(operator, figure), limit, 's');
    const queues = counted(QUEUES);
    return [
      toOperator(`${queues} new queues to Ready, to the operator`, hawser, 'created', 1.25),
      toOperator('The same, with the finalizer set at admission', withAdmission, 'created', 1),
      toOperator(`${queues} empty classic queues deleted, to the operator`, hawser, 'deleted', 1.5),
      toOperator(`A mixed topology of ${counted(2 * QUEUES)} objects, to the operator`, hawser, 'mixed', 1),
      rowOfRounds(`Peak memory while ${queues} queues come and go`, each(hawser, 'memory'), 100, ' MiB'),
    ];
  },
  async floor(broker) {
    const { bare, withAdmission, operator } = await floor(broker, { rounds: ROUNDS, count: QUEUES });
    const toOperator = (measure, runs) =>
      ratioOfRounds(measure, each(runs, 'created'), each(operator, 'created'), undefined, 's');
    return [
      toOperator(`${counted(QUEUES)} new queues behind a bare hook, to the operator`, bare),
      toOperator('The same, with the finalizer set at admission', withAdmission),
    ];
  },
  async rest(broker) {
    const { hawser, operator, memory } = await rest(broker, { rounds: ROUNDS, count: QUEUES });
    const [ours, theirs] = [each(hawser, 'cpu'), each(operator, 'cpu')];
    // Metacontroller's own period falls into some rounds only, and a median would hide it.
    const whole = mean(ours) / mean(theirs);
    return [
      rowOfRounds('Checks of an idle object in an interval: the mean', each(hawser, 'checks'), 1.1, '', mean),
      rowOfRounds('Hook calls for it: the mean', each(hawser, 'calls'), undefined, '', mean),
      ratioOfRounds('All CPU at rest for an interval, to the operator', ours, theirs, 0.5, 'ms'),
      row('The same, over all rounds together', whole, 0.5, '×'),
      row(`Peak memory after that rest, with ${counted(QUEUES)} queues`, memory, 100, ' MiB'),
    ];
  },
  async scale(broker) {
    const { few, many } = await scale(broker, { rounds: ROUNDS, count: QUEUES });
    const toFew = (what, figure) => {
      const measure = `${counted(10 * QUEUES)} ${what}, to ${counted(QUEUES)}`;
      return ratioOfRounds(measure, each(many, figure), each(few, figure), 12, 's');
    };
    return [
      toFew('deletions', 'deleted'),
      toFew('new queues', 'created'),
      rowOfRounds(`Peak memory, ${counted(10 * QUEUES)} queues`, each(many, 'memory'), 150, ' MiB'),
    ];
  },
  async wipe(broker) {
    return [
      row(
        'A wiped broker has 1,000 queues and bindings again',
        (await wipe(broker)).seconds,
        INTERVAL_SECONDS + 10,
        ' s',
      ),
    ];
  },
  async failures(broker) {
    return [
      row(
        'A new queue, behind 200 on a broker that never answers',
        (await besideSilence(broker)).seconds,
        15,
        ' s',
      ),
      row(
        '1,000 queues checked again after an outage of Hawser',
        (await outage(broker)).seconds,
        2 * INTERVAL_SECONDS,
        ' s',
      ),
    ];
  },
  async replies(broker) {
    const { memory, healthSeconds, failedCalls, inStep } = await largeReplies(broker);
    return [
      row('Peak memory under large replies, for 20 objects at once', memory, 256, ' MiB'),
      row('The slowest `/healthz` meanwhile', healthSeconds, 2, ' s'),
      row('Hook calls that failed meanwhile', failedCalls, 0, ''),
      row('Objects that such a reply made Ready', inStep, 0, ''),
    ];
  },
  async users(broker) {
    const { seconds, memory } = await besideLargeUsers(broker);
    return [
      row('A new password and a deletion, beside 140 Users of 250 kB', seconds, 15, ' s'),
      row('Peak memory meanwhile', memory, 256, ' MiB'),
    ];
  },
  async slowness(broker) {
    const { seconds, crowdSeconds } = await besideSlowness(broker);
    const { slowBroker, slowApiServer } = await slowLives(broker);
    const others = `the 200 take ${shown(crowdSeconds)} s`;
    return [
      row('A new queue, behind 200 on a broker that takes 4.5 s a request', seconds, 15, ' s', others),
      row('The slowest create or deletion on such a broker', slowBroker, 60, ' s'),
      row('The same with an API server that takes 2.5 s', slowApiServer, 120, ' s'),
    ];
  },
  async deletions(broker) {
    const classic = await deletions(broker, 'classic', 1000);
    const [few, many] = [await deletions(broker, 'quorum', 250), await deletions(broker, 'quorum', 1000)];
    return [
      row('A new queue, behind the deletion of 1,000 classic queues', classic.newQueueSeconds, 15, ' s'),
      row('The same behind 1,000 quorum queues', many.newQueueSeconds, 15, ' s'),
      ratio('Those deletions, to 250: time', many.seconds, few.seconds, 5, 's'),
      ratio('The same: all CPU', many.cpuSeconds, few.cpuSeconds, 5, 's'),
    ];
  },
  async audit(broker) {
    const size = { count: AUDIT_QUEUES, minutes: AUDIT_MINUTES };
    const ours = await audited(broker, size);
    const polled = await checkedEveryMinute(broker, { ...size, folder: process.env.AUDIT_BASELINE });
    const queues = `${AUDIT_QUEUES.toLocaleString('en')} queues`;
    return [
      row(`With an audit of ${queues}: the slowest repair of a queue`, ours.queueSeconds, 15, ' s'),
      row('The same of a policy', ours.policySeconds, 15, ' s'),
      row('The same of 20 queues, during a round of all checks', ours.inRoundSeconds, 15, ' s'),
      row('That round', ours.roundSeconds, undefined, ' s'),
      ratio('At rest: all CPU, to checks every minute', ours.cpuPerSecond, polled.cpuPerSecond, 0.1, 'ms/s'),
      row('Peak memory', ours.memory, 200, ' MiB'),
      row('The slowest `/healthz` meanwhile', ours.healthSeconds, 1, ' s'),
      ratio(
        'A wiped broker is whole again, to checks every minute',
        ours.wipeSeconds,
        polled.wipeSeconds,
        1,
        's',
      ),
    ];
  },
  async commands(broker) {
    return [
      row('Start to `/readyz`', (await startUp()).seconds, 0.7, ' s'),
      row('`hawser plan`, 1,000 queues', (await plan(broker)).seconds, 2, ' s'),
    ];
  },
  async validate() {
    const { parsing, few, many } = await validate();
    return [
      ratio(
        '`hawser validate`, 1,000 objects, to starting Node and parsing them: CPU',
        few,
        parsing,
        2,
        'ms',
      ),
      ratio('10,000 objects, to 1,000: CPU', many, few, 12, 'ms'),
    ];
  },
  async rollout() {
    const { groupSeconds, bareSeconds, handOverSeconds } = await measureRollout();
    return [
      ratio('A sequenced group of 20 charts, to 20 bare installs', groupSeconds, bareSeconds, 1.5, 's'),
      row("From one chart's readiness to the next one's start", handOverSeconds, 1, ' s'),
    ];
  },
  async soak(broker) {
    const { second, last, peak } = await soak(broker, SOAK_MINUTES);
    return [
      ratio(
        `Memory in the last quarter of a ${SOAK_MINUTES}-minute soak, to the second`,
        last,
        second,
        1.05,
        'MiB',
      ),
      row('Peak memory in that soak', peak, 110, ' MiB'),
    ];
  },
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = chosen.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) throw new Error(`No part "${unknown}"; there are ${Object.keys(PARTS).join(', ')}`);
if (!process.allowedNodeEnvironmentFlags.has('--use-system-ca'))
  throw new Error("Run this under Node 24: Hawser gets the image's options, and this Node lacks one");
if (lacks(...STACK_NEEDS, ...BROKER_NEEDS, 'topology-operator')) process.exit(1);

const print = (cells) => process.stdout.write(`| ${cells.join(' | ')} |\n`);
process.stdout.write(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0].model}\n\n`);
print(['Measure', 'Result', 'At most', '']);
print(['---', '---', '---', '---']);
const broker = await startBroker();
try {
  for (const name of chosen) (await PARTS[name](broker)).forEach(print);
} finally {
  await broker.stop();
}
