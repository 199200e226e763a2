import fc from 'fast-check';
import { stringifyJson } from '../../src/data/json.ts';
import { NoAnswer, TIMED_OUT } from '../../src/io/http/transport.ts';
import { SEED } from './life.ts';

// A schedule is one disturbance of one phase, so the trace of a failure is already the shortest.

/** Drawn for each phase of each kind, beside the vital ones. `SCHEDULES=all` is the long mode. */
export const SCHEDULES = process.env.SCHEDULES === 'all' ? Infinity : Number(process.env.SCHEDULES ?? 3);
export const TIMEOUT = SCHEDULES > 10 ? 6 * 3_600_000 : 240_000;

export function drawSome(items, count, seed = SEED) {
  if (count >= items.length) return items;
  return fc.sample(fc.subarray(items, { minLength: count, maxLength: count }), {
    seed,
    numRuns: 1,
    unbiased: true,
  })[0];
}

const page = (status) => () => ({
  status,
  headers: { 'content-type': 'text/html' },
  body: '<html>Gateway</html>',
});

/** An upstream that quotes all that it was sent, in whichever member the provider reads. */
const refusal = (status) => (request) => {
  const authorization = request.headers.authorization ?? '';
  const login = authorization.startsWith('Basic ') ? atob(authorization.slice(6)) : '';
  const text = request.isUpstream ? `${login} ${request.body ?? ''}` : 'refused';
  const body = stringifyJson({ error: 'refused', reason: text, message: text, errors: [{ message: text }] });
  return { status, headers: { 'content-type': 'application/json' }, body };
};

const timeOut = () => {
  throw new NoAnswer(TIMED_OUT, { timedOut: true });
};

const STOPS = {
  'a kill before': (_, __, life) => life.kill(),
  'a kill after': (_, deliver, life) => deliver().then(() => life.kill()),
};

const ANSWERS = {
  'a timeout before': timeOut,
  'a timeout after': (_, deliver) => deliver().then(timeOut),
  'a 401 to': refusal(401),
  "a gateway's 404 to": page(404),
  'a 429 to': refusal(429),
  'a 500 to': refusal(500),
  'a 500 after': (request, deliver) => deliver().then(() => refusal(500)(request)),
  'a web page for': page(200),
  'a cut-off body for': (_, deliver) =>
    deliver().then((reply) => ({ ...reply, body: reply.body.slice(0, reply.body.length / 2) })),
};

/** Another instance answers the same call, whole, while this one is at a request. */
const overlap = (order) => async (_, deliver, life) => {
  const { path, body } = life.calls.at(-1);
  const reply = order === 'after' ? await deliver() : undefined;
  await life.bed.replica()(path, body);
  return reply ?? deliver();
};

const OVERLAPS = {
  'a second instance before': overlap('before'),
  'a second instance after': overlap('after'),
};

/**
 * @param run the undisturbed phase: its `requests`, and the range of its `calls`.
 * @returns `{ name, isVital, before?(life), after?(life) }`. A vital one is run even in a short mode.
 */
export function schedulesFor({ requests, calls }) {
  const atRequests = requests.flatMap(({ index, label, isWrite, isProgram, isMinor }) =>
    Object.entries({ ...STOPS, ...OVERLAPS, ...(!isProgram && ANSWERS) }).map(([what, disturb]) => ({
      name: `${what} request ${index} (${label})`,
      isVital: isWrite && !isMinor && !label.includes('/events') && /kill after|instance before/.test(what),
      before(life) {
        life.disturb = async (request, deliver, at) => {
          if (at !== index) return deliver();
          life.disturb = undefined;
          life.trace.push(`     ^ ${what} this`);
          return disturb(request, deliver, life);
        };
      },
    })),
  );
  const drops = calls.during.map((index) => ({
    name: `the response to call ${index} dropped`,
    before: (life) => (life.dropsResponse = (at) => at === index),
  }));
  const replays = calls.distinct.flatMap((index) => [
    {
      name: `call ${index} replayed`,
      isVital: index === calls.distinct[0],
      after: (life) => replay(life, life.calls[index]),
    },
    {
      name: `the children and related objects of call ${index} replayed`,
      after: (life) => replayAround(life, life.calls[index]),
    },
  ]);
  return [...atRequests, ...drops, ...replays];
}

export async function replay({ bed: { driver } }, call) {
  driver.commit(call, await driver.send(call));
}

async function replayAround(life, old) {
  if (life.bed.cluster.find(old.object)?.metadata.uid !== old.object.metadata.uid) return;
  const call = await life.bed.driver.prepare(old.object);
  const { children, related } = old.body;
  await replay(life, {
    ...call,
    children: old.children,
    body: { ...call.body, related, ...(children && { children }) },
  });
}
