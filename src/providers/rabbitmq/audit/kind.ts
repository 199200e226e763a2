import { LRUCache } from 'lru-cache';
import { sameJson, stringifyJson } from '../../../data/json.ts';
import { listSome } from '../../../data/words.ts';
import { defineKind, type Action, type AnyKind, type Decision, type Snapshot } from '../../../sdk/kind.ts';
import { SECRETS } from '../../../sdk/kube/objects.ts';
import { DEFAULT_INTERVAL } from '../../../sdk/object-options.ts';
import type { Settings } from '../../../sdk/provider.ts';
import { emitEvent, orProblem, readClock, type Event, type Reads } from '../../../sdk/requests.ts';
import { Postponed, Problem, ready } from '../../../sdk/verdict.ts';
import { confirmApi } from '../api.ts';
import { locateBroker, LOCATING_ACCESS, relatedToBroker } from '../broker/locate.ts';
import { fromMajority } from '../broker/nodes.ts';
import { AUDITS } from '../resources.ts';
import { REFERENCE_RULES } from '../schema.ts';
import { readOptions } from '../settings.ts';
import { requireStarted } from './read.ts';
import { look, type Auditor, type Look, type Round } from './round.ts';
import { AuditSpec, AuditStatus, inWords, type Summary } from './status.ts';
import { CROWD, crowdedConnections, wakeAll } from './waking.ts';

type AuditSnapshot = Snapshot<AuditSpec, AuditStatus>;

interface CarefulLook extends Look {
  /** Why the export may lack what is there. */
  doubt?: Problem;
}

interface Cached {
  round: Round;
  /** Milliseconds that the last few exports took. */
  costs: number[];
  notBefore: number;
  /** What was undeclared when that was last announced. */
  announced?: Set<string>;
}

const INTERVAL = 10_000;
const LIST_WHILE_FINDINGS = 60_000;
/** An export keeps one of the broker's cores busy for at most this share of the time. */
const BROKER_SHARE = 1 / 20;
const SOONEST = 1000;
const SLOWED = 'The export takes the broker so long that it is read less often than the interval says';

export function auditKind(topology: readonly AnyKind[], settings: Settings): AnyKind {
  const kinds = topology.filter(({ list }) => list);
  const options = readOptions(settings);
  const listInterval = options.interval ?? settings.duration('interval') ?? DEFAULT_INTERVAL;
  const cache = new LRUCache<string, Cached>({
    // In resources. One that is forgotten costs its audit a list.
    maxSize: 150_000,
    sizeCalculation: ({ round }) => 100 + Math.max(round.digests.size, round.declared.size),
    ttl: 3_600_000,
    ttlAutopurge: true,
  });

  function* decide(snapshot: AuditSnapshot): Reads<Decision<AuditStatus>> {
    const { object, objectOptions, now } = snapshot;
    const { metadata, spec, status: stored = {} } = object;
    const broker = yield* locateBroker(object, options);
    if (snapshot.dryRun) {
      yield* confirmApi(broker);
      return { verdict: ready(), fields: [] };
    }

    const id = stringifyJson([metadata.uid, metadata.generation, broker.url, broker.username, broker.scope]);
    const cached = cache.get(id);
    if (cached && now < cached.notBefore)
      throw new Postponed('the last export was too recent', cached.notBefore - now);
    const hasFindings = Boolean(stored.undeclaredCount || stored.findings);
    const period = hasFindings ? Math.min(LIST_WHILE_FINDINGS, listInterval) : listInterval;
    const { reconcileRequestedAt: requested = stored.lastHandledReconcileAt } = objectOptions;
    const isListDue =
      requested !== stored.lastHandledReconcileAt || now - (cached?.round.listedAt ?? 0) >= period;
    const reader = { object, broker, options, needsProof: true };
    const auditor: Auditor = { snapshot, reader, kinds, last: cached?.round, isListDue };

    let looks = 0;
    const isNews = ({ round }: Look): boolean => !isStored(round.summary, stored);
    const isGoodNews = ({ round }: Look): boolean => endsAny(round.summary, stored);
    function* carefulLook(): Reads<CarefulLook> {
      looks++;
      const first = yield* look(auditor);
      if (!isNews(first)) return first;
      const doubt = yield* orProblem(requireStarted(broker, spec.vhosts?.length ? spec.vhosts : undefined));
      if (doubt) return { ...first, doubt };
      if (!isGoodNews(first)) return first;
      // The node may have finished starting only after the export.
      looks++;
      return yield* look(auditor);
    }
    const { round, wakes, cost, doubt } = yield* fromMajority<CarefulLook>(broker, carefulLook, {
      hasConsequences: isNews,
      deservesPatience: isGoodNews,
    });

    // The quickest of the last few, since a busy moment on either side is no work of the export's.
    const costs = [cost, ...(cached?.costs ?? [])].slice(0, 3);
    const rest = Math.min(...costs) / BROKER_SHARE;
    // Until the wakes are made, the next round has to find them again.
    const next: Cached = {
      round: wakes.length > 0 ? { ...round, listedAt: 0, tries: new Map() } : round,
      costs,
      notBefore: rest * looks > SOONEST ? now + rest * looks : 0,
      announced: cached?.announced,
    };
    cache.set(id, next);
    const crowded = crowdedConnections(wakes, auditor.listed ?? []);
    const waking: Action<never> = {
      summary: `wake ${wakes.length === 1 ? '1 object' : `${wakes.length} objects`}`,
      wakes: wakes.length > CROWD ? [] : wakes.map(({ object }) => object),
      *run() {
        yield* wakeAll(broker, wakes, crowded, now);
        next.round =
          wakes.length > CROWD ? { ...round, repairs: { count: 0, at: yield* readClock() } } : round;
      },
    };
    const actions = wakes.length > 0 ? [waking] : [];
    if (doubt) return { verdict: doubt.verdict, actions };

    const { status, notes, undeclared } = round.summary;
    const message = [...notes, ...(rest > objectOptions.interval ? [SLOWED] : [])].join('. ');
    const spent = (yield* readClock()) - now;
    const isClean = undeclared.length === 0;
    return {
      verdict: {
        ...ready('Audited', message),
        retryAfter: Math.max(objectOptions.interval - spent, SOONEST),
      },
      fields: [],
      status,
      conditions: [
        {
          type: 'Undeclared',
          status: isClean ? 'False' : 'True',
          reason: isClean ? 'AllDeclared' : 'UndeclaredFound',
          message: isClean ? undefined : `No object declares ${listSome(undeclared, 3)}`,
          observedGeneration: metadata.generation,
        },
      ],
      actions: [...announcing(round.summary, stored, next), ...actions],
    };
  }

  return defineKind<typeof AuditSpec, AuditStatus>({
    resource: AUDITS,
    spec: AuditSpec,
    rules: REFERENCE_RULES,
    crd: {
      categories: ['rabbitmq'],
      status: AuditStatus,
      columns: [{ name: 'Undeclared', type: 'integer', jsonPath: '.status.undeclaredCount' }],
    },
    driftPolicies: ['correct'],
    interval: INTERVAL,
    access: [
      ...LOCATING_ACCESS,
      { resource: SECRETS, verbs: ['patch'] },
      ...kinds.map(({ resource }) => ({
        resource,
        verbs: ['get' as const, 'list' as const, 'patch' as const],
      })),
    ],
    related: relatedToBroker,
    decide,
    events: (before, after, usual) => [
      ...usual,
      ...(after.findings ?? [])
        .filter(({ message }) => !before.findings?.some((one) => one.message === message))
        .map(({ code, message }): Event => ({ type: 'Warning', reason: code, message })),
    ],
    countUndeclared: ({ undeclaredByKind = {} }) =>
      Object.fromEntries(kinds.map(({ resource: { kind } }) => [kind, undeclaredByKind[kind] ?? 0])),
  });
}

function isStored({ status }: Summary, stored: AuditStatus): boolean {
  return Object.entries(status).every(([key, value]) => sameJson(value, stored[key as keyof AuditStatus]));
}

function endsAny({ status, undeclared }: Summary, stored: AuditStatus): boolean {
  return (
    undeclared.length < (stored.undeclaredCount ?? 0) ||
    (stored.undeclared ?? []).some((one) => !undeclared.includes(inWords(one))) ||
    (stored.findings ?? []).some((one) => !status.findings?.some(({ message }) => message === one.message))
  );
}

/** The status has room for only some, so the cache tells what is new. Without that, only a higher count does. */
function announcing({ undeclared }: Summary, stored: AuditStatus, cached: Cached): Action<never>[] {
  const shown = new Set(stored.undeclared?.map(inWords));
  const { undeclaredCount = 0 } = stored;
  const isUnsure = !cached.announced && shown.size < undeclaredCount && undeclared.length <= undeclaredCount;
  const fresh = isUnsure ? [] : undeclared.filter((one) => !shown.has(one) && !cached.announced?.has(one));
  const done = (): void => void (cached.announced = new Set(undeclared));
  if (fresh.length === 0) {
    done();
    return [];
  }
  return [
    {
      summary: 'name what is undeclared',
      *run() {
        yield* emitEvent({
          type: 'Warning',
          reason: 'Undeclared',
          message: `No object declares ${listSome(fresh, 10)}`,
        });
        done();
      },
    },
  ];
}
