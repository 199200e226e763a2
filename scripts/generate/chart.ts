import { sameJson } from '../../src/data/json.ts';
import { kindsOf, type Provider } from '../../src/sdk/provider.ts';
import { readSettings, type SettingValue } from '../../src/sdk/settings.ts';
import { controllers, DEFAULT_HOOK_URL } from '../../src/manifests/controllers.ts';
import { crds } from '../../src/manifests/crds.ts';
import { metacontrollerRules, serviceRules, tenantRules } from '../../src/manifests/rbac.ts';

/**
 * What the chart's templates build a provider's objects from, by file name. A setting that shapes the
 * manifests makes a second file if it is a switch, and stands as `value-of-<name>` if it is text.
 */
export function chartData(provider: Provider): Record<string, object> {
  const { predecessor } = provider;
  const shaping = provider.settings.filter(({ shapesManifests }) => shapesManifests);
  const placeholders = Object.fromEntries(
    shaping.filter(({ type }) => type === 'text').map(({ name }) => [name, `value-of-${name}`]),
  );
  const kindsWith = (flags: Record<string, SettingValue>): ReturnType<typeof kindsOf> =>
    kindsOf([provider], readSettings(provider.settings, { ...placeholders, ...flags }));
  const dataFor = (flags: Record<string, SettingValue>): object => {
    const kinds = kindsWith(flags);
    return {
      ...(predecessor?.image && { operator: { name: predecessor.name, image: predecessor.image.source } }),
      controllers: controllers(kinds, { hookUrl: DEFAULT_HOOK_URL, interval: 60_000 }),
      rules: {
        ...serviceRules(kinds),
        metacontroller: metacontrollerRules(kinds),
        view: tenantRules(kinds, 'view'),
        edit: tenantRules(kinds, 'edit'),
      },
    };
  };
  const switches = shaping.filter(({ type }) => type === 'switch');
  if (switches.length > 1) throw new Error(`The chart can vary ${provider.name} by one switch only`);
  return {
    [`${provider.name}.crds`]: { crds: crds(kindsWith({})) },
    ...Object.fromEntries(
      switches
        .map(
          ({ name }) =>
            [`${provider.name}.${name}.crds`, { crds: crds(kindsWith({ [name]: true })) }] as const,
        )
        .filter(([, varied]) => !sameJson(varied.crds, crds(kindsWith({})))),
    ),
    [provider.name]: dataFor({}),
    ...Object.fromEntries(
      switches.map(({ name }) => [`${provider.name}.${name}`, dataFor({ [name]: true })]),
    ),
  };
}
