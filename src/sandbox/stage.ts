import { findCondition } from '../sdk/kube/conditions.ts';
import type { Report } from '../sdk/status.ts';
import type { ManualClock } from './clock.ts';
import type { Ref } from './kubernetes/cluster.ts';
import type { Simulator } from './simulator.ts';
import type { TestBed, TestBedOptions } from './test-bed.ts';

/** What a provider shows of itself without a real upstream. */
export interface Scenario {
  /** Says what is simulated. */
  title: string;
  /** Its scene in `hawser demo`. */
  play(stage: Stage): Promise<void>;
  /** For `hawser sandbox`: serves its simulators one after another, and returns lines on how to use them. */
  sandbox?(serve: (simulator: Simulator) => Promise<string>): Promise<string[]>;
}

export interface Stage {
  clock: ManualClock;
  /** Starts the real server for this provider, with a simulated cluster and Metacontroller calling it. */
  start(options: Omit<TestBedOptions, 'providers' | 'clock'>): Promise<TestBed>;
  /** Opens a step of the story. */
  say(text: string): void;
  /** An indented line within a step, such as what the upstream now holds. */
  note(text: string): void;
  /** Prints each object's conditions and drift, and its events since it was last shown. */
  show(...objects: Ref[]): void;
}

/** @param told the events already printed; it grows. */
export function portray(bed: TestBed, ref: Ref, told: Set<string>): string[] {
  const label = `${ref.kind}/${ref.metadata.name}`.padEnd(30);
  const object = bed.cluster.find(ref);
  const status: Report = object?.status ?? {};
  const conditions = status.conditions ?? [];
  const ours = conditions.filter(({ type }) => ['Ready', 'Drifted', 'Undeclared'].includes(type));
  const summary = (ours.length > 0 ? ours : conditions)
    .map(({ type, status }) => `${type}=${status}`)
    .join('  ');
  const events = bed.cluster.events(ref).filter(({ id }) => !told.has(id) && told.add(id));
  const message = findCondition(status, 'Ready')?.message;
  return [
    `${label} ${object ? summary : 'gone'}`,
    ...(message && !events.some((event) => event.message === message) ? [`  ${message}`] : []),
    ...(status.drift ?? []).map(({ path, desired, observed }) =>
      desired === undefined
        ? `  drift  ${path}`
        : `  drift  ${path}: desired ${desired}, observed ${observed}`,
    ),
    ...events.map(({ reason, message }) => `  event  ${reason}: ${message}`),
  ];
}
