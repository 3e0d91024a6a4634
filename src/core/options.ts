import { quote, RegistryError } from "./errors.ts";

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
