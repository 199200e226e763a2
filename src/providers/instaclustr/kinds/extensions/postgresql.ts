import { unlessEmpty } from '../../../../data/lists.ts';
import { field, pathTo, type Field } from '../../../../sdk/fields.ts';
import type { Action } from '../../../../sdk/kind.ts';
import { isA, nameOf, SECRETS, versionOf, type Secret } from '../../../../sdk/kube/objects.ts';
import { isOwnedBy } from '../../../../sdk/kube/owner-references.ts';
import { confirmSecretUnmoved } from '../../../../sdk/kube/secrets.ts';
import { markSecret, remember, type Reads } from '../../../../sdk/requests.ts';
import { stalled } from '../../../../sdk/verdict.ts';
import { listed, path, type Api } from '../../api.ts';
import type { PostgreSqlSpec } from '../applications/postgresql.ts';
import { isLoginFor } from '../clusters/children.ts';
import type { Context, Extension, Upkeep } from '../clusters/context.ts';
import type { RemoteCluster } from '../clusters/remote.ts';
import { credentialsIn } from '../users/secret.ts';

const CONFIGURATIONS = '/resources/applications/postgresql/configurations/v2/';

/** `spec.clusterConfigurations`, and the default user's password. */
export const POSTGRESQL_EXTENSION: Extension = {
  *maintain(context, api, remote) {
    const { fields, actions = [] } = yield* planConfiguration(context, api, remote);
    const password = yield* planPassword(context, api, remote);
    return { ...password, fields, actions: [...actions, ...(password.actions ?? [])] };
  },
  *specOf(api, { id }) {
    return { clusterConfigurations: unlessEmpty(Object.fromEntries(yield* readConfiguration(api, id))) };
  },
};

function* readConfiguration(api: Api, id: string): Reads<Map<string, string>> {
  const purpose = `list the configuration of cluster ${id}`;
  const body = yield* api.read(purpose, path`/data-sources/postgresql_cluster/${id}/configurations`);
  const properties = listed<{ name: string; value: string }>(purpose, body, 'configurationProperties');
  return new Map(properties.map(({ name, value }) => [name, value]));
}

function* planConfiguration({ object, memory }: Context, api: Api, remote: RemoteCluster): Reads<Upkeep> {
  const { clusterConfigurations = {}, pgRestoreFrom } = object.spec as PostgreSqlSpec;
  const wanted = new Map(Object.entries(clusterConfigurations));
  const found = yield* readConfiguration(api, remote.id);
  const fields: Field[] = [];
  const actions: Action<never>[] = [];
  for (const name of [...new Set([...wanted.keys(), ...found.keys()])].sort()) {
    const value = wanted.get(name);
    const one = field(pathTo('spec.clusterConfigurations', name), value, found.get(name));
    // A restored cluster has its source's, of which the manifest need say nothing.
    if (pgRestoreFrom && value === undefined && !memory.ledger?.applied?.[one.path]) continue;
    fields.push(one);
    if (one.matches) continue;
    const summary = `${value === undefined ? 'reset' : 'set'} ${name} of cluster "${remote.name}"`;
    actions.push({
      summary: `${summary}, which takes effect with a NodeReload`,
      fixes: [one],
      event: 'Updated',
      *run() {
        const target = CONFIGURATIONS + path`${`${remote.id}|${name}`}`;
        if (value === undefined) yield* api.delete(summary, target);
        else if (found.has(name)) yield* api.send(summary, 'PUT', target, { value });
        else yield* api.send(summary, 'POST', CONFIGURATIONS, { clusterId: remote.id, name, value });
      },
    });
  }
  return { fields, actions };
}

function* planPassword(
  { object, children, memory }: Context,
  api: Api,
  remote: RemoteCluster,
): Reads<Upkeep> {
  const secret = children.find((child) => isA(child, SECRETS)) as Secret | undefined;
  // Until it has its owner, its version moves without any change of the password.
  if (!secret || !isOwnedBy(secret, object) || !isLoginFor(secret, remote.id)) return {};
  const { namespace, name, uid } = secret.metadata;
  const [before, version] = [memory.facts.passwordFrom, versionOf(secret)];
  if (before === version) return {};
  const { password } = credentialsIn(secret);
  yield* markSecret(password);
  if (!password && memory.facts.passwordSent) {
    const why =
      'it was changed, and Instaclustr may report the first one. Put the present one there, or a new one';
    return { verdict: stalled('InvalidSecret', `${nameOf(secret)} has no password, since ${why}`) };
  }
  const record = { facts: { passwordFrom: version } };
  const wasTakenOver = before === '' || (before === undefined && !memory.claims.create);
  const isTheFirst = password === remote.defaultUserPassword && !memory.facts.passwordSent;
  const wasJustWritten = !before?.startsWith(uid) && isTheFirst;
  if (wasTakenOver || wasJustWritten) return { remember: record };

  if (
    password.length < 8 ||
    [/\d/, /[A-Z]/, /[a-z]/, /[^\dA-Za-z]/].filter((sort) => sort.test(password)).length < 3
  ) {
    // Instaclustr's own need not pass, and an edit of a label moves the version too.
    if (isTheFirst) return { remember: record };
    const rule = '8 characters, and three of digits, capitals, small letters and symbols';
    return {
      verdict: stalled('InvalidSecret', `The password in ${nameOf(secret)} was not sent: it needs ${rule}`),
    };
  }
  const summary = `change the default user's password of cluster "${remote.name}"`;
  const change: Action<never> = {
    summary,
    event: 'Updated',
    *run() {
      yield* confirmSecretUnmoved(namespace, name, version);
      const target = path`/operations/applications/postgresql/clusters/v2/${remote.id}/update-default-user-password`;
      yield* api.send(summary, 'PUT', target, { password });
      yield* remember({ facts: { ...record.facts, passwordSent: true } });
    },
  };
  return { actions: [change] };
}
