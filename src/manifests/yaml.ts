import { Document, visit } from 'yaml';

/** kubectl takes more spellings for numbers than either version of YAML does, such as `0X1F` and `1_0`. */
const LOOKS_LIKE_SYNTAX = /^([-+.\d][\w.+-]*|<<|=)$/;
/** kubectl refuses these, or reads them as line breaks, unless they are escaped. */
const NEEDS_ESCAPE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** Text stays text for kubectl, which reads an unquoted `no` or `010` as something else. */
export function toYaml(value: unknown): string {
  const document = new Document(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      const text = node.value;
      if (typeof text === 'string' && (LOOKS_LIKE_SYNTAX.test(text) || text.match(NEEDS_ESCAPE)))
        node.type = 'QUOTE_DOUBLE';
    },
  });
  return document
    .toString({ lineWidth: 0, doubleQuotedAsJSON: true })
    .replace(NEEDS_ESCAPE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function toYamlStream(documents: readonly unknown[]): string {
  return documents.map((document) => `---\n${toYaml(document)}`).join('');
}
