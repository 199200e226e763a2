import { textIn } from '../../../data/json.ts';
import { leftOut } from '../../../resource/import.ts';
import { inhabitedVhosts, parametersOf, type Definitions } from '../broker/definitions.ts';
import { UPSTREAM } from '../kinds/links/federation.ts';
import { UPSTREAM_SET } from '../kinds/links/federation-links.ts';
import { SHOVEL } from '../kinds/links/shovel.ts';
import { OPERATOR_POLICY } from '../kinds/operator-policy.ts';
import { LIMITS } from '../kinds/vhost-export.ts';
import { label } from '../label.ts';

const WITH_A_KIND = [UPSTREAM.component, UPSTREAM_SET, SHOVEL.component, OPERATOR_POLICY, LIMITS];
/** The components in which the broker keeps records of its own. */
const BOOKKEEPING = ['exchange-delete-in-progress'];
const NO_KIND = 'there is no kind for it';

/** Notes on all that an export holds or implies, and no kind lists. */
export function omissions(definitions: Definitions): string[] {
  const { vhosts, parameters } = definitions;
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
  ].sort();
}
