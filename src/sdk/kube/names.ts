/** The name of a namespace. */
export const DNS_LABEL = /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/;
/** The name of most other objects. */
export const DNS_SUBDOMAIN = /^(?!.{254})[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/;

/** The start of a name, for a shorter name or a label. Neither may end in a dot or a hyphen. */
export function truncateName(name: string, length: number): string {
  return name.slice(0, length).replace(/[.-]+$/, '');
}
