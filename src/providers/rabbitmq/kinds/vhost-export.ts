import { stringifyJson, textIn, type JsonObject } from '../../../data/json.ts';
import { unlessEmpty } from '../../../data/lists.ts';
import { leftOut } from '../../../resource/import.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { objectName } from '../../../sdk/tooling/importer.ts';
import type { Found } from '../../../sdk/tooling/inventory.ts';
import { parametersOf, table, type Definitions } from '../broker/definitions.ts';
import { label } from '../label.ts';
import { tagSet } from '../tags.ts';

export const LIMITS = 'vhost-limits';
const STOCK_DESCRIPTION = 'Default virtual host';

/** As the management API shows them, with the export's own entry beside that. */
export function* listVhosts({ vhosts }: Definitions): Reads<JsonObject[]> {
  return vhosts.map((entry) => {
    const { tags = entry.tags, default_queue_type: type } = table(entry.metadata);
    const isNotable = type === 'quorum' || type === 'stream';
    const { description, protected_from_deletion } = { ...entry, ...table(entry.metadata) };
    const isStock = entry.name === '/' && description === STOCK_DESCRIPTION;
    return {
      entry,
      description: isStock ? undefined : description || undefined,
      protected_from_deletion,
      tracing: entry.tracing,
      tags,
      default_queue_type: isNotable ? type : undefined,
    };
  });
}

export function identifyVhost(vhost: JsonObject, source: Definitions): Omit<Found, 'what'> {
  const entry = table(vhost.entry);
  const name = textIn(entry.name);
  const parameter = parametersOf(source, LIMITS).findLast((one) => one.vhost === name);
  const given = table(parameter?.value);
  const limits = unlessEmpty({ connections: given['max-connections'], queues: given['max-queues'] });
  const settings = [
    vhost.description,
    vhost.protected_from_deletion,
    vhost.tracing,
    vhost.default_queue_type,
  ];
  const isBlank = !settings.some(Boolean) && tagSet(vhost.tags).length === 0 && !limits;
  return {
    name: objectName(name),
    spec: { name, limits },
    isBuiltIn: name === '/' && isBlank,
    notes: [...omissions(entry, parameter !== undefined)].map(([part, why]) =>
      leftOut(`${part} of ${label('vhost', name)}`, why),
    ),
  };
}

function* omissions(entry: JsonObject, hasLimits: boolean): Generator<[string, string]> {
  const metadata = table(entry.metadata);
  const stated = metadata.default_queue_type ?? 'classic';
  // Some versions spell "none" as the last of these.
  if (!['quorum', 'stream', 'classic', 'undefined'].includes(textIn(stated)))
    yield ['default_queue_type', `${stringifyJson(stated)} is not quorum, classic or stream`];
  const type = entry.default_queue_type;
  if ((type === 'quorum' || type === 'stream') && type !== metadata.default_queue_type)
    yield ['default_queue_type', 'the broker reads it only from metadata'];
  if (!hasLimits && unlessEmpty(table(entry.limits)))
    yield ['limits', `the broker reads them only from the parameter ${LIMITS}`];
}
