import { stringifyJson, textIn, type JsonObject } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import { objectName } from '../../../../sdk/importer.ts';
import { label } from '../../broker/prerequisites.ts';
import { VHOSTS } from '../../resources.ts';
import { inhabitedVhosts, table, type Definitions } from '../definitions.ts';
import { leftOut, tagsOf, type Draft, type Drafted } from './draft.ts';

export const LIMITS = 'vhost-limits';
const STOCK_DESCRIPTION = 'Default virtual host';

export function draftVhosts(definitions: Definitions): Drafted {
  const { vhosts, parameters } = definitions;
  const limits = new Map(
    parameters.filter(({ component }) => component === LIMITS).map((one) => [one.vhost, table(one.value)]),
  );
  const described = new Set(vhosts.map(({ name }) => name));
  const undescribed = [...inhabitedVhosts(definitions)].filter(
    (name) => !described.has(name) && (name !== '/' || limits.has(name)),
  );
  return {
    drafts: vhosts.flatMap((one) => vhost(one, limits.get(one.name) ?? {})),
    notes: [
      ...vhosts.flatMap((one) => omissions(one, limits.has(one.name))),
      ...undescribed.map((name) =>
        leftOut(
          `${label('vhost', name)}${limits.has(name) ? ', with its limits' : ''}`,
          'the export does not describe it, and what is in it waits until it exists',
        ),
      ),
    ],
  };
}

function vhost(entry: JsonObject, limits: JsonObject): Draft[] {
  const name = textIn(entry.name);
  const metadata = table(entry.metadata);
  const type = metadata.default_queue_type;
  const settings = {
    tracing: entry.tracing || undefined,
    tags: tagsOf({ ...entry, ...metadata }),
    defaultQueueType: type === 'quorum' || type === 'stream' ? type : undefined,
    limits: unlessEmpty({ connections: limits['max-connections'], queues: limits['max-queues'] }),
  };
  if (name === '/' && !unlessEmpty(settings)) return [];
  return [
    { resource: VHOSTS, name: objectName(name), what: label('vhost', name), spec: { name, ...settings } },
  ];
}

function* eachOmission(entry: JsonObject, hasLimits: boolean): Generator<[string, string]> {
  const metadata = table(entry.metadata);
  const { description, protected_from_deletion: isProtected } = { ...entry, ...metadata };
  const noField = 'a Vhost has no field for it, so the broker keeps it but would not get it back';
  if (description && description !== STOCK_DESCRIPTION) yield ['description', noField];
  if (isProtected === true) yield ['deletion protection', noField];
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

function omissions(entry: JsonObject, hasLimits: boolean): string[] {
  const what = label('vhost', textIn(entry.name));
  return [...eachOmission(entry, hasLimits)].map(([part, why]) => leftOut(`${part} of ${what}`, why));
}
