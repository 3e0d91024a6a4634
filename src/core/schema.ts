// The one parser of what callers pass in, and the words in which each public edge lists what it takes.
import * as v from "valibot";
import { quote, type Refuse, refuseAs } from "./errors.ts";
import { isPlainObject, isRecord } from "./json.ts";

export { exactOptional, lazy as dependingOn, nullish, optional } from "valibot";

export type Schema<Output = unknown> = v.GenericSchema<unknown, Output>;
export type Parsed<S extends Schema> = v.InferOutput<S>;
/** For `satisfies`, so that a public type and its list of fields cannot drift apart. */
export type FieldsOf<Options> = Record<keyof Options, Schema>;

const invalidQuery = refuseAs("invalid_query");

/** `what` names the whole value in a message, as in "The argument of connect". */
export function parse<S extends Schema>(
  schema: S,
  value: unknown,
  what: string,
  refuse: Refuse = invalidQuery,
): Parsed<S> {
  const { issues, output } = v.safeParse(schema, value, { abortPipeEarly: true });
  if (!issues) return output;
  // A misspelt key explains the field that is missing, so it is named first.
  const issue = issues.find(isUnknownKey) ?? issues[0];
  throw refuse(explain(issue, what), issue.type === "max_length");
}

function isUnknownKey(issue: v.GenericIssue): boolean {
  return issue.expected === "never";
}

function explain(issue: v.GenericIssue, what: string): string {
  const steps = (issue.path ?? []).map(({ key }) => (typeof key === "number" ? `[${key}]` : `.${key}`));
  const name =
    steps
      .slice(0, isUnknownKey(issue) ? -1 : undefined)
      .join("")
      .replace(/^\./, "") || what;
  if (isUnknownKey(issue)) return `${name} has no field ${quote(issue.input)}. It takes ${issue.message}`;
  if (issue.type === "raw_check") return `${name} ${issue.message}`;
  return `${name} must be ${issue.message}, but is ${describeInput(issue)}`;
}

function describeInput({ input, kind, type, path }: v.GenericIssue): string {
  const last = path?.at(-1);
  if (input === undefined && last?.type === "object" && !(last.key in last.input)) return "missing";
  // Text where none belongs may be a URL with a password.
  return typeof input === "string" && kind === "schema" && type !== "picklist" ? "a string" : quote(input);
}

/** `expected` completes "… must be". */
export function matching<T>(expected: string, test: (value: unknown) => boolean): Schema<T> {
  return v.custom<T>(test, expected);
}

/** A further rule for what `schema` accepts. */
export function such<T>(schema: Schema<T>, expected: string, test: (value: T) => boolean): Schema<T> {
  return v.pipe(schema, v.check(test, expected));
}

/** A rule across fields. `problemOf` gives what is wrong, to follow the value's name, or nothing. */
export function unless<T>(schema: Schema<T>, problemOf: (value: T) => string | false | undefined): Schema<T> {
  return v.pipe(
    schema,
    v.rawCheck(({ dataset, addIssue }) => {
      const message = problemOf(dataset.value as T);
      if (message) addIssue({ message });
    }),
  );
}

export const anything = v.optional(v.unknown());
export const flag = v.boolean("true or false");
export const text = v.string("a string");
export const nonEmptyText = such(text, "a string that is not empty", (value) => value !== "");
export const abortSignal = v.instance(AbortSignal, "an AbortSignal");

/** A longer one is refused as too large. */
export function textUpTo(length: number): Schema<string> {
  return v.pipe(text, v.maxLength(length, `at most ${length} characters long`));
}

export function callback<F>(): Schema<F> {
  return matching("a function", (value) => typeof value === "function");
}

/** An object that is known by its methods, and is passed on as it is. */
export function withMethods<T>(expected: string, ...methods: (keyof T & string)[]): Schema<T> {
  return matching(
    expected,
    (value) => isRecord(value) && methods.every((name) => typeof value[name] === "function"),
  );
}

export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): Schema<number> {
  const fits = (value: number) => Number.isInteger(value) && value >= min && value <= max;
  return matching(`a whole number from ${min} to ${max}`, (value) => fits(value as number));
}

/** Up to the longest that a timer takes. */
export const delayMs = wholeNumber(1, 2 ** 31 - 1);

export function oneOf<const Value extends string>(values: readonly Value[]): Schema<Value> {
  return v.picklist(values, values.length === 1 ? quote(values[0]) : `one of ${values.join(", ")}`);
}

export function listOf<T>(item: Schema<T>): Schema<T[]> {
  return v.config(v.array(item, "an array"), { abortEarly: true });
}

/** An object with these fields and no other. */
export function fields<Fields extends Record<string, Schema>>(known: Fields) {
  const names = Object.keys(known);
  const form = names.length === 0 ? "none" : `{ ${names.join(", ")} }`;
  // A promise, a Map or another class's instance has no keys to refuse, and would pass for `{}`.
  const isOptions = (value: unknown) =>
    isPlainObject(value) || (isRecord(value) && names.some((name) => name in value));
  const expected = names.length === 0 ? "absent" : `an object of the form ${form}`;
  return v.pipe(matching<object>(expected, isOptions), v.strictObject(askedEvenIfAbsent(known), form));
}

export const NO_OPTIONS = fields({});

/** An object with only these keys, whose values are checked elsewhere. */
export function keys<Key extends string>(...names: Key[]) {
  return fields(Object.fromEntries(names.map((name) => [name, anything])) as Record<Key, typeof anything>);
}

/** An object with at least these fields. The others are left out of the result. */
export function someFields<Fields extends Record<string, Schema>>(known: Fields) {
  return v.pipe(matching<object>("an object", isRecord), v.object(askedEvenIfAbsent(known)));
}

/** Valibot would report a missing field in the object's words, and not in the field's own. */
function askedEvenIfAbsent<Fields extends Record<string, Schema>>(known: Fields): Fields {
  const isOptional = ({ type }: Schema) => ["optional", "exact_optional", "nullish"].includes(type);
  const asked = (schema: Schema) =>
    v.pipe(
      v.optional(v.unknown(), () => undefined),
      schema,
    );
  const entries = Object.entries(known).map(([name, each]) => [name, isOptional(each) ? each : asked(each)]);
  return Object.fromEntries(entries);
}
