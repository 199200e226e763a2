/** `queue "orders" in vhost "shop"`. */
export function label(type: string, name: string, vhost?: string): string {
  return `${type} ${JSON.stringify(name)}${vhost === undefined ? '' : ` in ${label('vhost', vhost)}`}`;
}
