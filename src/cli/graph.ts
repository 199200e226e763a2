import { readBase, readFiles } from '../commands/files/read.ts';
import { toDot } from '../commands/graph/dot.ts';
import { focusOn } from '../commands/graph/focus.ts';
import { isTooLargeForMermaid, toMermaid } from '../commands/graph/mermaid.ts';
import { inFlowOrder } from '../commands/graph/order.ts';
import { draw, withChanges, withHealth, type Picture } from '../commands/graph/picture.ts';
import { sketch } from '../commands/graph/sketch.ts';
import { runScript } from '../engine/run-script.ts';
import { list } from '../sdk/kube/client.ts';
import { SettingError, type Settings } from '../sdk/provider.ts';
import { complain, FILES_SETTING, OUTPUT_SETTING, type Command } from './command.ts';
import { chosenChange, FILE_ONLY_SETTINGS, fileOnlyReading, NO_FILES_OR_CLUSTER } from './files.ts';
import { choice } from './shared-settings.ts';

export const graph: Command = {
  name: 'graph',
  summary: "draw the files' objects, or the cluster's; asks no broker or vendor",
  settings: [
    FILES_SETTING,
    {
      name: 'base',
      type: 'list',
      description: 'the manifests before a change, to colour what differs in -f',
    },
    {
      name: 'focus',
      type: 'text',
      description: 'KIND/NAME: keep only what is upstream and downstream of it',
    },
    { ...OUTPUT_SETTING, default: 'mermaid', description: 'mermaid, or dot for Graphviz' },
    ...FILE_ONLY_SETTINGS,
  ],

  async run(settings) {
    const output = choice(settings, 'output', ['mermaid', 'dot']);
    const { paths, basePaths } = chosenChange(settings);
    // Only the whole picture shows where a loop begins, so it is ordered before the focus.
    const whole = inFlowOrder(
      paths.length > 0 ? await ofFiles(settings, paths, basePaths) : await ofCluster(settings),
    );
    const focus = settings.text('focus');
    const drawn = sketch(focus ? focusOn(whole, focus) : whole);
    const text = output === 'dot' ? toDot(drawn) : toMermaid(drawn);

    whole.notes.forEach(complain);
    if (drawn.figures.length === 0) complain('There is nothing to draw');
    if (output !== 'dot' && isTooLargeForMermaid(drawn, text))
      complain('This is more than Mermaid draws; use --focus, or -o dot');
    process.stdout.write(text);
    return 0;
  },
};

async function ofFiles(settings: Settings, paths: string[], basePaths: string[]): Promise<Picture> {
  const reading = await fileOnlyReading(settings);
  const { kinds } = reading;
  const pictureOf = async (files: ReturnType<typeof readFiles>): Promise<Picture> => {
    const { inputs, notes } = await files;
    const picture = await draw(
      kinds,
      inputs.map(({ object }) => object),
    );
    return { ...picture, notes: [...notes, ...picture.notes] };
  };
  const after = await pictureOf(readFiles(paths, reading, { mayBeEmpty: basePaths.length > 0 }));
  return basePaths.length > 0 ? withChanges(await pictureOf(readBase(basePaths, reading)), after) : after;
}

async function ofCluster(settings: Settings): Promise<Picture> {
  const { kinds } = await fileOnlyReading(settings);
  const { cluster, io } = await (await import('./io.ts')).openIo(settings);
  if (!cluster) throw new SettingError(NO_FILES_OR_CLUSTER);
  const reader = io();
  const namespace = settings.text('default-namespace') || undefined;
  const lists = await Promise.all(
    kinds.map(({ resource }) => runScript(list(resource, { namespace }), reader)),
  );
  return withHealth(kinds, await draw(kinds, lists.flat()));
}
