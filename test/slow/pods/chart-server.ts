import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { smartServer } from '../../e2e/armada/git-server.ts';
import { isLoggedIn } from '../../e2e/armada/publishers.ts';

// A Helm repository and a git server for one folder. It is a program, since it has to run in the node's network.

const [folder, host, port] = process.argv.slice(2);
const git = smartServer(folder);
createServer((request, response) => {
  if (!isLoggedIn(request)) response.writeHead(401).end();
  else if (request.url.includes('.git/')) void git(request, response);
  else
    readFile(join(folder, request.url)).then(
      (bytes) => response.end(bytes),
      () => response.writeHead(404).end(),
    );
}).listen(Number(port), host);
