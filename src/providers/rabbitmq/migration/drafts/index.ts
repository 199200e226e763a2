import { parseJson, sameJson, stringifyJson, textIn } from '../../../../data/json.ts';
import { byText } from '../../../../data/lists.ts';
import type { AnyKind } from '../../../../sdk/kind.ts';
import { isA } from '../../../../sdk/kube/objects.ts';
import { checkSpec } from '../../../../sdk/validation.ts';
import { nameFault } from '../../api.ts';
import type { ClusterReference } from '../../schema.ts';
import { table, type Definitions } from '../definitions.ts';
import { leftOut, type Draft, type Drafted } from './draft.ts';
import { draftParameters } from './parameters.ts';
import { draftPolicies } from './policies.ts';
import { draftRouting } from './routing.ts';
import { draftUsers } from './users.ts';
import { draftVhosts } from './vhosts.ts';

interface Terms {
  kinds: AnyKind[];
  rabbitmqClusterReference: ClusterReference;
  /** The login that the import was made with. */
  manager: string | undefined;
}

/** The drafts that can be applied, in the order of the kinds, and a note for all that is not among them. */
export function draftsOf(definitions: Definitions, terms: Terms): Drafted {
  const { kinds, rabbitmqClusterReference, manager } = terms;
  const policies = draftPolicies(definitions);
  const parts = [
    draftVhosts(definitions),
    draftRouting(definitions, policies),
    draftUsers(definitions, manager),
    draftParameters(definitions),
  ];
  const place = (draft: Draft): number => kinds.findIndex(({ resource }) => isA(resource, draft.resource));
  const distinct = onceEach([...policies, ...parts.flatMap(({ drafts }) => drafts)]);
  const checked = distinct.drafts
    .map((draft) => ({ ...draft, spec: { ...draft.spec, rabbitmqClusterReference } }) as Draft)
    .map((draft) => ({ ...draft, objection: draft.objection ?? faultIn(draft, kinds[place(draft)]) }))
    .sort(byText(({ name }) => name))
    .sort((a, b) => place(a) - place(b));
  const byWhat = new Map(checked.map((draft) => [draft.what, draft]));
  const drafts = checked.map((draft) => followingEnds(draft, byWhat));
  return {
    drafts: drafts.filter(({ objection }) => !objection),
    notes: [...drafts.flatMap(noteOn), ...[...parts, distinct].flatMap(({ notes }) => notes.toSorted())],
  };
}

function noteOn({ what, objection, onlyReported }: Draft): string[] {
  if (objection) return [leftOut(what, objection)];
  return onlyReported ? [`Gave the ${what} the drift policy report: ${onlyReported}`] : [];
}

/** Of several entries for one thing, the one that the broker would be left with. */
function onceEach(drafts: Draft[]): Drafted {
  const kept = new Map<string, Draft>();
  const notes = new Set<string>();
  for (const draft of drafts) {
    const { what, isDeclaredOnce, spec, secret } = draft;
    const earlier = kept.get(what);
    if (!earlier || !isDeclaredOnce) kept.set(what, draft);
    if (earlier && !sameJson([earlier.spec, earlier.secret], [spec, secret])) {
      notes.add(`Took the ${isDeclaredOnce ? 'first' : 'last'} of the entries for the ${what}, which differ`);
    }
  }
  return { drafts: [...kept.values()], notes: [...notes] };
}

function followingEnds(draft: Draft, byWhat: Map<string, Draft>): Draft {
  const ends = (draft.ends ?? []).flatMap((what) => byWhat.get(what) ?? []);
  const absent = ends.find(({ objection }) => objection);
  if (absent) return { ...draft, objection: `one of its ends, the ${absent.what}, is left out` };
  const fleeting = ends.find(({ onlyReported, isDeclaredOnce }) => onlyReported && isDeclaredOnce);
  return fleeting ? { ...draft, onlyReported: `it goes with the ${fleeting.what}` } : draft;
}

/** A setting that a manifest cannot hold would be taken off the broker as soon as the manifest was applied. */
function faultIn({ spec, secret }: Draft, kind: AnyKind | undefined): string | undefined {
  const names = {
    name: spec.name ?? secret?.data.username,
    "vhost's name": spec.vhost,
    "source's name": spec.source,
    "destination's name": spec.destination,
    "user's name": spec.user,
    "exchange's name": table(spec.permissions).exchange,
  };
  for (const [which, name] of Object.entries(names)) {
    const fault = name !== undefined && nameFault(textIn(name));
    if (fault) return `its ${which} ${fault}`;
  }
  const [unset] =
    Object.entries(table(spec.arguments ?? spec.definition)).find(([, value]) => value === null) ?? [];
  if (unset !== undefined) return `its ${unset} is null, which Kubernetes would drop`;
  return kind && checkSpec(kind, parseJson(stringifyJson(spec))).faults[0]?.message;
}
