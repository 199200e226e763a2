import { expect, it } from 'vitest';
import { toYamlStream } from '../../src/manifests/yaml.ts';
import { folderWith, hawser } from '../support/cli.ts';
import { onPorts, QUEUE } from './on-ports.ts';

const refusal = (why) => ({ code: 1, stdout: '', stderr: expect.stringContaining(why) });

it.each(['plan', 'audit', 'graph', 'import rabbitmq'])(
  '%s -f with an unset variable does not pass by reading what is live',
  async (command) => {
    const { bed, connection, env } = await onPorts();
    await bed.apply(connection, QUEUE);
    expect(await hawser([...command.split(' '), '-f', ''], { env })).toEqual(refusal('--filename is empty'));
  },
);

it.each(
  ['plan', 'graph'].flatMap((command) => [
    [command, ['--base', 'DIR'], '--base needs -f'],
    [command, ['-f', 'DIR', '--base', ''], '--base is empty'],
    [command, ['-f', '-', '--base', '-'], 'Only one of -f and --base can be standard input'],
    [command, ['-f', 'DIR', '--base', 'DIR/misspelt'], 'misspelt'],
  ]),
)('%s %j is refused', async (command, flags, why) => {
  const input = toYamlStream([QUEUE]);
  const folder = folderWith({ 'queue.yaml': input });
  const args = [command, ...flags.map((flag) => flag.replace('DIR', folder))];
  expect(await hawser(args, { input })).toEqual(refusal(why));
});
