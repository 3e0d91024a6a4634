// The words in which each public edge lists what it takes. Imported as `is`, they read `is.listOf(is.text)`.
import * as v from "valibot";
import { quote } from "./errors.ts";
import { fieldOf, isPlainObject, isRecord } from "./json.ts";

export { exactOptional, lazy as dependingOn, nullish, optional } from "valibot";

export type Schema<Output = unknown> = v.GenericSchema<unknown, Output>;
/** For `satisfies`, so that a public type and its list of fields cannot drift apart. */
export type FieldsOf<Options> = Record<keyof Options, Schema>;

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
  const rule = v.rawCheck<T>(({ dataset, addIssue }) => {
    const message = problemOf(dataset.value as T);
    if (message) addIssue({ message });
  });
  return v.pipe(schema, rule);
}

export const anything = v.optional(v.unknown());
export const flag = v.boolean("true or false");
export const text = v.string("a string");
export const nonEmptyText = such(text, "a string that is not empty", (value) => value !== "");
export const anyList = matching<unknown[]>("an array", Array.isArray);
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
  return matching(expected, (value) => methods.every((name) => typeof fieldOf(value, name) === "function"));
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
  const present = v.optional(v.unknown(), () => undefined);
  const asked = (schema: Schema) => (isOptional(schema) ? schema : v.pipe(present, schema));
  return Object.fromEntries(Object.entries(known).map(([name, each]) => [name, asked(each)])) as Fields;
}
