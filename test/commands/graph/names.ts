/** Names that one of the formats would read as something else. */
export const AWKWARD_NAMES = [
  ['end', 'a"]-->x["b', 'a" -> "b', 'direction TB', '%%{init:{"theme":"dark"}}%%', 'a|b', 'style:#f;'],
  ['<img src=x>', '<b>x</b>', '&amp;', '#35;', 'a\\nb\\', '\\N', '$$x^2$$', 'fa:fa-user', 'ﬂ°°35¶ß'],
  ['`**b**`', '_a_', '- item', '1. one', '[a](b)', 'www.example.com', 'naïve 队列 🐇'],
].flat();
