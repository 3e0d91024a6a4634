import { quote } from "../core/errors.ts";
import type { AnyFilter } from "../entries/index.ts";
import { usageError } from "./failure.ts";

// The registry ignores any other key, which on a command line would make a typo match everything.
const CONDITION = /^(\.(?:kind|ns|name|id)|[~*^$]?meta\..+?)(:?=)(.*)$/s;

/** `key=text` and `key:=json` arguments, as a filter. */
export function parseConditions(conditions: readonly string[]): AnyFilter {
  const filter: Record<string, unknown> = {};
  for (const condition of conditions) {
    const [, key, operator, value = ""] = CONDITION.exec(condition) ?? [];
    if (key === undefined) {
      throw usageError(
        `${quote(condition)} is not a condition. Give key=value, where the key is .kind, .ns, .name, .id or meta.<field>.`,
      );
    }
    if (key in filter) throw usageError(`${quote(key)} is given twice.`);
    filter[key] = operator === "=" ? value : parseJson(key, value);
  }
  return filter;
}

function parseJson(key: string, value: string): unknown {
  try {
    return JSON.parse(value);
  } catch {
    throw usageError(`The value of ${quote(key)} is not JSON. For text, write = in place of :=.`);
  }
}
