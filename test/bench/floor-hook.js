// The least that a hook can do: read the queue, declare it if it is missing, and return a status.
// It reads no Secret, validates nothing and compares nothing.
import { createServer } from 'node:http';
import { Pool } from 'undici';

const { PORT, BROKER_URL, INTERVAL_SECONDS } = process.env;
const broker = new Pool(BROKER_URL);
const headers = { authorization: `Basic ${btoa('guest:guest')}`, 'content-type': 'application/json' };
let calls = 0;

async function ask(method, path, body) {
  const reply = await broker.request({ method, path, headers, body });
  await reply.body.text();
  return reply.statusCode;
}

async function sync({ object: { metadata, spec } }) {
  calls++;
  const path = `/api/queues/${spec.vhost}/${spec.name}`;
  const isMissing = (await ask('GET', `${path}?disable_stats=true&columns=type`)) === 404;
  const isReady = !isMissing || (await ask('PUT', path, '{"durable":true}')) < 300;
  const conditions = [{ type: 'Ready', status: isReady ? 'True' : 'False' }];
  return {
    status: { observedGeneration: metadata.generation, conditions },
    resyncAfterSeconds: Number(INTERVAL_SECONDS),
  };
}

createServer((request, response) => {
  if (request.method === 'GET') return void response.end(String(calls));
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    sync(JSON.parse(Buffer.concat(chunks).toString())).then(
      (answer) => response.setHeader('content-type', 'application/json').end(JSON.stringify(answer)),
      () => response.destroy(),
    );
  });
}).listen(Number(PORT), '127.0.0.1');
