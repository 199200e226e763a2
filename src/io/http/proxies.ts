import { BlockList, isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import { PROXY_FORMS, proxyUrl } from '../../data/urls.ts';
import { SettingError } from '../../sdk/provider.ts';
import { plainHost } from './address.ts';

export type Environment = Record<string, string | undefined>;

/** The proxy for an origin, or undefined to connect directly. */
export type ProxyChoice = (origin: URL) => URL | undefined;

type Exemption = (host: string, port: string) => boolean;

const LOOPBACK = 'localhost,127.0.0.0/8,::1';

/**
 * `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` as Go reads them, so that Hawser goes where kubectl and Helm go.
 * undici's own reading has no address ranges, and would send loopback to the proxy.
 * @returns undefined when no proxy is set.
 */
export function proxiesIn(environment: Environment): ProxyChoice | undefined {
  const valueOf = (name: string): string => environment[name] || environment[name.toLowerCase()] || '';
  const [https, http] = ['HTTPS_PROXY', 'HTTP_PROXY'].map((name) => {
    const proxy = proxyUrl(valueOf(name));
    // The value is not quoted, since it may hold a password.
    if (!proxy && valueOf(name).trim()) throw new SettingError(`${name} must be ${PROXY_FORMS}`);
    return proxy;
  });
  if (!https && !http) return undefined;

  const exemptions = `${LOOPBACK},${valueOf('NO_PROXY')}`.split(',').map((entry) => exemption(entry.trim()));
  return ({ protocol, hostname, port }) => {
    const [proxy, usualPort] = protocol === 'https:' ? [https, '443'] : [http, '80'];
    const host = plainHost(hostname);
    return exemptions.some((covers) => covers(host, port || usualPort)) ? undefined : proxy;
  };
}

/** An entry that makes no sense covers nothing. */
function exemption(entry: string): Exemption {
  if (entry === '*') return () => true;
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (isIP(network)) return within(network, Number(bits));

  const [, written = entry, onlyPort] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  const name = plainHost(written);
  const covers = isIP(name) ? within(name) : under(name);
  return (host, port) => covers(host) && (onlyPort === undefined || onlyPort === port);
}

function within(network: string, bits?: number): (host: string) => boolean {
  const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 4 ? 'ipv4' : 'ipv6');
  const width = isIP(network) === 4 ? 32 : 128;
  const range = new BlockList();
  if ((bits ?? width) <= width) range.addSubnet(network, bits ?? width, familyOf(network));
  return (host) => isIP(host) !== 0 && range.check(host, familyOf(host));
}

/** `example.com` covers itself and all below it; `.example.com` and `*.example.com` only what is below. */
function under(name: string): (host: string) => boolean {
  const bare = name.replace(/^\*?\./, '');
  const domain = domainToASCII(bare);
  return (host) =>
    domain !== '' && !isIP(host) && (host.endsWith(`.${domain}`) || (host === domain && bare === name));
}
