// The one parser of what callers pass in.

import * as v from "valibot";
import { invalidQuery, quote, type Refuse } from "./errors.ts";
import { isRecord } from "./json.ts";
import type { Schema } from "./schema.ts";

/** `what` names the whole value in a message, as in "The argument of connect". */
export function parse<T>(schema: Schema<T>, value: unknown, what: string, refuse?: Refuse): T {
  const { issues, output } = v.safeParse(schema, value, { abortPipeEarly: true });
  if (!issues) return output;
  // A misspelt key explains the field that is missing, so it is named first.
  const issue = issues.find(isUnknownKey) ?? issues[0];
  throw (refuse ?? invalidQuery)(explain(issue, what), issue.type === "max_length");
}

/** All that is wrong with a value, where `parse` refuses it for the first. */
export function problemsIn(schema: Schema, value: unknown, what: string): string[] {
  const { issues = [] } = v.safeParse(schema, value, { abortPipeEarly: true });
  return issues.map((issue) => explain(issue, what));
}

/** For the argument after a call's options. It may be a scope or a guard, which must not be passed over. */
export function refuseExtra(argument: unknown, refuse: Refuse = invalidQuery): void {
  if (isRecord(argument)) throw refuse("This call has an argument too many. Give all options in one object");
}

function isUnknownKey(issue: v.GenericIssue): boolean {
  return issue.expected === "never";
}

function explain(issue: v.GenericIssue, what: string): string {
  const steps = (issue.path ?? []).map(({ key }) => (typeof key === "number" ? `[${key}]` : `.${key}`));
  if (isUnknownKey(issue)) steps.pop();
  const name = steps.join("").replace(/^\./, "") || what;
  if (isUnknownKey(issue)) return `${name} has no field ${quote(issue.input)}. It takes ${issue.message}`;
  if (issue.type === "raw_check") return `${name} ${issue.message}`;
  return `${name} must be ${issue.message}, but is ${describeInput(issue)}`;
}

function describeInput({ input, kind, type, path }: v.GenericIssue): string {
  const last = path?.at(-1);
  if (input === undefined && last?.type === "object" && !(last.key in last.input)) return "missing";
  if (input instanceof Promise) return "a promise. Await it first";
  // Text where none belongs may be a URL with a password.
  return typeof input === "string" && kind === "schema" && type !== "picklist" ? "a string" : quote(input);
}
