import stringWidth from "string-width";
import { printable } from "../core/errors.ts";

const GAP = "  ";
/** One long name must not push every row's other columns off the screen. A cell past this sticks out. */
const MAX_COLUMN_WIDTH = 60;

/** Lines whose columns align on a terminal, where some characters take two cells and some none. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  const measured = rows.map((row) =>
    row.map((cell, column) => {
      const text = printable(cell);
      const width = stringWidth(text);
      if (width <= MAX_COLUMN_WIDTH) widths[column] = Math.max(widths[column] ?? 0, width);
      return { text, width };
    }),
  );
  return measured.map((row) =>
    row
      .map(({ text, width }, column) => text + " ".repeat(Math.max((widths[column] ?? 0) - width, 0)))
      .join(GAP)
      .trimEnd(),
  );
}
