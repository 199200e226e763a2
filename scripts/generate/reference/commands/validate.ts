import type { Validation } from '../../../../src/commands/validate/validate.ts';
import { glossary, OTHER_PROVIDERS, page, section, table } from '../markdown.ts';

const JSON_FIELDS: Record<keyof Validation, string> = {
  version: '`1`.',
  result: '`valid` or `invalid`, as the exit code.',
  summary: 'The numbers of `objects`, `errors` and `warnings`.',
  findings:
    'Each has `severity` (`error` or `warning`), `file`, `message`, and `line` unless it is about the whole file.',
  notes: 'What also went to standard error, such as the kinds that were passed over.',
};

export const validatePage = page(
  'hawser validate',
  "[Check pull requests](/guides/pull-requests.md) shows how to use it, and [Commands](/reference/commands.md#hawser-validate) has its flags. It exits with 1 if there is an error, and otherwise with 0, whatever the warnings. Files that hold no object of Hawser's kinds pass, with a note.",
  section(
    'Files',
    '`validate`, `plan`, `graph` and `audit` read files in the same way.',
    '- `-f` takes a file, a folder or `-`. It may be repeated, or list several with commas; a path that exists is never split. A folder is read at any depth for `.yaml`, `.yml` and `.json`, except what starts with a dot.',
    '- A file may be UTF-8, or UTF-16 with a byte-order mark, with any line ending. It may hold Lists, empty documents, anchors, or the output of `kubectl get -o yaml`.',
    '- YAML means what it means to kubectl: `no` is false, `010` is eight, and a line between quotes or brackets may begin in any column.',
    "- Other kinds than Hawser's are passed over, and a note names them. If `--providers` leaves out all of Hawser's objects in the files, that is an error.",
    "- A key that is given twice is an error, except in a kind that is passed over. So are two different definitions of one object, an encrypted object of one of Hawser's kinds, and a file past the [limits](/reference/limits.md).",
  ),
  section(
    'What it checks',
    'An error is something that is certain to be refused. Whatever some version or plugin might accept is at most a warning. A vhost is often declared elsewhere, so it gets a warning only if its name is nearly a declared one.',
    table(
      ['Kind', 'Errors', 'Warnings'],
      [
        [
          'Every kind',
          "A breach of the CRD's schema or CEL rules; an unknown field; a bad name or label; a misspelt kind or `hawser.dev/` annotation",
          'A reference to an object that the files do not declare; a near miss for an API group or for the prefix `hawser.dev/`',
        ],
        [
          'Queue, Exchange',
          'A misspelt built-in type; a known argument with a wrong value, or on a type of queue that does not take it; a quorum queue or stream that is not durable, or is auto-delete; a reserved name',
          'A type that needs a plugin; an argument that is nearly a known one; a dead-letter or alternate exchange that is not declared; two objects that declare one queue or exchange differently',
        ],
        ['Binding', 'A missing source or destination', 'One that is not declared; an unknown `x-match`'],
        [
          'Policy, OperatorPolicy',
          'A pattern that does not compile; an empty definition; a known key with a wrong value; keys that exclude each other; a key that is not for operator policies',
          'A key that is nearly a known one; an exchange or upstream that is not declared',
        ],
        [
          'Permission, TopicPermission, User',
          'A pattern that does not compile',
          'A tag that is nearly a known one',
        ],
        [
          'Shovel, SuperStream',
          'Ends or settings that exclude each other; routing keys that do not match the partitions',
          '',
        ],
      ],
    ),
    OTHER_PROVIDERS,
  ),
  section(
    'What it cannot know',
    '- Whether an edit is allowed. A changed queue type is a valid manifest, and only `plan` sees the old one.',
    '- Which plugins a broker has, or what is in a chart.',
    '- Every fault of a pattern. It finds unbalanced brackets, reversed ranges and a repeat of nothing, as in `*.orders`, and accepts the rest of PCRE.',
    '- What is in a document that is not valid YAML, beyond its first syntax error.',
  ),
  section(
    'JSON',
    '`-o json` prints one object. Within a `version`, fields are only ever added.',
    glossary(['Field', 'Content'], JSON_FIELDS),
  ),
);
