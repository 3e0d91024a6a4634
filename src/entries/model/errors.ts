import { CodedError, messageOf, RegistryError, type RegistryErrorCode } from "../../core/errors.ts";
import { parse } from "../../core/parse.ts";
import type { Schema } from "../../core/schema.ts";

export type EntryErrorCode =
  "NOT_FOUND" | "INVALID" | "CONFLICT" | "PERMISSION_DENIED" | "UNAVAILABLE" | "INTERNAL";

/** Every failure of the entry registry. */
export class EntryError extends CodedError<EntryErrorCode> {
  override readonly name = "EntryError";
}

/** The makers of the usual errors take a problem with no full stop. */
const refusingAs = (code: EntryErrorCode) => (problem: string) => new EntryError(code, `${problem}.`);
export const invalid = refusingAs("INVALID");
export const conflict = refusingAs("CONFLICT");
export const notFound = refusingAs("NOT_FOUND");

/** Another writer came first. */
export function overtaken(problem: string): EntryError {
  return new EntryError("CONFLICT", `${problem}. Nothing was written. Read again and retry.`, {
    retryable: true,
  });
}

export function parseArgument<T>(schema: Schema<T>, value: unknown, what: string): T {
  return parse(schema, value, what, invalid);
}

const CODES: Partial<Record<RegistryErrorCode, EntryErrorCode>> = {
  unavailable: "UNAVAILABLE",
  invalid_query: "INVALID",
  too_large: "INVALID",
};

/** A failure of what the registry stands on: its store, or the app registry. */
export function toEntryError(error: unknown, context?: string): EntryError {
  if (error instanceof EntryError) return error;
  const message = context === undefined ? messageOf(error) : `${context}: ${messageOf(error)}`;
  if (!(error instanceof RegistryError)) return new EntryError("UNAVAILABLE", message, { cause: error });
  const { code, retryable } = error;
  return new EntryError(CODES[code] ?? "INTERNAL", message, { cause: error, retryable });
}

/** A stored record cannot be used, as opposed to a store that cannot be asked. */
export class DamagedRecord extends EntryError {
  constructor(message: string) {
    super("INTERNAL", message);
  }
}
