import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stringifyJson } from '../../src/data/json.ts';
import { Engine } from '../../src/engine/engine.ts';
import { PROVIDERS } from '../../src/providers/index.ts';
import { ManualClock } from '../../src/sandbox/clock.ts';
import { scenarioOf } from '../../src/sandbox/scenarios.ts';
import { KUBERNETES_ORIGIN, TestBed } from '../../src/sandbox/test-bed.ts';
import { createApp } from '../../src/server/app.ts';
import { damage, fuzzing, JUNK } from '../support/fuzz.ts';

class Enough extends Error {}

/** Plays a provider's demo up to its first deletion, and keeps the hook calls. */
async function record(provider) {
  const [calls, clock, quiet] = [[], new ManualClock(), () => {}];
  let bed;
  async function start(options) {
    bed = new TestBed({ ...options, providers: [provider], clock });
    const { post } = bed.driver;
    bed.driver.post = (path, { controller, ...rest }) => {
      // The rest of the controller is never read, and would draw most of the damage.
      const body = { ...rest, controller: { metadata: { name: controller.metadata.name } } };
      if ((body.parent ?? body.object).metadata.deletionTimestamp) throw new Enough();
      calls.push({ path, body });
      return post(path, body);
    };
    return bed;
  }
  const scenario = await scenarioOf(provider.name);
  await scenario.play({ clock, start, say: quiet, note: quiet, show: quiet }).catch((error) => {
    if (!(error instanceof Enough)) throw error;
  });

  const { kinds, runtime } = bed;
  const metrics = { countHook: quiet, noteAudit: quiet };
  const app = createApp({ engine: new Engine(runtime), kinds, log: runtime.log, metrics });
  const headers = { 'content-type': 'application/json' };
  const post = (url, body) => app.inject({ method: 'POST', url, headers, payload: stringifyJson(body) });
  return { bed, calls, post };
}

describe.each(PROVIDERS)('the hooks of $name', (provider) => {
  const anyCall = (calls) => fc.nat(calls.length - 1).map((index) => calls[index]);

  it('answer 200 or 400 with any one part of a request damaged, on any route', async () => {
    const { calls, post } = await record(provider);
    const hooks = fc.constantFrom('sync', 'sync', 'finalize', 'customize');
    await fc.assert(
      fc.asyncProperty(anyCall(calls), hooks, fc.nat(), JUNK, async ({ path, body }, hook, place, junk) => {
        const reply = await post(path.replace(/\w+$/, hook), damage(body, place, junk));
        expect([200, 400]).toContain(reply.statusCode);
      }),
      fuzzing(100),
    );
  });

  it('meet no fault of their own with a damaged spec or record, which a tenant can write', async () => {
    const { bed, calls, post } = await record(provider);
    await fc.assert(
      fc.asyncProperty(anyCall(calls), fc.nat(), JUNK, async ({ path, body }, place, junk) => {
        const role = body.parent ? 'parent' : 'object';
        const { spec, metadata } = body[role];
        const annotations = { ...metadata.annotations };
        const records = Object.keys(annotations).filter((key) => key.startsWith('state.hawser.dev/'));
        const key = records[place % (records.length + 1)];
        // That one record is plain text, with no parts to damage.
        if (key === 'state.hawser.dev/woken') annotations[key] = stringifyJson(junk);
        else if (key)
          annotations[key] = stringifyJson(damage(JSON.parse(annotations[key]), place >> 2, junk));
        const changes = key
          ? { metadata: { ...metadata, annotations } }
          : { spec: damage(spec, place, junk) };

        bed.logs.length = 0;
        const reply = await post(path, { ...body, [role]: { ...body[role], ...changes } });
        expect(reply.statusCode).toBe(200);
        expect(bed.logs.filter(({ level }) => level === 'error')).toEqual([]);
      }),
      fuzzing(100),
    );
  });

  it("answer 200 and delete nothing with any one part of an upstream's reply damaged", async () => {
    const { bed, calls, post } = await record(provider);
    await fc.assert(
      fc.asyncProperty(
        anyCall(calls.slice(-12)),
        fc.nat(3),
        fc.nat(),
        JUNK,
        async (call, nth, place, junk) => {
          const deletes = [];
          let reads = 0;
          bed.intercept = async (request, deliver) => {
            if (request.method === 'DELETE' && request.origin !== KUBERNETES_ORIGIN)
              deletes.push(request.path);
            const reply = await deliver();
            if (request.method !== 'GET' || !reply.body || reads++ !== nth) return reply;
            return { ...reply, body: stringifyJson(damage(JSON.parse(reply.body), place, junk)) };
          };
          bed.clock.advance(60_000);
          expect([(await post(call.path, call.body)).statusCode, deletes]).toEqual([200, []]);
        },
      ),
      fuzzing(50),
    );
  });
});
