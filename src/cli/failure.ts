import { CommanderError } from "commander";
import { messageOf, printable } from "../core/errors.ts";
import { toJson } from "./output.ts";

export const EXIT_FAILED = 1;
const EXIT_USAGE = 2;
const EXIT_RETRYABLE = 3;

export function usageError(message: string): CommanderError {
  return new CommanderError(EXIT_USAGE, "usage", message);
}

export function exitCodeOf(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode && EXIT_USAGE;
  return (error as { retryable?: boolean }).retryable ? EXIT_RETRYABLE : EXIT_FAILED;
}

let lastPrinted: string | undefined;

/** Passes over a repeat: a store may have told of the very failure that then ends the command. */
export function printOnce(error: unknown, asJson = false): void {
  if (messageOf(error) !== lastPrinted) printError(error, asJson);
  lastPrinted = messageOf(error);
}

/** One line on stderr. */
function printError(error: unknown, asJson: boolean): void {
  const isUsage = error instanceof CommanderError;
  // Commander has printed the help or the version that these stand for.
  if (isUsage && (error.exitCode === 0 || error.code === "commander.help")) return;
  const { code, message } = describeError(error);
  const line = asJson ? toJson({ error: { code, message } }) : printable(`hotshelf: ${message} [${code}]`);
  process.stderr.write(`${line}\n`);
}

export function describeError(error: unknown): { code: string; message: string } {
  const isUsage = error instanceof CommanderError;
  const code = isUsage ? "usage" : String((error as { code?: unknown }).code ?? "internal_error");
  const text = isUsage ? error.message.replace(/^error: /, "").replace("\n(", " (") : messageOf(error);
  return { code, message: withoutSecrets(text) };
}

/** A message repeats a misplaced or misspelled argument, which may be a Redis URL or a token. A URL's form stays. */
function withoutSecrets(message: string): string {
  return message
    .replace(/:\/\/(?!\[user:password@\])\S*@/g, "://…@")
    .replace(/(rediss?(?:\+sentinel)?:\/\/|sentinelPassword=(?!…))[^\s"]*/gi, "$1…")
    .replace(/(unknown option '[^=]*=).*'/s, "$1…'");
}
