import { expect, it, onTestFinished } from 'vitest';
import { chartYaml, openHelm } from '../io/helm/fixtures.ts';
import { folderWith } from '../support/cli.ts';

// The recorded releases come from the simulated Helm, which has no files to read.
it("a chart's files have the digest that they had in eea312e, or every release would be upgraded", async () => {
  const location = folderWith({
    'Chart.yaml': chartYaml('web'),
    'values.yaml': 'replicas: 1\n',
    'templates/config.yaml': 'kind: ConfigMap\n',
    'crds/things.yaml': 'kind: CustomResourceDefinition\n',
    'charts/cache/Chart.yaml': chartYaml('cache'),
    '.helmignore': 'README.md\n',
    'README.md': 'Web\n',
  });
  const { read, close } = openHelm({ roots: [location] });
  onTestFinished(close);
  expect((await read({ type: 'local', location })).digest).toBe(
    '76e1007bd5fa27feee64d7043b7e219a145694c893f517ec6742e94f04b0eda0',
  );
});
