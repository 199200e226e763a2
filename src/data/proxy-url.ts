/** Completes "... must be". */
export const PROXY_FORMS = 'HOST:PORT, or an http, https or socks5 URL';

/** A proxy's address as Go's clients take it, or undefined if it is none. */
export function proxyUrl(text: string): URL | undefined {
  // With either spelling of SOCKS, it is the proxy that resolves names.
  const given = text.trim().replace(/^socks5h:/i, 'socks5:');
  const whole = given.includes('://') ? given : `http://${given}`;
  return /^(https?|socks5):\/\/[^/]/i.test(whole) && URL.canParse(whole) ? new URL(whole) : undefined;
}
