import { CST, Lexer } from 'yaml';

/** The members that the library's types keep private. The cases of test/io/yaml/layouts.ts fail if they change. */
const OpenLexer = Lexer as unknown as new () => {
  indentNext: number;
  flowLevel: number;
  charAt(offset: number): string;
  pushIndicators(): Generator<string, number>;
  lex(text: string): Generator<string>;
  parseQuotedScalar(): Generator<string, unknown>;
  parseFlowCollection(): Generator<string, unknown>;
};

/** Forgives what kubectl's parser does, and YAML 1.2 does not. Every lexeme keeps its place in the text. */
export class KubectlLexer extends OpenLexer {
  override *lex(text: string): Generator<string> {
    let isScalar = false;
    for (const lexeme of super.lex(text)) {
      yield* isScalar || !lexeme.startsWith('"') ? [lexeme] : withoutEscapedApostrophes(lexeme);
      isScalar = lexeme === CST.SCALAR;
    }
  }

  /** The last dash of `[kubectl, apply, -f, -]` is text. */
  override *pushIndicators(): Generator<string, number> {
    const isText = this.flowLevel > 0 && this.charAt(0) === '-' && /[,\]}]/.test(this.charAt(1));
    return isText ? 0 : yield* super.pushIndicators();
  }

  override parseQuotedScalar(): Generator<string, unknown> {
    return this.#atAnyIndent(super.parseQuotedScalar());
  }

  override parseFlowCollection(): Generator<string, unknown> {
    return this.#atAnyIndent(super.parseFlowCollection());
  }

  /** Between quotes or brackets, a line may begin in any column. */
  *#atAnyIndent(lexemes: Generator<string, unknown>): Generator<string, unknown> {
    const { indentNext } = this;
    this.indentNext = 0;
    const next = yield* lexemes;
    this.indentNext = indentNext;
    return next;
  }
}

function withoutEscapedApostrophes(quoted: string): string[] {
  const plain = quoted.replace(/\\./gs, (escape) => (escape === "\\'" ? "'" : escape));
  return plain === quoted ? [quoted] : [plain, ' '.repeat(quoted.length - plain.length)];
}
