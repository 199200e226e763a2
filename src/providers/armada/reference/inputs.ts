import type { Notes } from '../../../sdk/reference.ts';

export const INPUT_FIELDS = {
  'source.version':
    'A range is written as `1.x`, `^1.2` or `>=1.2, <2, !=1.4.0`, and the highest version that fits is installed. A pre-release fits only a range that names one, such as `>=1.0.0-0`. A digest starts with `sha256:`.',
  'source.proxy_server': "It takes the place of Hawser's proxy variables.",
  'values_from[].target_path':
    'The path is written as for `helm --set`, so `files.app\\.conf` has a dot in its key. The text is used exactly, with any final newline, and never as a number or a list.',
  'values_from[].optional':
    'A missing key is still an error. **Deleting an optional Secret or ConfigMap upgrades the release without its values.**',
};

export const INPUT_NOTES: Notes = {
  Sources: [
    [
      '| `type` | `location` |',
      '|---|---|',
      "| `helm` | A repository's http or https URL |",
      '| `oci` | `oci://HOST/PATH/CHART` |',
      '| `git` | An http, https or ssh URL, or `user@host:path` |',
      '| `tar` | The http or https URL of a tar archive, gzipped or not |',
      '| `local` | A folder under an `--armada-chart-root`, such as a ConfigMap volume |',
    ].join('\n'),
    'Hawser checks a branch or a tag by its tip, and an archive or an index by its ETag, or without one by fetching it. It never asks again for a commit or a digest. An archive must have the digest that its index or manifest lists. `--ca-file` and `--connect-to` apply to http and https.',
    "A release is upgraded when the chart's files, a dependency's files or the values differ. So packing a chart again, or a commit elsewhere in its repository, changes nothing. An archive with the chart in a folder at its top counts as packaged, and Helm gets all its files. For any other source, each chart's `.helmignore` applies.",
    'While a source cannot be read, a chart that is deployed from its present spec stays Ready, with the message in `status.warnings`.',
  ],
  Credentials: [
    'Hawser reads the Secret of `source.secret_ref` as the deployer. It takes the keys that Flux reads, and a Secret with none of them is `InvalidSecret`:',
    [
      '| Keys | For |',
      '|---|---|',
      "| `username`, `password` | Basic authentication, and a registry's token service |",
      '| `bearerToken` | A server that takes a token as it is |',
      "| `.dockerconfigjson` | A pull Secret. The entry for the source's host is used |",
      "| `ca.crt` | A CA to trust beside the system's and `--ca-file` |",
      '| `tls.crt`, `tls.key` | A client certificate |',
      '| `identity`, `known_hosts` | git over ssh, with a key that has no passphrase. Without them, `--armada-ssh-key` and `--armada-ssh-known-hosts` are used |',
    ].join('\n'),
    'A login or a client certificate goes only to the origin of `location`, and to the token service that a registry names. It follows neither a redirect nor an index to another origin.',
  ],
  Dependencies: [
    "The source of each ArmadaChart in `dependencies` replaces a vendored subchart of its name. That ArmadaChart is neither installed nor waited for. A name without such an object must be in the chart's `charts/`, or be a folder directly under a chart root.",
    'Hawser fetches a dependency in `Chart.yaml` that is still not in `charts/`, at the version in `Chart.lock` while that fits. Its `repository` must be an http, https or `oci://` URL, or a relative `file://` path inside the same source. As with `helm dependency build`, it must bring its own dependencies.',
    "It is fetched with the chart's CA and proxy, and with its login only at the same origin. For another login, write an ArmadaChart with its own `secret_ref`, and name that in `dependencies`.",
  ],
  Values: [
    'Hawser reads the Secrets and ConfigMaps of `values_from` as the deployer. While one cannot be read, the release stays as it is. Recreating a Secret upgrades the release, because its uid goes into `status.release.digest` to keep its values from being guessed.',
    "Values reach Helm on standard input. Only an integer past 2^53, which Helm would round there, is repeated as a `--set` argument. Helm's errors lose the values that it rejects, and those of four characters or more that the release or the namespace's Secrets hold. A webhook's refusal loses those of every rendered object too. While those cannot be read, its words are left out. A template's error keeps only the chart's words and Go's.",
    "For a chart with `values_from`, `status.drift` shows only paths. An object's name is shown even if a template derived it from a secret value.",
  ],
  'Order of upgrades': [
    'When a branch, a range, a dependency or a Secret changes under enabled charts, the first chart to notice waits `--armada-settle`. It then reads the sources and values of the charts before it, and waits until each that has changed is ready. It also waits while one of those sources cannot be read.',
    'An edit to an enabled chart goes at once. If it brings a new commit with it, the earlier charts on that branch go first, unless they have failed.',
  ],
  Limits: [
    'Hawser refuses these sources with `SourceRefused`, and leaves nothing on disk:',
    [
      '- An archive entry or link that leaves its folder, and a link out of a repository or a chart root.',
      '- A git location or reference that reads as an option, or names another transport.',
      '- A git submodule or a Git LFS pointer inside the chart, since neither is fetched. One that `.helmignore` covers, or that a dependency replaces, is allowed.',
      '- A link-local address, and a redirect from https to http.',
      '- More than 100 MiB fetched, 500 MiB unpacked, 100,000 files, or 100 charts in a tree of dependencies.',
      '- An `index.yaml` of more than 32 MiB, or with more than 8 MiB of entries for the chart.',
    ].join('\n'),
    "A fetch is given up after 5 minutes. A source stays in the temporary folder until it has been unused for an hour. Sources and runs together take at most 2 GiB there, and the least recently used source makes room. In Hawser's chart, that volume has a `sizeLimit` of 3 GiB.",
    'Hawser neither waits for nor checks the objects of a template whose output it cannot read, and names the template in `status.warnings`. That includes output past 2 MiB or 250,000 values for an object, or 8 MiB or a million values for the release.',
    'A reference in a `values.schema.json` never opens a file. Hawser fetches an http or https reference itself, under the rules for sources, and gives Helm the copy. One that is refused or cannot be fetched fails the run, if Helm needs it. Each schema may have 5 MiB and 200,000 values, and at most 100 are fetched.',
  ],
};
