// The least that a hook in Node can do for a new queue: it reads it, declares it and says that it is Ready.
// It checks nothing, not even the token. Node imports it before Hawser, which then never starts.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';
import { json } from 'node:stream/consumers';
import { request } from 'undici';

const flag = (name) => process.argv.find((arg) => arg.startsWith(`--${name}=`)).slice(name.length + 3);
const listen = (server, name) => server.listen(Number(flag(name).split(':')[1]), '127.0.0.1');

async function sync({ object: { metadata, spec }, related }) {
  const { uri, username, password } = Object.values(related['Secret.v1'])[0].data;
  const url = `${atob(uri)}/api/queues/${spec.vhost}/${spec.name}`;
  const headers = { authorization: `Basic ${btoa(`${atob(username)}:${atob(password)}`)}` };
  const found = await request(`${url}?disable_stats=true`, { headers });
  await found.body.dump();
  if (found.statusCode === 404) {
    await (await request(url, { method: 'PUT', headers, body: '{"durable":true}' })).body.dump();
  }
  const ready = { type: 'Ready', status: 'True', lastTransitionTime: metadata.creationTimestamp };
  return { status: { observedGeneration: metadata.generation, conditions: [ready] } };
}

function customize({ parent }) {
  const names = [parent.spec.rabbitmqClusterReference.connectionSecret.name];
  return { relatedResources: [{ apiVersion: 'v1', resource: 'secrets', names }] };
}

const tls = { cert: readFileSync(flag('tls-cert')), key: readFileSync(flag('tls-key')) };
const hooks = createSecureServer(tls, (call, reply) => {
  const hook = call.url.endsWith('/customize') ? customize : sync;
  void json(call)
    .then(hook)
    .then((answer) => reply.end(JSON.stringify(answer)));
});
const probes = createServer((_, reply) => reply.end());
listen(hooks, 'listen');
listen(probes, 'probe-listen');
await new Promise(() => {});
