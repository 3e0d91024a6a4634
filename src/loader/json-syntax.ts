import { loadPackage } from "./installed.ts";

/** Where a text stops being JSON, and why. `JSON.parse` gives an offset at best. */
export function syntaxErrorIn(text: string): string | undefined {
  const { visit, printParseErrorCode } = loadPackage("jsonc-parser");
  let comma: { offset: number; line: number; column: number } | undefined;
  let problem: string | undefined;
  const onSeparator = (separator: string, offset: number, _length: number, line: number, column: number) => {
    if (separator === ",") comma = { offset, line, column };
  };
  const onError = (code: number, offset: number, _length: number, line: number, column: number) => {
    const trailing = comma && /^,\s*[\]}]$/.test(text.slice(comma.offset, offset + 1)) ? comma : undefined;
    const reason = printParseErrorCode(code)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    const place = trailing ?? { line, column };
    problem = `${trailing ? "a trailing comma" : reason} at line ${place.line + 1}, column ${place.column + 1}`;
    throw new SyntaxError(problem);
  };
  try {
    visit(text, { onSeparator, onError }, { disallowComments: true });
  } catch {
    // The first error ends the walk, as does nesting too deep for the stack.
  }
  return problem;
}
