import { isBaseUrl, withoutFinalSlash } from '../../data/urls.ts';
import { SettingError, type Setting, type Settings } from '../../sdk/provider.ts';
import type { Login } from '../../sdk/requests.ts';

const DEFAULT_URL = 'https://api.instaclustr.com';
const DEFAULT_RATE = '5';

export const NAMESPACES_SETTING = 'instaclustr-namespaces';

/** What the administrator set. */
export interface Options {
  url: string;
  defaultAccount: Login | undefined;
  /** Who may use the default account. `*` is everyone. */
  namespaces: string[];
  requestsPerSecond: number;
  allowsCrossNamespace: boolean;
  kubevirt: boolean;
}

export const SETTINGS: Setting[] = [
  {
    name: 'instaclustr-url',
    type: 'text',
    default: DEFAULT_URL,
    description: "the address of Instaclustr's API",
  },
  {
    name: 'instaclustr-username',
    type: 'secret',
    description: 'the user name of the default Instaclustr account',
  },
  {
    name: 'instaclustr-api-key',
    type: 'secret',
    description: 'the provisioning key of the default Instaclustr account',
  },
  {
    name: NAMESPACES_SETTING,
    type: 'list',
    description: 'the namespaces that may use the default account, or * for all (default: none)',
  },
  {
    name: 'instaclustr-rate',
    type: 'text',
    default: DEFAULT_RATE,
    description: 'requests a second, for each account and replica',
  },
  {
    name: 'instaclustr-allow-cross-namespace',
    type: 'switch',
    description: "let Instaclustr objects refer to other namespaces without those namespaces' consent",
  },
  {
    name: 'kubevirt',
    type: 'switch',
    shapesManifests: true,
    description: 'build the machines of on-premises Instaclustr clusters with KubeVirt',
  },
];

export function mayUseDefaultAccount({ namespaces }: Options, namespace: string): boolean {
  return namespaces.includes('*') || namespaces.includes(namespace);
}

export function readOptions(settings: Settings): Options {
  // A command that makes no request, such as `manifests`, does not declare these.
  const url = withoutFinalSlash(settings.text('instaclustr-url') ?? DEFAULT_URL);
  if (!isBaseUrl(url)) {
    throw new SettingError(
      '--instaclustr-url must be an http or https address, without credentials or a query',
    );
  }
  const rate = settings.text('instaclustr-rate') ?? DEFAULT_RATE;
  const requestsPerSecond = Number(rate);
  if (!(requestsPerSecond > 0 && Number.isFinite(requestsPerSecond))) {
    throw new SettingError(`--instaclustr-rate must be a number above 0, not "${rate}"`);
  }
  const [username, password] = ['username', 'api-key'].map((name) =>
    settings.text(`instaclustr-${name}`)?.trim(),
  );
  if (!username !== !password) {
    throw new SettingError(
      'HAWSER_INSTACLUSTR_USERNAME and HAWSER_INSTACLUSTR_API_KEY must be given together',
    );
  }
  return {
    url,
    defaultAccount: username && password ? { username, password } : undefined,
    namespaces: settings.list(NAMESPACES_SETTING),
    requestsPerSecond,
    allowsCrossNamespace: settings.switch('instaclustr-allow-cross-namespace'),
    kubevirt: settings.switch('kubevirt'),
  };
}
