import { createHash } from "node:crypto";
import stringify from "fast-json-stable-stringify";
import { now, type Operation } from "./history.ts";

const REFUSALS = [
  "unknown_app",
  "unknown_version",
  "unknown_release",
  "release_conflict",
  "CONFLICT",
  "NOT_FOUND",
];

type Fields = Partial<Operation>;
/** Runs `call`, and gives the record made of `before` and what `call` returns. `absent` applies to a refusal. */
export type Recorder = (
  before: Fields,
  call: () => Promise<Fields | undefined>,
  absent?: Fields,
) => Promise<Fields>;

/** Prints one line for each operation. A write also gets one before it starts, in case this process is killed. */
export function recorder(store: string): Recorder {
  let count = 0;
  return async (before, call, absent) => {
    const begun = { id: `${store} ${count++}`, store, start: now(), ...before };
    if (before.writes) console.log(JSON.stringify(begun));
    const after = await call().then(
      (fields) => ({ outcome: "ok" as const, ...fields }),
      (error) => {
        const outcome = outcomeOf(error);
        if (outcome === "refused") return { outcome, ...absent };
        return { outcome, error: `${error.code}: ${outcome === "failed" ? error.stack : error.message}` };
      },
    );
    const operation = { ...begun, ...after, end: now() };
    console.log(JSON.stringify(operation));
    return operation;
  };
}

function outcomeOf({ code, message, retryable }): Operation["outcome"] {
  if (REFUSALS.includes(code)) return "refused";
  if (/^unavailable$/i.test(code))
    return retryable && !/Nothing was written/.test(message) ? "unknown" : "unwritten";
  return /Redis is full/.test(message) ? "full" : "failed";
}

export function hashOf(content: unknown): string {
  return createHash("sha256").update(stringify(content)).digest("base64url").slice(0, 10);
}

/** Overwrites all that can be overwritten, as a careless caller might. */
export function scribbleOn(value: unknown): void {
  if (typeof value !== "object" || value === null) return;
  for (const [key, item] of Object.entries(value)) {
    scribbleOn(item);
    Reflect.set(value, key, "scribbled");
  }
}
