import { byText } from '../../../data/lists.ts';
import { listAll, manifestsOf } from '../../../resource/import.ts';
import { SettingError } from '../../../sdk/provider.ts';
import type { Importer } from '../../../sdk/tooling/importer.ts';
import type { Found } from '../../../sdk/tooling/inventory.ts';
import { Api } from '../api.ts';
import { kindsFor } from '../kinds/all.ts';
import { APPLICATIONS } from '../kinds/applications/all.ts';
import { describeCluster, readInventory } from '../kinds/inventory.ts';
import { readOptions } from '../settings.ts';

export const importer: Importer = {
  settings: [],
  *run({ settings }) {
    const options = readOptions(settings);
    if (!options.defaultAccount) {
      throw new SettingError(
        'Set HAWSER_INSTACLUSTR_USERNAME and HAWSER_INSTACLUSTR_API_KEY; a read-only key will do',
      );
    }
    const inventory = yield* readInventory(new Api(options, options.defaultAccount), APPLICATIONS);
    const kinds = kindsFor(options).filter(
      ({ resource }) => !APPLICATIONS.some(({ users }) => users === resource),
    );
    // Each cluster, followed by what is in it.
    const order = inventory.clusters.map(describeCluster);
    const placeOf = ({ what, needs }: Found): number => order.indexOf(needs?.[0] ?? what);
    const listed = (yield* listAll(kinds, inventory))
      .sort(byText(({ kind, needs }) => (needs ? kind.resource.kind : '')))
      .sort((a, b) => placeOf(a) - placeOf(b));
    const { manifests, notes } = manifestsOf(listed, false);
    return { manifests, notes: ['Users are left out, since their passwords cannot be read.', ...notes] };
  },
};
