import { textIn, type Json } from '../../../data/json.ts';
import { byText, groupBy } from '../../../data/lists.ts';
import { listSome } from '../../../data/words.ts';
import { matchPatterns, type Reads } from '../../../sdk/requests.ts';
import type { AuditFinding } from '../../../sdk/tooling/audit.ts';
import { table } from '../broker/definitions.ts';
import { coversExchanges, coversQueue } from '../broker/policies.ts';
import { label } from '../label.ts';
import { isBuiltInExchange } from '../names.ts';
import { BINDINGS, EXCHANGES, POLICIES, QUEUES } from '../resources.ts';
import type { Thing } from './things.ts';

export interface Judgement {
  findings: AuditFinding[];
  /** Names the policies whose patterns could not be judged. */
  note?: string;
}

/** A queue or an exchange. */
interface Target {
  thing: Thing;
  /** The policies that match it, highest first. */
  policies: Thing[];
  /** A policy whose pattern could not be judged may apply instead. */
  isUnsure: boolean;
}

type IsDeclared = (thing: Thing) => boolean;

const isQueue = ({ shown }: Thing): boolean => shown.kind === QUEUES.kind;
const priorityOf = ({ spec }: Thing): number => Number(spec.priority ?? 0);
const named = ({ shown }: Thing): string => label(shown.kind.toLowerCase(), shown.name);

export function* judge(things: Map<string, Thing>, isDeclared: IsDeclared): Reads<Judgement> {
  const vhosts = [...groupBy([...things.values()], ({ vhost }) => vhost ?? '')].map(([vhost, contents]) => {
    const of = (...kinds: { kind: string }[]): Thing[] =>
      contents.filter(({ shown }) => kinds.some(({ kind }) => kind === shown.kind));
    const policies = of(POLICIES).sort((a, b) => priorityOf(b) - priorityOf(a));
    const matter = contents.some(isDeclared) && (policies.length > 1 || policies.some(reroutes));
    return { vhost, ends: of(QUEUES, EXCHANGES), bindings: of(BINDINGS), policies: matter ? policies : [] };
  });
  const matches = yield* matchPatterns(
    vhosts.map(({ policies, ends }) => ({
      patterns: policies.map(({ spec }) => textIn(spec.pattern)),
      names: policies.length > 0 ? ends.map(({ shown }) => shown.name) : [],
    })),
  );

  const unjudged: string[] = [];
  const findings = vhosts.flatMap(({ vhost, ends, bindings, policies }, at) => {
    const tests = policies.map((policy, index) => ({ policy, matched: matches[at]?.[index] }));
    for (const { policy, matched } of tests) if (!matched) unjudged.push(policy.what);
    const targets = ends.map((thing, index): Target => {
      const candidates = tests.filter(
        ({ policy, matched }) => matched?.[index] !== 0 && appliesTo(policy, thing),
      );
      const judged = candidates.filter(({ matched }) => matched).map(({ policy }) => policy);
      return { thing, policies: judged, isUnsure: judged[0] !== candidates[0]?.policy };
    });
    return [...displacements(vhost, targets, isDeclared), ...deadEnds(vhost, targets, bindings, isDeclared)];
  });
  return {
    findings: findings.sort(byText(({ code, message }) => code + message)),
    note: unjudged.length > 0 ? `Could not judge the pattern of ${listSome(unjudged.sort())}` : undefined,
  };
}

function reroutes({ spec }: Thing): boolean {
  return ['dead-letter-exchange', 'alternate-exchange'].some((key) => key in table(spec.definition));
}

function appliesTo({ spec: { applyTo = 'all' } }: Thing, target: Thing): boolean {
  const covered = textIn(applyTo);
  return isQueue(target)
    ? coversQueue(covered, textIn(target.spec.type) || 'classic')
    : coversExchanges(covered);
}

function displacements(vhost: string, targets: Target[], isDeclared: IsDeclared): AuditFinding[] {
  const cases = targets.flatMap(({ thing, policies: [first, ...others] }) => {
    if (!first || thing.isExempt) return [];
    const [tied] = others.filter(
      (one) => priorityOf(one) === priorityOf(first) && [first, one].some(isDeclared),
    );
    const displaced = isDeclared(first) ? undefined : others.find(isDeclared);
    const where = label('vhost', vhost);
    if (tied)
      return {
        thing,
        words: `In ${where}, ${named(first)} and ${named(tied)} have one priority, so either may apply to`,
      };
    return displaced
      ? {
          thing,
          words: `In ${where}, the undeclared ${named(first)} applies in place of ${named(displaced)} to`,
        }
      : [];
  });
  return summarise('PolicyDisplaced', cases);
}

function deadEnds(
  vhost: string,
  targets: Target[],
  bindings: Thing[],
  isDeclared: IsDeclared,
): AuditFinding[] {
  const exchanges = new Map(
    targets.filter(({ thing }) => !isQueue(thing)).map((one) => [one.thing.shown.name, one]),
  );
  const queues = new Set(targets.filter(({ thing }) => isQueue(thing)).map(({ thing }) => thing.shown.name));
  const bound = new Set(bindings.map(({ spec }) => spec.source));

  /** An exchange without a binding still routes if an alternate exchange of its own does. */
  function faultOf(name: string): string | undefined {
    if (!exchanges.has(name) && !isBuiltInExchange(name)) return 'does not exist';
    const chain = new Set([name]);
    for (const link of chain) {
      const exchange = exchanges.get(link);
      const next = exchange && settingOf(exchange, 'alternate-exchange');
      if (bound.has(link) || exchange?.isUnsure || next === '') return undefined;
      if (typeof next === 'string' && chain.size < 10) chain.add(next);
    }
    return 'has no binding';
  }

  function caseOf(target: Target): { thing: Thing; words: string }[] {
    const { thing } = target;
    const [role, key, lost] = isQueue(thing)
      ? ['dead-letter exchange', 'dead-letter-exchange', 'dead letters']
      : ['alternate exchange', 'alternate-exchange', 'unroutable messages'];
    const name = settingOf(target, key);
    if (typeof name !== 'string' || thing.spec.type === 'stream') return [];
    // The default exchange leads to the queue that the routing key names.
    const routingKey = settingOf(target, 'dead-letter-routing-key');
    const fault = name
      ? faultOf(name)
      : typeof routingKey === 'string' && !queues.has(routingKey) && 'has no queue for the routing key';
    const words = `In ${label('vhost', vhost)}, the ${label(role, name)} ${fault}, which drops the ${lost} of`;
    return fault ? [{ thing, words }] : [];
  }

  const cases = targets.filter(({ thing }) => isDeclared(thing)).flatMap(caseOf);
  return [
    ...summarise(
      'DeadLetterDeadEnd',
      cases.filter(({ thing }) => isQueue(thing)),
    ),
    ...summarise(
      'AlternateExchangeDeadEnd',
      cases.filter(({ thing }) => !isQueue(thing)),
    ),
  ];
}

/** For these settings, an argument wins over a policy. */
function settingOf({ thing, policies: [policy], isUnsure }: Target, key: string): Json | undefined {
  const given = table(thing.spec.arguments)[isQueue(thing) ? `x-${key}` : key];
  return given ?? (isUnsure ? undefined : table(policy?.spec.definition)[key]);
}

/** One finding for each cause, however many queues and exchanges it affects. */
function summarise(code: string, cases: { thing: Thing; words: string }[]): AuditFinding[] {
  return [...groupBy(cases, ({ words }) => words)].map(([words, affected]) => ({
    code,
    message: `${words} ${listSome(affected.map(({ thing }) => named(thing)).sort(), 3)}`,
  }));
}
