import Type from 'typebox';
import { parseJson } from '../../src/data/json.ts';
import { jsonReply } from '../../src/sandbox/simulator.ts';
import { compare, keepHeld } from '../../src/sdk/fields.ts';
import { defineKind } from '../../src/sdk/kind.ts';
import { get } from '../../src/sdk/kube/client.ts';
import { findCondition } from '../../src/sdk/kube/conditions.ts';
import { CONFIG_MAPS, SECRETS, secretValue } from '../../src/sdk/kube/objects.ts';
import { httpRead, httpWrite, remember, succeeded } from '../../src/sdk/requests.ts';
import { freeForm, oneOf } from '../../src/sdk/schema.ts';
import { failed, Problem, ready } from '../../src/sdk/verdict.ts';
import { openBed } from '../support/bed.ts';

// The smallest provider that uses each of the engine's parts, so that they are tested apart from any real one.

export const STORE = 'http://store';
export const PASSWORD = 'hunter2 & friends';

/** Widgets are named by the caller. Orders are billed: each POST makes another, under an id of the store's. */
class Store {
  widgets = new Map();
  orders = new Map();
  writes = [];
  reads = 0;
  /** Answers in place of the store while it returns something. */
  override = (_request) => undefined;

  handle(request) {
    const { method, path, body } = request;
    if (method === 'GET') this.reads++;
    else this.writes.push(`${method} ${path}`);
    const overridden = this.override(request);
    if (overridden) return overridden;

    const [, collection, name] = path.split('/');
    const items = this[collection];
    if (method === 'POST') {
      const id = `order-${this.writes.length}`;
      items.set(id, Object.assign(parseJson(body), { id }));
      return jsonReply(202, { id });
    }
    if (method === 'PUT') items.set(name, parseJson(body));
    if (method === 'DELETE') items.delete(name);
    if (method !== 'GET') return { status: 204 };
    if (!name) return jsonReply(200, [...items.values()]);
    return items.has(name) ? jsonReply(200, items.get(name)) : jsonReply(404, { error: 'absent' });
  }
}

const read = (path) => ask(httpRead, { url: STORE + path });
const write = (method, path, body) => ask(httpWrite, { method, url: STORE + path, body });

function* ask(send, request) {
  const secret = yield* get(SECRETS, 'default', 'login');
  const basicAuth = { username: 'admin', password: secret ? secretValue(secret, 'password') : '' };
  const reply = yield* send({ ...request, basicAuth });
  if (succeeded(reply)) return reply.body;
  if (reply.status === 404 && reply.body?.error === 'absent') return undefined;
  throw new Problem(failed('StoreError', `The store answered ${reply.status}: ${reply.body?.error}`));
}

const resource = (kind) => ({ apiVersion: 'test.dev/v1', kind, plural: `${kind.toLowerCase()}s` });
const common = {
  crd: {},
  access: [],
  driftPolicies: ['correct', 'report', 'block'],
  related: () => [{ resource: SECRETS, namespace: 'default', names: ['login'] }],
};

const widget = defineKind({
  ...common,
  resource: resource('Widget'),
  spec: Type.Object({
    name: Type.String(),
    shape: oneOf(['round', 'square'], { default: 'round' }),
    settings: Type.Optional(freeForm()),
    notes: Type.Optional(Type.Array(Type.String())),
  }),
  rules: [
    {
      cel: "self.name != 'root'",
      message: 'root is reserved',
      field: 'name',
      holds: ({ name }) => name !== 'root',
    },
    {
      cel: '!has(self.notes) || self.notes.all(a, self.notes.exists_one(b, a == b))',
      message: 'a note is given twice',
      field: 'notes',
      holds: ({ notes = [] }) => new Set(notes).size === notes.length,
    },
  ],
  identity: {
    fields: ['spec.name'],
    *sameTarget() {
      return true;
    },
  },
  describe: ({ spec }) => `widget ${spec.name}`,
  *decide({ object: { spec } }) {
    const found = yield* read(`/widgets/${spec.name}`);
    const desired = { shape: spec.shape, settings: spec.settings };
    const fields = compare('spec', desired, found);
    const put = {
      summary: `write widget ${spec.name}`,
      fixes: fields.filter(({ path }) => path !== 'spec.shape'),
      run: (held) =>
        write('PUT', `/widgets/${spec.name}`, {
          settings: keepHeld('spec', desired, found, held).settings,
          shape: (found ?? spec).shape,
        }),
    };
    return {
      verdict: ready(),
      fields,
      missing: found ? undefined : 'widget',
      conflict: 'a shape is for life',
      actions: [put],
    };
  },
  *finalize({ object: { spec } }) {
    const found = yield* read(`/widgets/${spec.name}`);
    const remove = { summary: 'delete widget', run: () => write('DELETE', `/widgets/${spec.name}`) };
    return { verdict: ready(), actions: found ? [remove] : [] };
  },
});

const order = defineKind({
  ...common,
  resource: resource('Order'),
  spec: Type.Object({
    oneShot: Type.Optional(Type.Boolean()),
    receipts: Type.Optional(Type.Array(Type.String())),
  }),
  children: [{ resource: CONFIG_MAPS }, { resource: SECRETS, fixed: true }],
  *decide({ object: { spec, metadata }, memory }) {
    const all = yield* read('/orders');
    const found = all.find(({ id, tag }) => id === memory.id || (tag === metadata.uid && !spec.oneShot));
    const children = (spec.receipts ?? []).flatMap((name) =>
      ['ConfigMap', 'Secret'].map((kind) => ({
        apiVersion: 'v1',
        kind,
        metadata: { name },
        data: { id: 'aWQ=' },
      })),
    );
    if (found)
      return {
        verdict: ready(),
        fields: [],
        children,
        remember: { id: found.id, claims: { create: 'done' } },
      };
    const place = {
      summary: 'place the order',
      fixes: [],
      once: { key: 'create', ifUnsure: spec.oneShot ? { askAgain: 'Apply it anew.' } : 'search' },
      *run() {
        const { id } = yield* write('POST', '/orders', { tag: metadata.uid });
        yield* remember({ id });
      },
    };
    return { verdict: ready(), missing: 'order', actions: [place] };
  },
  *finalize({ memory }) {
    const cancel = { summary: 'cancel the order', run: () => write('DELETE', `/orders/${memory.id}`) };
    return { verdict: ready(), actions: memory.id ? [cancel] : [] };
  },
});

const predecessor = {
  name: 'old operator',
  isFinalizer: (name) => name === 'old.dev/finalizer',
  hasApplied: ({ conditions = [] }) =>
    conditions.some((one) => one.type === 'Ready' && one.status === 'True' && !one.observedGeneration),
};
const providerOf = (...kinds) => ({ name: 'test', settings: [], kinds: () => kinds, predecessor });

/** Options for `setUp`, with a Widget that behaves differently. */
export const widgetWith = (changes) => ({ providers: [providerOf({ ...widget, ...changes })] });

const LOGIN = {
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'login' },
  stringData: { password: PASSWORD },
};

export function setUp(options = {}) {
  const store = new Store();
  const bed = openBed({
    providers: [providerOf(widget, order)],
    upstreams: { [STORE]: store },
    ...options,
  });
  bed.cluster.apply(LOGIN);
  return {
    bed,
    store,
    status: (ref) => bed.cluster.get(ref).status,
    condition: (ref, type) => findCondition(bed.cluster.get(ref).status, type),
    reasons: (ref) => bed.cluster.events(ref).map(({ reason }) => reason),
    annotate: (ref, annotations) =>
      bed.cluster.patch(ref, { metadata: { annotations: prefixed(annotations) } }),
  };
}

const prefixed = (annotations) =>
  Object.fromEntries(Object.entries(annotations).map(([key, value]) => [`hawser.dev/${key}`, value]));

const manifest =
  (kind) =>
  (spec = {}, annotations = {}, metadata = {}) => ({
    apiVersion: 'test.dev/v1',
    kind,
    metadata: { name: 'one', namespace: 'default', annotations: prefixed(annotations), ...metadata },
    spec: kind === 'Widget' ? { name: 'w', ...spec } : spec,
  });

export const aWidget = manifest('Widget');
export const anOrder = manifest('Order');
