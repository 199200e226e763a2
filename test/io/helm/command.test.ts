import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { helmArguments, helmEnvironment } from '../../../src/io/helm/command.ts';
import { outputOf, runProgram } from '../../../src/io/helm/program.ts';
import { temporaryFolder } from '../../support/process.ts';

describe('the helm command', () => {
  test.each(['install', 'upgrade', 'uninstall', 'test'])(
    '%s holds no value, and no text that could pass for a flag',
    (command) => {
      const [release, namespace, as, label] = ['--release', '--space', '--user', '--label'];
      const deploy = { values: { password: 'hunter2' }, labels: { [label]: label }, historyMax: 3 };
      const args = helmArguments(
        { command, release, namespace, as, timeoutSeconds: 9, ...deploy },
        './chart',
      );
      const [flags, operands] = [args.slice(1, args.indexOf('--')), args.slice(args.indexOf('--') + 1)];
      expect(args.join(' ')).not.toContain('hunter2');
      expect(operands[0]).toBe(release);
      // Each flag is one word, so none takes the next for its value.
      expect(flags.filter((flag) => !/^--[a-z-]+(=|$)/.test(flag))).toEqual([]);
      expect(flags.filter((flag) => [release, namespace, as, label].includes(flag.split('=')[0]))).toEqual(
        [],
      );
      expect(flags).toContain(`--kube-as-user=${as}`);
    },
  );

  test("gets neither Hawser's secrets nor settings that would steer it", async () => {
    const given = {
      HAWSER_INSTACLUSTR_API_KEY: 'k',
      HELM_DRIVER: 'memory',
      AWS_PROFILE: 'p',
      KUBECONFIG: '/k',
    };
    const env = await helmEnvironment(given, temporaryFolder(), temporaryFolder());
    expect(Object.keys(given).filter((name) => name in env)).toEqual(['AWS_PROFILE', 'KUBECONFIG']);
  });

  test('gets a kubeconfig of its own in a Pod', async () => {
    const pod = { HOME: temporaryFolder(), KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '6443' };
    const { KUBECONFIG } = await helmEnvironment(pod, temporaryFolder(), temporaryFolder());
    expect(JSON.parse(readFileSync(KUBECONFIG, 'utf8'))).toMatchObject({
      clusters: [{ cluster: { server: 'https://[::1]:6443' } }],
      users: [{ user: { tokenFile: expect.stringMatching(/serviceaccount\/token$/) } }],
    });
  });
});

describe('a program', () => {
  const options = (more) => ({
    env: {},
    cwd: temporaryFolder(),
    signal: new AbortController().signal,
    ...more,
  });

  test('gets its input, and reports a failure with its words', async () => {
    const echo = ['-e', 'process.stdin.pipe(process.stdout)'];
    expect(await outputOf(process.execPath, echo, options({ input: 'values' }))).toBe('values');
    const failing = runProgram(process.execPath, ['-e', 'console.error("no"); process.exit(1)'], options());
    await expect(failing).rejects.toMatchObject({ stderr: 'no\n' });
  });

  test('that is not installed is named', async () => {
    await expect(runProgram('helm', [], options({ env: { PATH: temporaryFolder() } }))).rejects.toThrow(
      'helm could not be started',
    );
  });

  test('has ended by the time that its abort is reported', async () => {
    const stop = new AbortController();
    let pid;
    const consume = async (output) => {
      for await (const chunk of output) {
        pid = Number(chunk);
        stop.abort(new Error('lease lost'));
      }
    };
    const idle = ['-e', 'process.stdout.write(String(process.pid)); setInterval(() => {}, 1000)'];
    await expect(
      runProgram(process.execPath, idle, options({ signal: stop.signal, consume })),
    ).rejects.toThrow('lease lost');
    expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  });
});
