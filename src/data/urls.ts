/** Completes "... must be". */
export const PROXY_FORMS = 'HOST:PORT, or an http, https or socks5 URL';

/** A proxy's address as Go's clients take it, or undefined if it is none. */
export function proxyUrl(text: string): URL | undefined {
  // With either spelling of SOCKS, it is the proxy that resolves names.
  const given = text.trim().replace(/^socks5h:/i, 'socks5:');
  const whole = given.includes('://') ? given : `http://${given}`;
  return /^(https?|socks5):\/\/[^/]/i.test(whole) && URL.canParse(whole) ? new URL(whole) : undefined;
}

/** An http or https address to which paths are added: it has no credentials, query or fragment. */
export const BASE_URL = /^https?:[/][/][^/?#@\s]+([/][^?#\s]*)?$/;

export const isWebUrl = (text: string): boolean => /^https?:\/\//i.test(text) && URL.canParse(text);
export const isBaseUrl = (text: string): boolean => BASE_URL.test(text) && URL.canParse(text);
export const withoutFinalSlash = (url: string): string => url.replace(/\/+$/, '');
export const withoutFinalDot = (host: string): string => host.replace(/\.$/, '');
