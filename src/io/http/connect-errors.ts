/** No connection came about, so nothing was sent. */
export class ConnectError extends Error {}

/** It was the proxy that could not be reached. The cause says why. */
export class ProxyUnreachable extends ConnectError {}

export class RefusedAddress extends Error {}

/** The status with which a proxy refused a tunnel. undici has it only in the words of its error. */
export function tunnelRefusal(error: Error): string | undefined {
  return /^Proxy response \((\d+)\)/.exec(error.message)?.[1];
}
