import { isObject, type Json } from '../../../../data/json.ts';
import { lossOf, type Loss } from '../../../../sdk/kind.ts';
import { orProblem, type Reads } from '../../../../sdk/requests.ts';
import { Problem } from '../../../../sdk/verdict.ts';
import { path, unreadable, type Api } from '../../api.ts';

const BUILT_IN = /^(__|_schemas$|instaclustr-)/;

export function* listTopics(
  id: string,
  read: (purpose: string, target: string) => Reads<Json | undefined>,
): Reads<string[]> {
  const purpose = `list the topics of cluster ${id}`;
  const body = yield* read(purpose, path`/data-sources/kafka_cluster/${id}/topics/v2`);
  if (!Array.isArray(body) || !body.every(isObject)) throw unreadable(purpose);
  const names = body.flatMap(({ topicNames }) => topicNames ?? []);
  if (!names.every((name) => typeof name === 'string')) throw unreadable(purpose);
  return names;
}

export const isBuiltIn = (topic: string): boolean => BUILT_IN.test(topic);

export function* topicsLost(api: Api, id: string): Reads<Loss[]> {
  const names = yield* orProblem(listTopics(id, (purpose, target) => api.lookUp(purpose, target)));
  return [
    names instanceof Problem
      ? { what: 'topics' }
      : lossOf('topics', names.filter((name) => !isBuiltIn(name)).sort()),
  ];
}
