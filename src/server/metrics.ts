import { LRUCache } from 'lru-cache';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Hook } from '../engine/controller.ts';
import type { Runtime } from '../engine/io.ts';
import type { Meter } from '../io/http/client.ts';
import type { KubeObject } from '../sdk/kube/objects.ts';
import type { ServedKind } from '../sdk/provider.ts';

const BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 5, 8];
/** An audit that was deleted, or whose calls go to another replica, counts for this long past its next call. */
const AUDIT_GRACE = 60_000;

/** No label names an object or a tenant's address, so the number of series is fixed. */
export class Metrics {
  readonly registry = new Registry();
  readonly #hooks = new Histogram({
    name: 'hawser_hook_duration_seconds',
    help: 'How long hook calls took to answer.',
    labelNames: ['provider', 'kind', 'hook'],
    buckets: BUCKETS,
    registers: [this.registry],
  });
  readonly #upstreams = new Histogram({
    name: 'hawser_upstream_request_duration_seconds',
    help: 'How long requests to external systems and to Kubernetes took, by status code or "error".',
    labelNames: ['upstream', 'method', 'code'],
    buckets: BUCKETS,
    registers: [this.registry],
  });
  readonly #drift = new Counter({
    name: 'hawser_drift_total',
    help: 'How often drift was corrected, or newly reported and left standing.',
    labelNames: ['provider', 'kind', 'outcome'],
    registers: [this.registry],
  });
  readonly #lastHook = new Gauge({
    name: 'hawser_last_hook_timestamp_seconds',
    help: 'When this replica last answered a hook call, or 0 if it never has.',
    registers: [this.registry],
  });
  /** By uid, what each audit that this replica answers for last found. */
  readonly #audits = new LRUCache<string, { provider: string; counts: Record<string, number> }>({
    max: 1024,
  });

  constructor(kinds: readonly ServedKind[]) {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 200 });
    const undeclared: Gauge = new Gauge({
      name: 'hawser_undeclared_resources',
      help: 'How many resources the audits that this replica answers for have found that no object declares.',
      labelNames: ['provider', 'kind'],
      registers: [this.registry],
      collect: () => {
        undeclared.reset();
        for (const { provider, counts } of this.#audits.values())
          for (const [kind, count] of Object.entries(counts)) undeclared.inc({ provider, kind }, count);
      },
    });
    // `increase()` misses the first step of a series that starts at one.
    for (const { provider, resource } of kinds) {
      for (const outcome of ['corrected', 'reported'])
        this.#drift.inc({ provider, kind: resource.kind, outcome }, 0);
    }
  }

  countHook({ provider, resource }: ServedKind, hook: Hook, seconds: number): void {
    this.#hooks.observe({ provider, kind: resource.kind, hook }, seconds);
    this.#lastHook.setToCurrentTime();
  }

  /** Goes by the status, which outlasts a failed read and a restart. */
  noteAudit(
    { provider, countUndeclared }: ServedKind,
    { metadata, status }: KubeObject,
    resyncAfter = 0,
  ): void {
    const counts = countUndeclared?.(status ?? {});
    if (counts)
      this.#audits.set(metadata.uid, { provider, counts }, { ttl: Math.ceil(resyncAfter) + AUDIT_GRACE });
  }

  readonly countRequest: Meter = (upstream, method, code, seconds) => {
    this.#upstreams.observe({ upstream, method, code }, seconds);
  };

  readonly countDrift: Runtime['countDrift'] = ({ provider, resource }, outcome) => {
    this.#drift.inc({ provider, kind: resource.kind, outcome });
  };
}
