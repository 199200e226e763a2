import { commaList } from '../data/lists.ts';
import { list } from './kube/client.ts';
import type { KubeObject, Resource } from './kube/objects.ts';
import type { Settings } from './provider.ts';
import type { Reads } from './requests.ts';

const DEPLOYMENTS: Resource = { apiVersion: 'apps/v1', kind: 'Deployment', plural: 'deployments' };

type Deployment = KubeObject<{ template?: { spec?: { containers?: { args?: string[] }[] } } }>;

/** For `doctor`: a list as this command was given it, together with what the installed service was. */
export function* givenOrInstalled(settings: Settings, name: string): Reads<string[]> {
  const flag = `--${name}=`;
  const installed = (yield* list<Deployment>(DEPLOYMENTS, { maxAge: 60_000 }))
    .flatMap(({ spec }) => spec.template?.spec?.containers ?? [])
    .flatMap(({ args = [] }) => args.filter((argument) => argument.startsWith(flag)))
    .flatMap((argument) => commaList(argument.slice(flag.length)));
  return [...settings.list(name), ...installed];
}
