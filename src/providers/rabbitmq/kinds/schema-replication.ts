import Type, { type Static } from 'typebox';
import { isObject, type JsonObject } from '../../../data/json.ts';
import { commaList } from '../../../data/lists.ts';
import { isHeld, secretField } from '../../../sdk/fields.ts';
import { secretValue, versionOf } from '../../../sdk/kube/objects.ts';
import { requireLogin, requireSecret } from '../../../sdk/kube/secrets.ts';
import type { Login, Reads } from '../../../sdk/requests.ts';
import { optionalText } from '../../../sdk/schema.ts';
import { invalidSpec } from '../../../sdk/verdict.ts';
import { put, read } from '../api.ts';
import { readVaultLogin } from '../broker/vault.ts';
import { converge } from '../converge.ts';
import { eraseIfPresent } from '../deletion.ts';
import { SCHEMA_REPLICATIONS } from '../resources.ts';
import { localReference, rabbitmqClusterReference } from '../schema.ts';
import { defineTopology, type Context } from '../topology.ts';

const Schema = Type.Object(
  {
    upstreamSecret: Type.Optional(
      localReference(
        'A Secret in this namespace with a `username`, a `password` and, optionally, `endpoints`.',
      ),
    ),
    endpoints: optionalText(
      "The upstream's `host:port` addresses, separated by commas. Wins over the Secret's.",
    ),
    secretBackend: Type.Optional(
      Type.Object(
        {
          vault: Type.Optional(
            Type.Object(
              {
                secretPath: optionalText(
                  'The path of a KV version 2 secret with a `username` and a `password`. `--rabbitmq-vault-paths` must allow it.',
                ),
              },
              { description: 'Credentials from Vault. Needs `endpoints`.' },
            ),
          ),
        },
        { description: 'Another source of credentials, which wins over the Secret.' },
      ),
    ),
    rabbitmqClusterReference,
  },
  {
    description: 'Where a standby of the commercial broker copies its definitions from. One for each broker.',
  },
);
type Spec = Static<typeof Schema>;

export const PARAMETER = 'schema_definition_sync_upstream';
const AT = `global-parameters/${PARAMETER}`;
const WHAT = 'schema replication upstream';
const LOGIN = 'spec.upstreamSecret';

export const schemaReplication = defineTopology({
  resource: SCHEMA_REPLICATIONS,
  spec: Schema,
  rules: [
    {
      cel:
        '!has(self.secretBackend) || !has(self.secretBackend.vault) || ' +
        "(self.secretBackend.vault.?secretPath.orValue('') != '' && self.?endpoints.orValue('') != '')",
      message: 'Vault needs both secretBackend.vault.secretPath and endpoints',
      field: 'secretBackend',
      holds: ({ secretBackend, endpoints }) =>
        !secretBackend?.vault || Boolean(secretBackend.vault.secretPath && endpoints),
    },
  ],
  identity: [],
  secrets: ({ spec }) => [spec.upstreamSecret?.name],

  *observe(context) {
    const upstream = yield* readUpstream(context);
    const endpoints = commaList(context.spec.endpoints || upstream.endpoints);
    if (endpoints.length === 0) {
      throw invalidSpec('spec.endpoints is required when the Secret has no endpoints');
    }
    const parameter = yield* read<JsonObject>(context.broker, AT);
    return { upstream, endpoints, found: parameter && (isObject(parameter.value) ? parameter.value : {}) };
  },

  decide({ broker }, { upstream, endpoints, found }) {
    const isInStep = found?.username === upstream.username && found.password === upstream.password;
    return converge<JsonObject>({
      what: WHAT,
      desired: { endpoints },
      observed: found && { endpoints: found.endpoints },
      fields: [secretField(LOGIN, upstream.version, isInStep)],
      put(value, held) {
        const { username, password } = found && isHeld(held, LOGIN) ? found : upstream;
        return put(broker, AT, { name: PARAMETER, value: { username, password, ...value } });
      },
    });
  },

  remove: ({ broker }) => eraseIfPresent(broker, WHAT, AT),
});

function* readUpstream({
  spec,
  object,
  options,
}: Context<Spec>): Reads<Login & { version: string; endpoints?: string }> {
  const vaultPath = spec.secretBackend?.vault?.secretPath;
  if (vaultPath) return yield* readVaultLogin(options.vault, vaultPath, object.metadata.namespace);
  if (!spec.upstreamSecret?.name) {
    throw invalidSpec('spec.upstreamSecret or spec.secretBackend.vault is required');
  }
  const secret = yield* requireSecret(object.metadata.namespace, spec.upstreamSecret.name);
  return {
    ...requireLogin(secret),
    endpoints: secretValue(secret, 'endpoints'),
    version: versionOf(secret),
  };
}
