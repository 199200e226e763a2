import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { proxiesIn } from '../../../src/io/http/proxies.ts';
import { createRepository, smartServer } from '../../e2e/armada/git-server.ts';
import { createAuthority } from '../../support/certificates.ts';
import { offLoopback, startForwardProxy } from '../../support/forward-proxy.ts';
import { lacks } from '../../support/needs.ts';
import { temporaryFolder } from '../../support/process.ts';
import { chartYaml, openHelm, serve, tgz } from './fixtures.ts';

const CHART = { 'Chart.yaml': chartYaml('app') };

describe.skipIf(lacks('git', 'openssl')).each(['http', 'https'])('a chart source on %s', (protocol) => {
  it.each([
    ['tar', '/app.tgz'],
    ['git', '/charts'],
  ])("of type %s goes through its own proxy, or else the environment's", async (type, path) => {
    const projects = temporaryFolder('projects');
    await (await createRepository(join(projects, 'charts'))).commit(CHART);
    const authority = await createAuthority();
    const tls = protocol === 'https' ? await authority.server(['0.0.0.0']) : undefined;
    const web = await serve({ '*': smartServer(projects), '/app.tgz': tgz(CHART) }, tls);
    const [own, common] = [await startForwardProxy(), await startForwardProxy()];
    const proxies = proxiesIn({ [`${protocol}_proxy`]: common.url });
    const helm = openHelm({ dialing: { proxies, extraRoots: authority.cert } });
    onTestFinished(() => (web.close(), helm.close()));

    const source = { type, location: offLoopback(web.url) + path, reference: 'master' };
    const outcome = async (more) => [
      (await helm.read({ ...source, ...more })).state,
      ...[own, common].map(({ asked }) => asked.splice(0).length > 0),
    ];
    expect(await outcome({ proxy: own.url })).toEqual(['ready', true, false]);
    expect(await outcome({})).toEqual(['ready', false, true]);
  });
});
