// Bundles the command into dist/. Finding and compiling its two thousand modules one by one would be most
// of the time that the service takes to start. So every dependency is a development one, and installing the
// package installs nothing else.
import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { billOfMaterials } from './bill-of-materials.js';

/** An `import` of one of Node's modules runs all its lazy getters, and so loads Web Crypto, WebSocket and more. */
const requireBuiltins = {
  name: 'require-builtins',
  setup(bundler) {
    bundler.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === 'import-statement' ? { path, namespace: 'builtin' } : undefined,
    );
    bundler.onLoad({ filter: /^/, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = require('${path}');`,
    }));
  },
};

rmSync('dist', { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: { main: 'src/cli/main.ts' },
  outdir: 'dist/cli',
  bundle: true,
  // What is imported lazily stays lazy. A CommonJS package imported so has only its `default`.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  // V8 keeps the source in memory, at two bytes a character if one comment in it is not ASCII. Names stay,
  // for stack traces.
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: 'external',
  // Some dependencies are CommonJS, and require Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  plugins: [requireBuiltins],
  metafile: true,
  logLevel: 'warning',
});
chmodSync('dist/cli/main.js', 0o755);
writeFileSync('dist/hawser.cdx.json', `${JSON.stringify(billOfMaterials(metafile), null, 2)}\n`);
