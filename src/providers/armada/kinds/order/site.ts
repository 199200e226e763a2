import { isA, isSameObject, type KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { candidates, listInScope } from '../../lookup.ts';
import { CHARTS, GROUPS, MANIFESTS } from '../../resources.ts';
import type { Options } from '../../settings.ts';
import type { Member } from './progress.ts';
import { isSequenced, memberNames, type List } from './spec.ts';

/** Every Armada object within reach of one namespace, read from the API server, and how they are ordered. */
export class Site {
  charts: Member[] = [];
  groups: List[] = [];
  manifests: List[] = [];

  static *read(namespace: string, options: Options): Reads<Site> {
    const site = new Site();
    // Lists before their members, so that no list looks further along than they do.
    site.manifests = yield* listInScope<List>(MANIFESTS, namespace, options);
    site.groups = yield* listInScope<List>(GROUPS, namespace, options);
    site.charts = yield* listInScope<Member>(CHARTS, namespace, options);
    return site;
  }

  /** All objects of the kind that `list` holds, whether it names them or not. */
  poolOf(list: KubeObject): Member[] {
    if (isA(list, CHARTS)) return [];
    return isA(list, MANIFESTS) ? this.groups : this.charts;
  }

  /** Undefined where a name means nothing, or more than one thing. */
  resolve(list: List): (Member | undefined)[] {
    return memberNames(list).map((name) => {
      const found = candidates(this.poolOf(list), list.metadata.namespace, name);
      return found.length === 1 ? found[0] : undefined;
    });
  }

  membersOf(list: List): Member[] {
    return this.resolve(list).filter((member) => member !== undefined);
  }

  listsNaming(member: KubeObject): List[] {
    if (isA(member, MANIFESTS)) return [];
    const lists = isA(member, CHARTS) ? this.groups : this.manifests;
    return lists.filter((list) => this.membersOf(list).some((one) => isSameObject(one, member)));
  }

  /** The objects of its kind that come before and after a chart or a group. Where lists disagree, neither. */
  around(member: KubeObject): { earlier: Member[]; later: Member[] } {
    const orders = this.#orders(member);
    const later = following(member, orders);
    const earlier = following(
      member,
      orders.map((stages) => stages.toReversed()),
    );
    const only = (these: Map<string, Member>, others: Map<string, Member>): Member[] =>
      [...these].filter(([uid]) => !others.has(uid)).map(([, one]) => one);
    return { earlier: only(earlier, later), later: only(later, earlier) };
  }

  /** Each order is a row of stages, and each stage the objects that may go at once. */
  #orders(member: KubeObject): Member[][][] {
    const singly = (list: List): Member[][] => this.membersOf(list).map((one) => [one]);
    if (!isA(member, CHARTS)) return this.manifests.map(singly);
    const byGroup = (manifest: List): Member[][] =>
      this.membersOf(manifest).map((group) => this.membersOf(group as List));
    return [...this.groups.filter(isSequenced).map(singly), ...this.manifests.map(byGroup)];
  }
}

function following(start: KubeObject, orders: Member[][][]): Map<string, Member> {
  const reached = new Map<string, Member>();
  const isReached = (one: Member): boolean => isSameObject(one, start) || reached.has(one.metadata.uid);
  for (let known = -1; known < reached.size;) {
    known = reached.size;
    for (const stages of orders) {
      const first = stages.findIndex((stage) => stage.some(isReached));
      for (const one of first === -1 ? [] : stages.slice(first + 1).flat())
        reached.set(one.metadata.uid, one);
    }
  }
  return reached;
}
