import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { toYamlStream } from '../../src/manifests/yaml.ts';
import { shop } from '../commands/graph/shop.ts';
import { CLI } from '../support/install.ts';
import { run, temporaryFolder } from '../support/process.ts';
import { cpuOfEndedChildren, medians, progress } from './figures.ts';

const RUNS = 7;

const PARSE = `
  const [library, file] = process.argv.slice(1);
  const documents = require(library).parseAllDocuments(require('node:fs').readFileSync(file, 'utf8'));
  console.log(documents.map((one) => one.toJS()).length + ' objects');`;

async function cpuFor(args, count) {
  const before = cpuOfEndedChildren(process.pid);
  const { code, stdout } = await run(process.execPath, args);
  assert.equal(code, 0);
  assert.match(stdout, new RegExp(`\\b${count} objects`));
  return cpuOfEndedChildren(process.pid) - before;
}

/** Milliseconds of CPU, for a topology of exchanges, queues, bindings and policies. */
export async function validate() {
  const folder = temporaryFolder('validate');
  const [few, many] = [1000, 10_000].map((count) => {
    const file = join(folder, `${count}.yaml`);
    writeFileSync(file, toYamlStream(shop(count * 0.6).slice(0, count)));
    return file;
  });
  const library = createRequire(import.meta.url).resolve('yaml');
  const runs = [];
  while (runs.length < RUNS) {
    runs.push({
      parsing: await cpuFor(['-e', PARSE, library, few], 1000),
      few: await cpuFor([CLI, 'validate', '-f', few], 1000),
      many: await cpuFor([CLI, 'validate', '-f', many], 10_000),
    });
  }
  return progress('validate', medians(runs));
}
