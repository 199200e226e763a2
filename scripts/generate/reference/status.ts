import { statusSchema } from '../../../src/manifests/crds.ts';
import type { COMMON_REASONS } from '../../../src/sdk/reasons.ts';
import type { Explained, Explanation } from '../../../src/sdk/reference.ts';
import { explanations, glossary, page, section } from './markdown.ts';

const CONDITIONS = {
  Ready:
    'The external resource exists and works, and the spec has been applied. Drift that is only reported leaves it true.',
  Reconciling: 'Present while the object is not Ready and Hawser is waiting, or will try again.',
  Stalled: 'Present while the object is not Ready and a person has to act.',
  Drifted:
    '`True` with the reason `DriftDetected` while there is [drift](/concepts/drift.md) that has not been corrected, and otherwise `False` with `NoDriftDetected`. It is `Unknown` with `NotChecked` for an object that was taken over and has not been compared yet.',
  Paused: 'Present while `hawser.dev/paused` is set.',
};

const REASONS: Explained<typeof COMMON_REASONS> = {
  AdoptionRequired: [
    'The object is a copy or was restored from a backup, or it found a cluster or user of its name that it did not make.',
    '[Adopt the resource](/guides/recover.md#adopt-what-asks-for-it), if nothing else manages it.',
  ],
  AwaitingOutcome: [
    'A request that must happen only once was sent, and its result does not show yet. Another object may have sent it.',
    'Wait. Hawser is looking for the result.',
  ],
  ClusterNotRead: [
    'In a plan: what a deletion destroys depends on the live object.',
    'Give the plan a kubeconfig.',
  ],
  Confirming: ['A write was accepted, but does not show yet. It is repeated after 10 s.', 'Wait.'],
  Conflict: [
    'A field differs, and cannot be changed in place.',
    'Put the spec back, or replace the external resource yourself.',
  ],
  DeletionHeld: [
    'The deletion waits, because it could destroy something that is meant to be kept.',
    '[Find out why](/guides/held-deletion.md).',
  ],
  EditRefused: [
    'In a plan: the API server would refuse the edit.',
    'Put the field back, or replace the object.',
  ],
  EditsBlocked: [
    'The drift policy `block` holds an edit while there is drift.',
    'Make the spec match, or undo the change to the external resource.',
  ],
  Encrypted: [
    'In a plan: a Secret is encrypted in the files, and no cluster has it.',
    'Decrypt it for the plan.',
  ],
  InSync: ['The external resource matches the spec.'],
  InternalError: ['Hawser has a bug.', 'Report it, with the line from the log.'],
  InvalidAddress: [
    'The URL is malformed or [not allowed](/concepts/security.md#what-a-tenant-cannot-do).',
    'Use another.',
  ],
  InvalidAnnotation: [
    'A key or value under `hawser.dev/` is unknown.',
    'Use one of the choices in the message.',
  ],
  InvalidSecret: [
    'The Secret lacks a key, or has a value that cannot be used.',
    'Correct what the message names.',
  ],
  InvalidSpec: ['The spec cannot be applied.', 'Correct the field that the message names.'],
  KubernetesError: [
    'The API server refused or failed a request.',
    "For a 403, compare Hawser's role with `hawser manifests rbac`.",
  ],
  Missing: [
    'The external resource is gone, and the drift policy leaves it so.',
    'Restore it, or set the drift policy to `correct`.',
  ],
  NamedTwice: [
    'An older object names the same external resource.',
    'Delete either object. The resource stays.',
  ],
  NoFinalizer: [
    "In a plan: Hawser would not finalize the object, since it has no finalizer of Hawser's, belongs to another operator or is not in the cluster.",
  ],
  OutcomeUnknown: [
    'The answer to a request that must happen only once was lost, and its result cannot be looked up.',
    'Check by hand. The message says how to ask again.',
  ],
  Paused: ['`hawser.dev/paused` is set.', 'Remove it.'],
  Progressing: ['This version of the spec has not been checked yet.', 'Wait.'],
  RateLimited: ['The external system answered 429.', 'Wait, or lengthen the interval.'],
  Refused: [
    'The external system refused a request. It is tried again later.',
    'Correct what the message names.',
  ],
  Retained: ['In a plan: the deletion leaves the external resource as it is.'],
  SecretNotFound: ['The Secret that the message names does not exist.', 'Create it.'],
  Terminating: ['In `hand-back`: the object is being deleted.', 'Let Hawser finish that first.'],
  Unreachable: [
    'The external system gave no usable answer. After three timeouts in a row, its requests fail at once until a probe gets through.',
    'Check the address, the network and the certificate.',
  ],
  UnreadableFile: ['A file that a flag names cannot be read.', 'Check the mount.'],
  UnreadableMemory: [
    'The annotation `state.hawser.dev/memory` is damaged, or was written by a newer version.',
    'Restore it, or upgrade again.',
  ],
  WaitingForDependency: [
    'Something that the object needs, such as its vhost, does not exist yet or is being deleted.',
    'Apply what the message names.',
  ],
  WriteHadNoEffect: [
    'Two writes were accepted, and the difference stays. Hawser tries again after 5 minutes, doubling up to an hour, or at once when the field changes on either side or `hawser.dev/reconcile-requested-at` does.',
    'Write the value as the system stores it, or [ignore the field](/concepts/drift.md#ignoring-a-field).',
  ],
};

const EVENTS: Record<string, Explanation> = {
  DriftDetected: ['Drift was found, and has not been corrected.', 'Read `status.drift`.'],
  DriftResolved: ['That drift has gone.'],
  DriftCorrected: [
    'Hawser undid drift. The message names the fields.',
    'If it keeps coming, find the other writer.',
  ],
  TakenOver: ['A new object found that its external resource already exists.'],
  Deleted: ['An external resource was destroyed.'],
  Retained: ['The object went, and its external resource was left. The message says why.'],
  AdoptionSpent: [
    '`hawser.dev/adopt` came along with a copy, so Hawser removed it.',
    'Set it again if the copy is to take over.',
  ],
};

const STORED = {
  version: '`1`.',
  uid: 'The uid of the object that it was written on, by which a copy is recognised.',
  id: "The external resource's id, where the external system chooses it.",
  adopt: 'The value of `hawser.dev/adopt` that has been used.',
  facts: "What the kind needs to remember. Each kind's page lists its own.",
  claims: 'The requests that must happen only once, each with its state and time.',
  ledger:
    'Under the drift policies `report` and `block`: a digest of each field that was applied, to tell an edit from drift.',
  setback: 'Writes that were accepted and did not show, with the time of the next try.',
};

export function statusPage(): string {
  const { properties = {} } = statusSchema({});
  const fields = Object.entries(properties).map(([name, { description = '' }]): [string, string] => [
    `status.${name}`,
    description,
  ]);
  return page(
    'Status, reasons and events',
    'These hold for every kind. [Each provider](README.md) has more reasons and events of its own.',
    section('Status', glossary(['Field', 'Meaning'], Object.fromEntries(fields))),
    section('Conditions', glossary(['Type', 'Meaning'], CONDITIONS)),
    section('Reasons', explanations('Reason', REASONS)),
    section(
      'Events',
      "A new failure is also posted as a Warning event with its reason. Events outlive their object for an hour by default. A namespace that is being deleted takes no events, so there they are only in Hawser's log.",
      explanations('Event', EVENTS),
    ),
    section(
      'What is stored',
      'What must outlast a check is in the annotation `state.hawser.dev/memory`, as JSON. It never holds a secret.',
      glossary(['Field', 'Content'], STORED),
    ),
  );
}
