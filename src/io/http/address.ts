import { BlockList, isIP } from 'node:net';

const linkLocal = new BlockList();
linkLocal.addSubnet('169.254.0.0', 16, 'ipv4');
linkLocal.addSubnet('fe80::', 10, 'ipv6');
// EC2's metadata service over IPv6, which is not link-local but serves the same credentials.
linkLocal.addAddress('fd00:ec2::254', 'ipv6');

/** Why a tenant may not name this address, if so. A name passes here, and is checked once resolved. */
export function refusedAddress(host: string): string | undefined {
  const address = host.replace(/^\[|\]$/g, '').replace(/%.*/, '');
  // Most addresses end here, and `BlockList` makes a native object for each one that it is asked about.
  if (!/^169\.|:/.test(address)) return undefined;
  const family = isIP(address);
  if (family === 0 || !linkLocal.check(address, family === 4 ? 'ipv4' : 'ipv6')) return undefined;
  return `${address} is a link-local address`;
}

/** The clouds' names for their metadata service, which a proxy may resolve where Hawser does not. */
const METADATA_NAMES = /^(metadata(\.google\.internal|\.goog)?|instance-data(\.[\w.-]+\.internal)?)$/;

/**
 * Why a proxy may not be asked for this host on a tenant's behalf, if so.
 * @param addresses what the host resolves to here. It may be nothing, since the proxy resolves it itself.
 */
export function refusedThroughProxy(host: string, addresses: readonly string[]): string | undefined {
  const name = plainHost(host);
  if (METADATA_NAMES.test(name)) return `${name} stands for a link-local address`;
  return [name, ...addresses].map(refusedAddress).find(Boolean);
}

/** Why a tenant may not name this URL, if so. */
export function refusedUrl(text: string): string | undefined {
  if (!URL.canParse(text)) return 'it is not a valid URL';
  const { protocol, hostname } = new URL(text);
  return protocol === 'http:' || protocol === 'https:'
    ? refusedAddress(hostname)
    : 'only http and https are allowed';
}

/** One of curl's `--connect-to` rules. An empty part matches anything, or changes nothing. */
export interface ConnectTo {
  host: string;
  port: string;
  toHost: string;
  toPort: string;
}

export function parseConnectTo(text: string): ConnectTo | undefined {
  const parts = /^(\[[^\]]*\]|[^:]*):(\d*):(\[[^\]]*\]|[^:]*):(\d*)$/.exec(text);
  if (!parts) return undefined;
  const [, host = '', port = '', toHost = '', toPort = ''] = parts;
  return { host: plainHost(host), port, toHost: plainHost(toHost), toPort };
}

export function destination(
  connectTo: readonly ConnectTo[],
  host: string,
  port: string,
): { host: string; port: string } {
  const name = plainHost(host);
  const rule = connectTo.find(
    (one) =>
      (one.port === '' || one.port === port) &&
      (one.host === '' ||
        one.host === name ||
        (one.host.startsWith('*.') && name.endsWith(one.host.slice(1)))),
  );
  return { host: rule?.toHost || host, port: rule?.toPort || port };
}

export function portOf({ protocol, port }: { protocol: string; port: string }): string {
  return port || (protocol === 'https:' ? '443' : '80');
}

/** As a certificate has it: no brackets, no final dot. */
export function plainHost(host: string): string {
  return host.toLowerCase().replace(/^\[|\]$|\.$/g, '');
}
