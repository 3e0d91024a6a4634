import { type Document, LineCounter, parseAllDocuments, type Scalar, visit } from "yaml";
import { messageOf, printable, quote } from "../../core/errors.ts";
import { EntryError } from "../model/errors.ts";

const WHOLE_NUMBER = /^([-+]?)(?:0([0-7]+)|(0x[\da-f]+|0o[0-7]+|0b[01]+|\d+))$/i;
const FRACTION = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
const NUMBER_TAG = /^tag:yaml.org,2002:(int|float)$/;

export function invalidAt(place: string, problem: string, cause?: unknown): EntryError {
  return new EntryError("INVALID", printable(`${place}: ${problem}`), cause === undefined ? {} : { cause });
}

/** The documents of one file, read as Wippy's parser, Go's yaml.v3, reads them. */
export class YamlFile {
  readonly documents: readonly Document.Parsed[];
  readonly #path: string;
  readonly #text: string;
  readonly #lineCounter = new LineCounter();

  constructor(path: string, text: string) {
    this.#path = path;
    this.#text = text;
    const lineCounter = this.#lineCounter;
    this.documents = parseAllDocuments(text, {
      lineCounter,
      merge: true,
      prettyErrors: false,
      logLevel: "error",
    });
  }

  /** `path:line`, for messages. */
  placeAt(offset = 0): string {
    return `${this.#path}:${Math.max(this.#lineCounter.linePos(offset).line, 1)}`;
  }

  contentOf(document: Document): unknown {
    const [error] = document.errors;
    try {
      if (error) throw error;
      visit(document, { Scalar: (role, scalar) => void (role !== "key" && readAsGo(scalar)) });
      return document.toJS({ maxAliasCount: this.#text.length });
    } catch (cause) {
      const offset = error ? error.pos[0] : offsetOfUnknownAlias(document);
      const line = this.#text.split("\n")[this.#lineCounter.linePos(offset ?? 0).line - 1];
      const hint = line?.includes("\xa0") ? " The line has a no-break space. Use a plain one." : "";
      throw invalidAt(this.placeAt(offset), `${messageOf(cause)}.${hint}`, cause);
    }
  }

  /** The parser would round a long whole number, read `!include a.yaml` as "a.yaml", and take an indent for a key. */
  refuseMisreadings(document: Document): void {
    const badTag = document.warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
    if (badTag) {
      throw invalidAt(
        this.placeAt(badTag.pos[0]),
        `${badTag.message}. Put text that starts with ! in quotes.`,
      );
    }
    visit(document, {
      Scalar: (role, { value, source = "", range, type }) => {
        const refuse = (problem: string) => invalidAt(this.placeAt(range?.[0]), problem);
        if (role === "key" && type === "PLAIN" && /^\s/.test(source)) {
          throw refuse(
            `${quote(source.trim())} is indented with no-break or other special spaces. Use plain ones.`,
          );
        }
        if (
          typeof value === "number" &&
          !Number.isSafeInteger(value) &&
          WHOLE_NUMBER.test(digitsOf(source))
        ) {
          throw refuse(`The number ${source} would lose digits. Put it in quotes.`);
        }
      },
    });
  }
}

/** Unlike in YAML 1.2, `0600` is octal, `0b11` is binary, and underscores may group digits. */
function readAsGo(scalar: Scalar): void {
  const { source = "", tag, type } = scalar;
  if (tag ? !NUMBER_TAG.test(tag) : type !== "PLAIN") return;
  const digits = digitsOf(source);
  const [, sign, octal, other] = WHOLE_NUMBER.exec(digits) ?? [];
  if (sign !== undefined) scalar.value = Number(other ?? `0o${octal}`) * (sign === "-" ? -1 : 1);
  else if (FRACTION.test(digits)) scalar.value = Number.isFinite(Number(digits)) ? Number(digits) : source;
}

function digitsOf(source: string): string {
  return /^[-+\d]/.test(source) ? source.replaceAll("_", "") : source;
}

/** The parser's own error for such an alias has no position. */
function offsetOfUnknownAlias(document: Document): number | undefined {
  const anchors = new Set<string | undefined>();
  let offset: number | undefined;
  visit(document, {
    Value(_, { anchor }) {
      anchors.add(anchor);
    },
    Alias(_, { source, range }) {
      if (!anchors.has(source)) offset ??= range?.[0];
    },
  });
  return offset;
}
