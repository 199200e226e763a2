import { textIn, type JsonObject } from '../../data/json.ts';
import { invalidSpec } from '../../sdk/verdict.ts';
import { nameFault } from './api.ts';
import { table } from './broker/definitions.ts';

const NAME_FIELDS = ['name', 'vhost', 'source', 'destination'];

/** Only the broker itself gives a queue or an exchange such a name. */
export const isReserved = (name: string): boolean => name.startsWith('amq.');

export function isBuiltInExchange(name: string): boolean {
  return /^(amq\.(direct|fanout|topic|headers|match|rabbitmq\..*))?$/.test(name);
}

export function requireAddressable(spec: object): void {
  for (const [field, name] of Object.entries(spec)) {
    if (NAME_FIELDS.includes(field) && typeof name === 'string') requireName(`spec.${field}`, name);
  }
}

export function requireName(field: string, name: string): void {
  const fault = nameFault(name);
  if (fault) throw invalidSpec(`${field} ${fault}`);
}

/** Why a spec that was made from an export could not be applied, beyond what its schema tells. */
export function faultIn(spec: JsonObject): string | undefined {
  const names = { ...spec, exchange: table(spec.permissions).exchange } as JsonObject;
  for (const field of [...NAME_FIELDS, 'user', 'exchange']) {
    const fault = names[field] !== undefined && nameFault(textIn(names[field]));
    if (fault) return `its ${field === 'name' ? '' : `${field}'s `}name ${fault}`;
  }
  // The setting would be taken off the broker as soon as the manifest was applied.
  const [unset] =
    Object.entries(table(spec.arguments ?? spec.definition)).find(([, value]) => value === null) ?? [];
  return unset === undefined ? undefined : `its ${unset} is null, which Kubernetes would drop`;
}
