// For an install from a git URL, npm clones the repository and runs `npm install` in the clone. Under
// `--global` that inner install is global too. It then fetches no build tools, and puts a link to the clone,
// which is about to be deleted, where the package belongs. This undoes both.
import { execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const { env } = process;
const isGlobal = env.npm_config_global === 'true' || env.npm_config_location === 'global';

if (isGlobal && env['_PACOTE_NO_PREPARE_']) {
  const here = ['--global=false', '--location=project', `--prefix=${process.cwd()}`];
  execFileSync(process.execPath, [env.npm_execpath, 'ci', '--ignore-scripts', ...here], { stdio: 'inherit' });

  const folder = process.platform === 'win32' ? 'node_modules' : 'lib/node_modules';
  const installed = join(env.npm_config_global_prefix, folder, env.npm_package_name);
  if (realpathSync(installed) === process.cwd()) {
    unlinkSync(installed);
    mkdirSync(installed);
  }
}

await import('./build.js');
