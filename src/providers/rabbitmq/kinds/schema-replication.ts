import Type, { type Static } from 'typebox';
import { textIn, type JsonObject } from '../../../data/json.ts';
import { commaList } from '../../../data/lists.ts';
import { converge, GONE } from '../../../resource/define.ts';
import { diff, toBody, type FieldMap } from '../../../resource/field-map.ts';
import { isHeld, secretField } from '../../../sdk/fields.ts';
import { secretValue, versionOf } from '../../../sdk/kube/objects.ts';
import { requireLogin, requireSecret } from '../../../sdk/kube/secrets.ts';
import type { Login, Reads } from '../../../sdk/requests.ts';
import { objectOf, optionalObject, optionalText } from '../../../sdk/schema.ts';
import { invalidSpec } from '../../../sdk/verdict.ts';
import { put, read } from '../api.ts';
import { table } from '../broker/definitions.ts';
import { readVaultLogin } from '../broker/vault.ts';
import { erasing } from '../deletion.ts';
import { brokerKind, type Context } from '../parent.ts';
import { SCHEMA_REPLICATIONS } from '../resources.ts';
import { localReference, rabbitmqClusterReference } from '../schema.ts';

const Schema = objectOf(
  'Where a standby of the commercial broker copies its definitions from. One for each broker.',
  {
    upstreamSecret: Type.Optional(
      localReference(
        'A Secret in this namespace with a `username`, a `password` and, optionally, `endpoints`.',
      ),
    ),
    endpoints: optionalText(
      "The upstream's `host:port` addresses, separated by commas. Wins over the Secret's.",
    ),
    secretBackend: optionalObject('Another source of credentials, which wins over the Secret.', {
      vault: optionalObject('Credentials from Vault. Needs `endpoints`.', {
        secretPath: optionalText(
          'The path of a KV version 2 secret with a `username` and a `password`. `--rabbitmq-vault-paths` must allow it.',
        ),
      }),
    }),
    rabbitmqClusterReference,
  },
);
type Spec = Static<typeof Schema>;

export const PARAMETER = 'schema_definition_sync_upstream';
const AT = `global-parameters/${PARAMETER}`;
const WHAT = 'schema replication upstream';
const FIELDS: FieldMap[] = [{ spec: 'endpoints' }];
const LOGIN = 'spec.upstreamSecret';

export const schemaReplication = brokerKind({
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
  describe: () => 'schema replication',
  key: [],
  secrets: ({ spec }) => [spec.upstreamSecret?.name],

  *decide(context) {
    const upstream = yield* readUpstream(context);
    const endpoints = commaList(context.spec.endpoints || upstream.endpoints);
    if (endpoints.length === 0) {
      throw invalidSpec('spec.endpoints is required when the Secret has no endpoints');
    }
    const parameter = yield* read<JsonObject>(context.broker, AT);
    const found = parameter && table(parameter.value);
    const isInStep = found?.username === upstream.username && found.password === upstream.password;
    return converge({
      what: WHAT,
      fields: [...diff(FIELDS, { endpoints }, found), secretField(LOGIN, upstream.version, isInStep)],
      exists: found !== undefined,
      write(held) {
        const { username, password } = found && isHeld(held, LOGIN) ? found : upstream;
        const value = { username, password, ...toBody(FIELDS, { endpoints }, found, held) };
        return put(context.broker, AT, { name: PARAMETER, value });
      },
    });
  },

  *finalize({ broker }) {
    return (yield* read(broker, AT)) ? erasing(broker, WHAT, AT) : GONE;
  },

  *list({ global_parameters: parameters }) {
    return parameters
      .filter((one) => one.name === PARAMETER)
      .map(({ value }) => {
        const { username, password, endpoints } = table(value);
        const name = 'schema-replication';
        return {
          name,
          what: WHAT,
          spec: { upstreamSecret: { name }, endpoints: [endpoints].flat().map(textIn).join(',') },
          secrets: { [name]: { username: textIn(username), password: textIn(password) } },
        };
      });
  },
});

function* readUpstream(context: Context<Spec>): Reads<Login & { version: string; endpoints?: string }> {
  const { spec, object, options } = context;
  const vaultPath = spec.secretBackend?.vault?.secretPath;
  if (vaultPath) return yield* readVaultLogin(options.vault, vaultPath, object.metadata.namespace);
  if (!spec.upstreamSecret?.name) {
    throw invalidSpec('spec.upstreamSecret or spec.secretBackend.vault is required');
  }
  const secret = yield* requireSecret(object.metadata.namespace, spec.upstreamSecret.name);
  return { ...requireLogin(secret), endpoints: secretValue(secret, 'endpoints'), version: versionOf(secret) };
}
