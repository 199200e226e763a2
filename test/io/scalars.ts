/** What kubectl makes of an unquoted value. An end-to-end test holds this table to the real one. */
export const SCALARS = [
  ['no', false], ['Off', false], ['y', true], ['yEs', 'yEs'], ['"no"', 'no'], ['!!str 010', '010'],
  ['010', 8], ['0o10', 8], ['08', 8], ['0x1F', 31], ['0X1F', 31], ['0b11', 3], ['-0x1', -1], ['+5', 5], ['1_000', 1000], ['0_x1', 1],
  ['1e3', 1000], ['1.0', 1], ['.5', 0.5], ['5.', 5], ['1.2.3', '1.2.3'], ['1:30', '1:30'], ['2026-01-01', '2026-01-01'],
  ['9007199254740993', 9007199254740993n], ['~', null], ['Null', null],
];
