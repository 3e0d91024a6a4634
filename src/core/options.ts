import { quote, RegistryError } from "./errors.ts";
import { isPlainObject } from "./json.ts";

/** The longest delay that a timer takes. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

export function integerOption(
  name: string,
  value: unknown,
  { fallback, min = 0, max = Number.MAX_SAFE_INTEGER }: { fallback: number; min?: number; max?: number },
): number {
  if (value === undefined) return fallback;
  if (typeof value === "number" && Number.isInteger(value) && value >= min && value <= max) return value;
  throw new RegistryError(
    "invalid_query",
    `${name} must be a whole number from ${min} to ${max}, not ${quote(value)}.`,
  );
}

/** A misspelt option would silently leave its default in force: another server, no store, no filter. */
export function checkOptions(what: string, options: unknown, known: readonly string[]): void {
  const fields = `{ ${known.join(", ")} }`;
  if (!isPlainObject(options)) {
    // The value is not shown: it may be a URL with a password.
    throw new RegistryError("invalid_query", `${what} must be a plain object of the form ${fields}.`);
  }
  const unknown = Object.keys(options).find((field) => !known.includes(field));
  if (unknown !== undefined) {
    throw new RegistryError(
      "invalid_query",
      `${what} has no field ${quote(unknown)}. Its form is ${fields}.`,
    );
  }
}
