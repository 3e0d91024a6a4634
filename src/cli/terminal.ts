import { createInterface } from "node:readline";
import { printable } from "../core/errors.ts";

const MAX_BAR_WIDTH = 30;

/** A line on stderr that is redrawn in place. Off a terminal it shows nothing. */
export class ProgressLine {
  readonly #isShown = process.stderr.isTTY && process.env.TERM !== "dumb";
  readonly #columns = process.stderr.columns || 80;

  constructor(label: string) {
    this.#draw(label);
    process.once("exit", this.clear);
  }

  update(done: number, total: number): void {
    const tally = ` ${String(done).padStart(String(total).length)}/${total}`;
    const width = Math.max(Math.min(MAX_BAR_WIDTH, this.#columns - tally.length - 3), 0);
    this.#draw(`[${"#".repeat(Math.floor((width * done) / total)).padEnd(width, "-")}]${tally}`);
  }

  readonly clear = (): void => {
    process.off("exit", this.clear);
    this.#draw("");
  };

  /** A line that wrapped could not be erased. */
  #draw(text: string): void {
    if (this.#isShown) process.stderr.write(`\r\x1b[K${text.slice(0, this.#columns - 1)}`);
  }
}

/** Only "y" or "yes" agrees; Ctrl-C and Ctrl-D do not. */
export async function confirm(question: string): Promise<boolean> {
  const prompt = `${printable(question)} [y/N] `;
  const lines = createInterface({ input: process.stdin, output: process.stderr, prompt });
  lines.prompt();
  for await (const answer of lines) {
    lines.close();
    return /^y(es)?$/i.test(answer.trim());
  }
  process.stderr.write("\n");
  return false;
}
