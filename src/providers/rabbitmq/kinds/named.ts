import { textIn, type JsonObject } from '../../../data/json.ts';
import type { Rule } from '../../../sdk/schema.ts';
import { objectName } from '../../../sdk/tooling/importer.ts';
import type { Found } from '../../../sdk/tooling/inventory.ts';
import { path, put, read } from '../api.ts';
import { eraseSeen } from '../deletion.ts';
import { label } from '../label.ts';
import type { BrokerResource, Context } from '../parent.ts';
import { NAME_RULES, type Named } from '../schema.ts';

const POLICY_OF_AMAZON_MQ = /^(AWS-DEFAULT-|default_operator_policy_AWS_managed$)/;

interface NamedInVhost extends Required<
  Pick<BrokerResource<Named, JsonObject>, 'describe' | 'get' | 'create' | 'update' | 'delete'>
> {
  key: string[];
  rules: Rule<Named>[];
  identify(this: void, entry: JsonObject): Pick<Found, 'name' | 'spec'>;
}

/**
 * What is the same for every resource at `/api/<collection>/<vhost>/<name>`.
 * @param query for reading one.
 */
export function namedInVhost(noun: string, collection: string, query = ''): NamedInVhost {
  const at = ({ vhost, name }: Named): string => `${collection}/${path`${vhost}/${name}`}`;
  const write = ({ broker, spec }: Context<Named>, body: JsonObject) => put(broker, at(spec), body);
  return {
    key: ['name', 'vhost'],
    rules: NAME_RULES,
    describe: ({ name, vhost }) => label(noun, name, vhost),
    get: ({ broker, spec }) => read(broker, at(spec) + query),
    create: write,
    update: { update: write },
    delete: ({ broker, spec }) => eraseSeen(broker, at(spec)),
    identify: identifyInVhost,
  };
}

export function identifyInVhost(entry: JsonObject): Pick<Found, 'name' | 'spec' | 'unmanaged'> {
  const [name, vhost] = [textIn(entry.name), textIn(entry.vhost)];
  return {
    name: vhost === '/' ? objectName(name) : objectName(vhost, name),
    spec: { name, vhost },
    unmanaged: 'pattern' in entry && POLICY_OF_AMAZON_MQ.test(name) ? 'Amazon MQ manages it' : undefined,
  };
}
