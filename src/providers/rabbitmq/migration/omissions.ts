import { textIn } from '../../../data/json.ts';
import { unlessEmpty } from '../../../data/lists.ts';
import { leftOut } from '../../../resource/import.ts';
import { inhabitedVhosts, parametersOf, table, type Definitions } from '../broker/definitions.ts';
import { label } from '../broker/prerequisites.ts';
import { UPSTREAM } from '../kinds/links/federation.ts';
import { SHOVEL } from '../kinds/links/shovel.ts';
import { OPERATOR_POLICY } from '../kinds/operator-policy.ts';
import { PARAMETER } from '../kinds/schema-replication.ts';
import { LIMITS } from '../kinds/vhost-export.ts';

const WITH_A_KIND = [UPSTREAM.component, SHOVEL.component, OPERATOR_POLICY, LIMITS];
/** The components and global parameters in which the broker keeps records of its own. */
const BOOKKEEPING = ['internal_cluster_id', 'imported_definition_hash_value', 'exchange-delete-in-progress'];
const NO_KIND = 'there is no kind for it';

/** Notes on all that an export holds or implies, and no kind lists. */
export function omissions(definitions: Definitions): string[] {
  const { vhosts, parameters, global_parameters: globals } = definitions;
  const limited = new Set(parametersOf(definitions, LIMITS).map(({ vhost }) => vhost));
  const described = new Set(vhosts.map(({ name }) => name));
  return [
    ...[...inhabitedVhosts(definitions)]
      .filter((name) => !described.has(name) && (name !== '/' || limited.has(name)))
      .map((name) =>
        leftOut(
          `${label('vhost', name)}${limited.has(name) ? ', with its limits' : ''}`,
          'the export does not describe it, and what is in it waits until it exists',
        ),
      ),
    ...parameters
      .filter(({ component }) => ![...WITH_A_KIND, ...BOOKKEEPING].includes(textIn(component)))
      .map(({ component, name, vhost }) =>
        leftOut(label(`${textIn(component)} parameter`, textIn(name), textIn(vhost)), NO_KIND),
      ),
    ...globals
      .filter(({ name }) => ![PARAMETER, ...BOOKKEEPING].includes(textIn(name)))
      .filter(({ name, value }) => name !== 'cluster_tags' || unlessEmpty(table(value)))
      .map(({ name }) => leftOut(label('global parameter', textIn(name)), NO_KIND)),
  ].sort();
}
