import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ONE_NODE, ROOT } from '../../support/needs.ts';
import { run, startProcess, temporaryFolder } from '../../support/process.ts';

export const NODE_NEEDS = ['one-node', 'etcd', 'kubelet', 'kubectl', 'nsenter', 'ip', 'ss'];

/** A Kubernetes with a real kubelet, in namespaces of its own. It is reached by running commands in them. */
export async function startNode(apiServerFlags = []) {
  const folder = temporaryFolder('node');
  const marker = join(folder, 'environment');
  const script = 'env -0 >"$0.new" && mv "$0.new" "$0" && exec sleep infinity';
  const node = startProcess(ONE_NODE, ['sh', '-c', script, marker], {
    env: { TMPDIR: folder, APISERVER_FLAGS: apiServerFlags.join(' ') },
  });
  await node.until(
    () => {
      if (!existsSync(marker)) throw new Error('it is still starting');
    },
    { timeout: 400_000 },
  );
  const variables = readFileSync(marker, 'utf8').matchAll(/([^=\0]+)=([^\0]*)\0/g);
  const env = { ...Object.fromEntries([...variables].map(([, name, value]) => [name, value])), HOME: folder };
  const inside = firstChild(firstChild(node.pid));

  /** Runs lines of Bash in the repository's folder, and gives what they print. Any line that fails throws. */
  async function sh(lines, input = '') {
    const enter = ['--target', inside, '--net', '--mount', '--pid', '--uts', `--wdns=${ROOT}`];
    const prelude = `hawser() { '${process.execPath}' '${ROOT}/dist/cli/main.js' "$@"; }`;
    const { code, stdout, stderr } = await run(
      'nsenter',
      [...enter, 'bash', '-euo', 'pipefail', '-c', `${prelude}\n${lines}`],
      { env, input, timeout: 400_000 },
    );
    if (code !== 0) throw new Error(`${lines}\nexited with ${code}:\n${stdout}${stderr}`);
    return stdout;
  }

  return {
    sh,
    get: async (what) => JSON.parse(await sh(`kubectl get ${what} --output json`)),
    apply: (items) =>
      sh('kubectl apply --filename -', JSON.stringify({ apiVersion: 'v1', kind: 'List', items })),
    loadImage: (name, { root, config }) =>
      sh(`load-image ${name} '${root}' "$(cat)"`, JSON.stringify(config)),
    /**
     * From now on the Pod hears nothing and says nothing, not even a reset, as when its node loses power.
     * With `connectedOn`, the lines `after` are repeated until the cut leaves a connection to that port open.
     */
    cutOff: ({ status }, { connectedOn, after = '' } = {}) =>
      sh(`inside() { nsenter --net="$network" "$@"; }
      for network in /run/netns/*; do
        [[ $(inside ip address) == *" ${status.podIP}/"* ]] || continue
        while true; do
          ${after}
          inside ip link set eth0 down
          ${connectedOn ? `[[ $(inside ss --no-header --tcp state established sport ${connectedOn}) ]] &&` : ''} exit
          inside ip link set eth0 up
          inside ip route add default via "$NODE_IP"
        done
      done
      exit 1`),
    stop: () => node.kill(),
  };
}

const firstChild = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ')[0];
