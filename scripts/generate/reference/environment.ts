import { glossary, page, section } from './markdown.ts';

export function environmentPage(): string {
  return page(
    'Environment variables',
    "Every [flag](commands.md) can also be given as a variable: `--log-level` is `HAWSER_LOG_LEVEL`, and the flag wins. `NO_COLOR` turns colour off. The RabbitMQ provider also reads [the topology operator's variables](rabbitmq/README.md#environment-variables).",
    section(
      'The kubeconfig',
      "Hawser uses the current context of `KUBECONFIG` or `~/.kube/config`, and otherwise the Pod's ServiceAccount. A command says so if `KUBECONFIG` names a file without one. Hawser sends the user's `as`, `as-uid`, `as-groups` and `as-user-extra`.",
      "An `exec` plugin is run as kubectl runs it: once, and again when its credentials expire or are refused. It writes to Hawser's standard error, and a command waits for as long as a sign-in takes. It is not run for a user who also has a token, a password or a certificate.",
      "When the API server answers 429 with `Retry-After`, Hawser waits and tries again, up to ten times and within the request's deadline. It does the same for a read that gets a 5xx with that header.",
    ),
    section(
      'Proxies',
      'The service and the commands follow these as kubectl and Helm do: for the API server, every external system, Vault, and chart sources over http and https. The lower-case names work too. [Install](/guides/install.md#behind-a-proxy) has an example.',
      glossary(['Variable', 'Meaning'], {
        HTTPS_PROXY:
          'The proxy for `https` addresses: `HOST:PORT`, or an `http`, `https` or `socks5` URL, which may hold a login. Anything else is refused at start-up. The SOCKS client is experimental, and says so once on standard error.',
        HTTP_PROXY:
          "The same for `http` addresses. The proxy can read what is sent there, a broker's password included.",
        NO_PROXY:
          'What is reached directly, separated by commas. `example.com` covers that name and all below it, and `.example.com` only those below. An address or a name may have a port. A range such as `10.96.0.0/12` covers hosts that are written as addresses, not names that resolve to them. `*` covers everything.',
      }),
      "- `localhost`, loopback addresses, hosts that `--connect-to` reroutes, git over ssh and the issuer of a kubeconfig's `oidc` auth provider are always reached directly.",
      "- A kubeconfig's `proxy-url`, a chart's `proxy_server` and `VAULT_PROXY_ADDR` each take the place of all three variables.",
      "- A Redpanda that is [allowed as its namespace's own](/redpanda/properties.md#allow-a-host) is reached directly, since Hawser must check its address.",
      "- Unlike Go, Hawser ignores a final dot in a name, so `.cluster.local` also covers a Redpanda broker's `cluster.local.`.",
      '- If the proxy has a certificate of its own, or replaces those of the external systems, add its CA with `caBundleConfigMap` or `--ca-file`. The API server is verified by the kubeconfig alone.',
      "- Before Hawser asks a proxy for a host, it refuses a link-local address, a name that resolves to one within a second, and the names of Google's and Amazon's metadata services. The proxy resolves the name itself and may get another answer, so have it refuse those addresses too.",
    ),
  );
}
