import { spawn } from 'node:child_process';
import { buffer } from 'node:stream/consumers';
import { writeFiles } from '../../io/helm/fixtures.ts';
import { output } from '../../support/process.ts';

/** Git's own CGI program, so that the protocol is the real one. */
export const smartServer = (projects) => async (request, response) => {
  const { pathname, search } = new URL(request.url, 'http://127.0.0.1');
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: projects,
    GIT_HTTP_EXPORT_ALL: '1',
    REQUEST_METHOD: request.method,
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    CONTENT_TYPE: request.headers['content-type'],
    HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    GIT_PROTOCOL: request.headers['git-protocol'],
  };
  const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
  request.pipe(backend.stdin.on('error', () => {}));
  const answer = await buffer(backend.stdout);
  const split = answer.indexOf('\r\n\r\n');
  const { Status = '200', ...headers } = Object.fromEntries(
    answer
      .subarray(0, split)
      .toString()
      .split('\r\n')
      .map((line) => line.split(': ')),
  );
  response.writeHead(parseInt(Status), headers).end(answer.subarray(split + 4));
};

/** Its attributes would change an archive's files, were they honoured. */
export async function createRepository(path) {
  const folder = writeFiles(path, {
    '.gitattributes': '* export-subst\nvalues.yaml export-ignore',
  });
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  const git = async (...args) => (await output('git', [...identity, ...args], { cwd: folder })).trim();
  await git('init', '--initial-branch=master');
  async function commit(files) {
    writeFiles(folder, files);
    await git('add', '.');
    await git('commit', '--allow-empty', '-m', 'change');
    return git('rev-parse', 'HEAD');
  }
  return { folder, git, commit };
}
