/**
 * Layout that YAML 1.2 forbids and kubectl reads, each as the member `a` of a map that is indented by two
 * spaces. An end-to-end test holds this table to the real one.
 */
export const LAYOUTS = [
  ["'one\n  two'", 'one two'],
  ["'one\ntwo'", 'one two'],
  ['"one\\\ntwo"', 'onetwo'],
  ["'one\n\n\ttwo\n'", 'one\ntwo '],
  ["'one\n# two\n...three'", 'one # two ...three'],
  ["\n  - 'one\n  - two'", ['one - two']],
  ['[\n  1,\n  2\n  ]', [1, 2]],
  ['[\n\t1,\n\t2]', [1, 2]],
  ['[one\ntwo]', ['one two']],
  ['{\nb: 1,\nc: {\nd:\n2\n}\n}', { b: 1, c: { d: 2 } }],
  ['"x"#comment', 'x'],
  ['[1,#comment\n   2]#comment', [1, 2]],
  ['|#comment\n    x', 'x\n'],
  ['"it\\\'s \\\\\'"', "it's \\'"],
  ['[-, -f, -]', ['-', '-f', '-']],
];

export const inSpec = (layout) => `spec:\n  a: ${layout}\n  z: 1\n`;
