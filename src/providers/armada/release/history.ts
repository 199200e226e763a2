import { LRUCache } from 'lru-cache';
import type { Artifact } from '../../../sdk/helm/chart-source.ts';
import { get, list } from '../../../sdk/kube/client.ts';
import { SECRETS, versionOf, type Secret } from '../../../sdk/kube/objects.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { Postponed } from '../../../sdk/verdict.ts';
import { decodeRecord, type ReleaseRecord } from './record.ts';

// Stored on every revision, so their names and meanings are fixed.
const OWNER = 'hawser.dev/owner';
const DIGEST = 'hawser.dev/digest';
const COMMIT = 'hawser.dev/commit';
/** With `_` for `+`, as in a registry's tags. */
const VERSION = 'hawser.dev/chart-version';
/** `sha256.` and the digest in base64url, since a label has no room for 64 digits. */
const ARTIFACT = 'hawser.dev/chart-digest';
/** A digest of the paths at which `values_from` set values. Empty or absent if it set none. */
const REFERENCED = 'hawser.dev/referenced-paths';
/** Helm copies labels to the next revision, whoever makes it. Only on one of ours is this its own number. */
const REVISION = 'hawser.dev/revision';
/** Followed by the uid of each object that the release was taken from. */
const FORMER_OWNER = 'former-owner.hawser.dev/';

/** Of the records that are kept decoded, in characters of YAML. Each counts for at least `LEAST_SIZE`. */
const DECODED_SIZE = 8 * 1024 * 1024;
const LEAST_SIZE = 8 * 1024;

/** A release, and the identity under which it is read and written. */
export interface Place {
  release: string;
  namespace: string;
  as: string | undefined;
}

export function describe({ release, namespace }: Omit<Place, 'as'>): string {
  return `release "${release}" in namespace "${namespace}"`;
}

/** What a revision's labels tell. */
export interface Revision {
  /** Metadata only. */
  secret: Secret;
  place: Omit<Place, 'as'>;
  number: number;
  status: string;
  /** The uid of an ArmadaChart. */
  owner: string | undefined;
  digest: string | undefined;
  commit: string | undefined;
  artifact: Partial<Artifact>;
  referenced: string | undefined;
  byHand: boolean;
}

/** Latest first. After a failed upgrade an older one is still `deployed`, so only the first tells the state. */
export function* readHistory({ release, namespace, as }: Place): Reads<Revision[]> {
  const labelSelector = `owner=helm,name=${release}`;
  const secrets = yield* list<Secret>(SECRETS, { namespace, labelSelector, metadataOnly: true, as });
  return secrets.map(revisionOf).sort((a, b) => b.number - a.number);
}

export function revisionOf(secret: Secret): Revision {
  const { labels = {}, namespace } = secret.metadata;
  return {
    secret,
    place: { release: labels.name ?? '', namespace },
    number: Number(labels.version) || 0,
    status: labels.status ?? 'unknown',
    owner: labels[OWNER],
    digest: labels[DIGEST],
    commit: labels[COMMIT] || undefined,
    artifact: {
      version: labels[VERSION]?.replaceAll('_', '+') || undefined,
      digest: labels[ARTIFACT]
        ? `sha256:${Buffer.from(labels[ARTIFACT].slice(7), 'base64url').toString('hex')}`
        : undefined,
    },
    referenced: labels[REFERENCED] || undefined,
    byHand: labels[REVISION] !== labels.version,
  };
}

/** Who makes a revision, and from what. */
interface Origin {
  owner: string;
  digest: string;
  commit?: string;
  artifact?: Artifact;
  referenced?: string;
}

export function labelsAfter(
  latest: Revision | undefined,
  { owner, digest, commit, artifact, referenced }: Origin,
): Record<string, string> {
  // An install inherits none.
  const formerOwners = Object.entries(latest?.secret.metadata.labels ?? {}).filter(([name]) =>
    name.startsWith(FORMER_OWNER),
  );
  return {
    ...(latest?.status !== 'uninstalled' && Object.fromEntries(formerOwners)),
    [OWNER]: owner,
    [DIGEST]: digest,
    [COMMIT]: commit ?? '',
    ...((artifact ?? latest?.artifact.digest) && artifactLabels(artifact)),
    ...((referenced ?? latest?.referenced) && { [REFERENCED]: referenced ?? '' }),
    [REVISION]: String((latest?.number ?? 0) + 1),
    ...(latest?.owner && latest.owner !== owner && { [FORMER_OWNER + latest.owner]: 'true' }),
  };
}

/** Empty ones take the place of those that Helm would copy. */
function artifactLabels(artifact: Artifact | undefined): Record<string, string> {
  const version = artifact?.version.replaceAll('+', '_') ?? '';
  return {
    [VERSION]: /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i.test(version) ? version : '',
    [ARTIFACT]: artifact
      ? `sha256.${Buffer.from(artifact.digest.slice(7), 'hex').toString('base64url')}`
      : '',
  };
}

export function wasTakenFrom({ secret }: Revision, uid: string): boolean {
  return secret.metadata.labels?.[FORMER_OWNER + uid] !== undefined;
}

export function isPending({ status }: Revision): boolean {
  return status.startsWith('pending');
}

/** Helm began it and did not finish, so its objects may or may not have been made. */
export function isUnfinished(revision: Revision): boolean {
  return revision.status === 'failed' || isPending(revision);
}

/** Those since the last revision that Helm did finish. */
export function latestTries(history: readonly Revision[]): Revision[] {
  const finished = history.findIndex((one) => !isUnfinished(one));
  return history.slice(0, finished === -1 ? undefined : finished);
}

/** The revision that an upgrade would start from. Undefined when none was deployed since the last uninstall. */
export function* lastDeployed(place: Place, history: readonly Revision[]): Reads<Revision | undefined> {
  const finished = history.find((one) => !isUnfinished(one));
  if (finished?.status !== 'superseded') return finished?.status === 'deployed' ? finished : undefined;
  // An install supersedes what was uninstalled, and an upgrade may die just after superseding what was not.
  return (yield* readRecord(place, finished)).deletedAt > 0 ? undefined : finished;
}

export function* readRevision({ namespace, as }: Place, revision: Revision): Reads<Secret> {
  const secret = yield* get<Secret>(SECRETS, namespace, revision.secret.metadata.name, { as, live: true });
  if (!secret || versionOf(secret) !== versionOf(revision.secret))
    throw new Postponed('the release has moved');
  return secret;
}

export function* readRecord(place: Place, revision: Revision): Reads<ReleaseRecord> {
  return decodeRecord(yield* readRevision(place, revision));
}

/** A chart that waits is looked at several times a second, and a large manifest takes longer to parse. */
export class Records {
  readonly #decoded = new LRUCache<string, ReleaseRecord>({
    maxSize: DECODED_SIZE,
    sizeCalculation: ({ size }) => Math.max(size, LEAST_SIZE),
  });

  *read(place: Place, revision: Revision): Reads<ReleaseRecord> {
    const key = versionOf(revision.secret);
    const record = this.#decoded.get(key) ?? (yield* readRecord(place, revision));
    this.#decoded.set(key, record);
    return record;
  }
}
