import { randomBytes, randomUUID } from 'node:crypto';
import { sameJson, type JsonObject } from '../../data/json.ts';
import type { Io } from './behaviour.ts';
import {
  APPLICATIONS,
  appOf,
  isOpenSearch,
  poolsOf,
  racksOf,
  type App,
  type Definition,
  type Pool,
} from './definition.ts';

interface ClusterNode {
  id: string;
  /** Its pool's first role and its place there: what a replacement inherits. */
  slot: string;
  /** The index of its data centre. */
  centre: number;
  serial: number;
  rack: string;
  nodeSize: string;
  nodeRoles: string[];
}

export interface MaintenanceEvent {
  id: string;
  description: string;
  start: number;
  end: number;
}

export interface Topic {
  partitions: number;
  replicationFactor: number;
  /** Those that were set. */
  configs: Map<string, string>;
}

export interface Backup {
  start: number;
  fails?: boolean;
  /** By the node's place, where its upload differs from the rest. */
  uploads?: Record<number, { delay?: number; takes?: number; fails?: boolean }>;
}

export interface Reload {
  operationId: string;
  nodeId: string;
  start: number;
  fails: boolean;
}

export interface FirewallRule {
  id: string;
  type: string;
  network: string;
  createdAt: number;
  deletedAt?: number;
}

const STAGES = ['GENESIS', 'PROVISIONING', 'PROVISIONED'];

/** One cluster. Its state follows from the clock, so nothing runs in the background. */
export class SimulatedCluster {
  readonly id = randomUUID();
  readonly dataCentreId = randomUUID();
  readonly defaultUserPassword = randomBytes(16).toString('hex');
  readonly createdAt: number;
  /** Change it to play a change made in the console. */
  definition: Definition;
  nodes: ClusterNode[] = [];
  /** A state off the usual path, such as FAILED or DEFERRED. */
  forcedState: string | undefined;
  failNextResize = false;
  /** How often a person was contacted to confirm a deletion. */
  confirmationsAsked = 0;

  readonly users = new Map<string, { password?: string; mechanism?: string; authMechanism?: string }>();
  readonly topics = new Map<string, Topic>();
  readonly acls = new Map<string, { written: JsonObject[]; initial: JsonObject[] }>();
  readonly firewallRules: FirewallRule[] = [];
  readonly backups: Backup[] = [];
  readonly maintenance: MaintenanceEvent[] = [];
  /** PostgreSQL's. */
  readonly configuration = new Map<string, string>();
  readonly reloads: Reload[] = [];
  changedPassword: string | undefined;
  failNextReload = false;

  readonly #io: Io;
  #resize: { id: string; target: Definition; start: number; fails: boolean } | undefined;
  #failedAt: number | undefined;
  #deletedAt: number | undefined;
  #awaitingConfirmation = false;
  #serials = 0;
  #reads = 0;

  constructor(definition: Definition, io: Io) {
    this.#io = io;
    this.definition = definition;
    this.createdAt = io.now();
    this.#fitNodes();
  }

  get app(): App {
    return appOf(this.definition);
  }

  get application(): string {
    return APPLICATIONS[this.app][0];
  }

  get dataCentreIds(): string[] {
    return this.definition.dataCentres.map((_, index) => this.#centreId(index));
  }

  get state(): string {
    if (this.#deletedAt !== undefined) return this.#progress(this.#deletedAt) < 1 ? 'DELETING' : 'DELETED';
    if (this.#awaitingConfirmation) return this.#io.behaviour.stateAwaitingConfirmation;
    return (
      this.forcedState ?? STAGES[Math.floor(this.#progress(this.createdAt) * STAGES.length)] ?? 'RUNNING'
    );
  }

  get operation(): string {
    this.settle();
    if (this.#resize || STAGES.includes(this.state)) return 'OPERATION_IN_PROGRESS';
    if (this.#failedAt === undefined) return 'NO_OPERATION';
    const cleared =
      this.#io.behaviour.failedOperationClears === 'by-itself' && this.#progress(this.#failedAt) >= 1;
    return cleared ? 'NO_OPERATION' : 'OPERATION_FAILED';
  }

  /** Whether the API answers 404 for it. */
  get forgotten(): boolean {
    const { operationTime, behaviour } = this.#io;
    return this.#io.now() >= (this.#deletedAt ?? Infinity) + operationTime + behaviour.deletedVisibleFor;
  }

  get awaitingConfirmation(): boolean {
    return this.#awaitingConfirmation;
  }

  /** Completes a resize whose time is up. */
  settle(): void {
    const resize = this.#resize;
    if (!resize || this.#progress(resize.start) < 1) return;
    this.#resize = undefined;
    if (resize.fails) {
      this.#failedAt = resize.start + this.#io.operationTime;
      return;
    }
    this.definition = this.#withCurrentSettings(resize.target);
    this.#fitNodes();
  }

  resize(target: Definition): void {
    this.#resize = { id: randomUUID(), target, start: this.#io.now(), fails: this.failNextResize };
    this.#failedAt = undefined;
    this.failNextResize = false;
  }

  askForConfirmation(): void {
    this.confirmationsAsked++;
    this.#awaitingConfirmation = true;
  }

  refuseDeletion(): void {
    this.#awaitingConfirmation = false;
  }

  /** Also what a confirmation, or a deletion in the console, does. */
  delete(): void {
    this.#deletedAt ??= this.#io.now();
    this.#awaitingConfirmation = false;
  }

  addressesOf({ serial }: ClusterNode): { publicAddress?: string; privateAddress?: string } {
    const onPremises = this.definition.dataCentres[0]?.cloudProvider === 'ONPREMISES';
    if (!this.#provisioned || (onPremises && !this.#io.behaviour.learnsOnPremisesAddresses)) return {};
    const host = (serial % 250) + 1;
    return {
      privateAddress: `10.0.0.${host}`,
      publicAddress: this.definition.privateNetworkCluster ? undefined : `203.0.113.${host}`,
    };
  }

  activeResizes(dataCentreId: string): JsonObject[] {
    this.settle();
    if (!this.#resize) return [];
    const { id, target, start } = this.#resize;
    const created = new Date(start).toISOString();
    const before = poolsOf(this.definition);
    const isNew = (pool: Pool): boolean => !before.some((old) => sameJson(old, pool));
    return poolsOf(target)
      .filter((pool) => isNew(pool) && this.#centreId(pool.centre ?? 0) === dataCentreId)
      .map(({ roles, size, centre = 0 }) => ({
        id,
        status: 'IN_PROGRESS',
        newNodeSize: size,
        nodePurpose: roles[0],
        concurrentResizes: target.resizeSettings?.[0]?.concurrency ?? 1,
        created,
        completed: null,
        replaceOperations: this.nodes
          .filter((node) => node.nodeRoles[0] === roles[0] && node.centre === centre)
          .map((node) => ({ id: node.id, nodeId: node.id, created, status: 'GENESIS' })),
      }));
  }

  /** The body of a GET. */
  describe(): JsonObject {
    const currentClusterOperationStatus = this.operation;
    const { behaviour } = this.#io;
    const shown =
      this.#resize && behaviour.sizesDuringResize === 'new'
        ? this.#withCurrentSettings(this.#resize.target)
        : this.definition;
    const { resizeSettings: _writeOnly, ...definition } = shown;
    const isReversed = behaviour.nodeOrder === 'changing' && this.#reads++ % 2 === 1;
    const dataCentres = shown.dataCentres.map((centre, index) =>
      this.#describeDataCentre(centre, index, isReversed),
    );
    const password = (behaviour.showsChangedPassword && this.changedPassword) || this.defaultUserPassword;
    return {
      ...(/kafka$|opensearch|cassandra/.test(this.app) && { bundledUseOnly: false }),
      ...(behaviour.showsConnectSecrets ? definition : withoutSecrets(definition)),
      id: this.id,
      status: this.state,
      currentClusterOperationStatus,
      defaultUserPassword: /kafka$|opensearch|cassandra|postgresql/.test(this.app) ? password : undefined,
      dataCentres: isReversed ? dataCentres.toReversed() : dataCentres,
      ...(isOpenSearch(shown) && this.#openSearchEndpoints(shown.loadBalancer, shown.ingestNodes?.length)),
      ...(isOpenSearch(shown) &&
        !behaviour.showsDashboardsVersion && {
          opensearchDashboards: shown.opensearchDashboards?.map(({ version: _, ...rest }) => rest),
        }),
    } as JsonObject;
  }

  #describeDataCentre(centre: Definition['dataCentres'][number], index: number, reversed: boolean): object {
    const { behaviour } = this.#io;
    const listed =
      behaviour.nodesListed === 'at-once' || this.#provisioned
        ? this.nodes.filter((node) => node.centre === index)
        : [];
    const serviceName = `com.example.vpce.${this.dataCentreId}`;
    return {
      providerAccountName: 'INSTACLUSTR',
      ...(centre.cloudProvider === 'AWS_VPC' && {
        awsSettings: [{ ebsEncryptionKey: null, customVirtualNetworkId: null }],
      }),
      ...centre,
      ...(Array.isArray(centre.privateLink) && {
        privateLink: centre.privateLink.map((link) => ({
          ...link,
          endPointServiceId: `vpce-svc-${this.dataCentreId}`,
          endPointServiceName: serviceName,
        })),
      }),
      ...(centre.privateLink === true &&
        this.app === 'opensearch' && { privateLinkEndpointServiceName: serviceName }),
      id: this.#centreId(index),
      status: this.state,
      tags: (centre.tags ?? []).toSorted((a, b) => a.key.localeCompare(b.key)),
      deletedNodes: [],
      nodes: (reversed ? listed.toReversed() : listed).map((node) => {
        const { id, rack, nodeSize } = node;
        const isPlain =
          behaviour.openSearchRoles === 'as-in-examples' && /^OPENSEARCH_(?!DASHBOARDS)/.test(node.slot);
        const nodeRoles = isPlain ? ['OPENSEARCH'] : node.nodeRoles;
        return { id, rack, nodeSize, nodeRoles, status: this.state, ...this.addressesOf(node) };
      }),
    };
  }

  #openSearchEndpoints(balanced = false, ingestPools = 0): JsonObject {
    const url = (name: string): string => `https://${name}.${this.id}.example:9200`;
    const ingestKey = `ingestNodesLoadBalancerConnection${this.#io.behaviour.ingestUrlSuffix}`;
    return {
      defaultUsername: 'icopensearch',
      privateEndpoint: url('private'),
      publicEndpoint: this.definition.privateNetworkCluster ? undefined : url('public'),
      loadBalancerConnectionUrl: balanced ? url('search') : undefined,
      [ingestKey]: balanced && ingestPools > 0 ? url('ingest') : undefined,
    };
  }

  #centreId(index: number): string {
    return index === 0
      ? this.dataCentreId
      : `${this.dataCentreId.slice(0, -4)}dc${String(index).padStart(2, '0')}`;
  }

  #fitNodes(): void {
    const racks = racksOf(this.definition);
    this.nodes = poolsOf(this.definition).flatMap(({ roles, size, count, centre = 0 }) =>
      Array.from({ length: count }, (_, place) => {
        const slot = `${roles[0]}/${centre}/${place}`;
        const old = this.nodes.find((node) => node.slot === slot);
        const stays = old && (old.nodeSize === size || !this.#io.behaviour.resizeReplacesNodes);
        const identity = stays ? old : { id: randomUUID(), serial: this.#serials++ };
        return {
          ...identity,
          slot,
          centre,
          rack: `rack-${(place % racks) + 1}`,
          nodeSize: size,
          nodeRoles: roles,
        };
      }),
    );
  }

  /** Settings changed during a resize outlast it. */
  #withCurrentSettings(target: Definition): Definition {
    const { description, twoFactorDelete } = this.definition;
    return { ...target, description, twoFactorDelete };
  }

  get #provisioned(): boolean {
    return this.#progress(this.createdAt) >= 2 / STAGES.length;
  }

  #progress(since: number): number {
    const { operationTime } = this.#io;
    return operationTime === 0 ? 1 : Math.min(1, (this.#io.now() - since) / operationTime);
  }
}

const SECRET =
  /^(saslJaasConfig|sslTruststorePassword|truststore|(access|secret|storageAccount|private|awsSecretAccess)Key)$/;

function withoutSecrets(definition: object): object {
  return JSON.parse(
    JSON.stringify(definition, (key, value: unknown) => (SECRET.test(key) ? undefined : value)),
  ) as object;
}
