// What the sandbox asks V8 to compute, because QuickJS lacks it or would give another answer. Each call
// is a pure function from JSON to JSON: the host keeps nothing for the app and hands it no object.
// An app can forge any argument, so none may choose how much the host allocates.
import { checkContainers } from "../files.ts";

/** The app used something whose result would depend on where or when it is registered. */
export class Unsupported extends Error {
  guestStack = "";

  constructor(feature: string) {
    super(`${feature} cannot be used while an app loads. Move it into a hook`);
  }
}

const MAX_REQUEST_LENGTH = 2 ** 22;
/** For the calls that can make an item of each character that they are given. */
const MAX_SPLIT_LENGTH = 2 ** 18;
const SPLITTING_CALLS = ["encode", "query", "intl"];
const MAX_SORT_LENGTH = 2 ** 20;
const LOCALE = "en-US";

export type Options = Record<string, unknown> | undefined;
export type Locales = string | string[] | undefined;
type Methods = Record<string, (...args: unknown[]) => unknown>;

/** Calls one of an object's own class's methods, never one inherited from `Object`. */
function invoke(target: object, method: string, args: unknown[]): unknown {
  if (method in Object.prototype) throw new Unsupported(method);
  return Reflect.apply((target as Methods)[method] as Methods[string], target, args);
}

/** The host's own locale is never the fallback. */
function withFallback(locales: Locales): string[] {
  return [...Intl.getCanonicalLocales([locales ?? []].flat()), LOCALE];
}

function inUtc(options: Options): Options {
  return { ...options, timeZone: options?.timeZone ?? "UTC" };
}

const ISO_DAY = /^\d{4}(-\d\d){0,2}$/;
const ISO_LOCAL_TIME = /^\d{4}-\d\d-\d\d[T ][\d:.]+$/;
const ZONED_TIME = /:\d\d(\.\d+)? ?(Z|GMT|UTC|(GMT|UTC)?[+-]\d\d:?\d\d)$/;

const CALLS = {
  refuse(feature: string): never {
    throw new Unsupported(feature);
  },
  math: (name: string, args: number[]) => invoke(Math, name, args),
  radix: (value: number, radix: number) => value.toString(radix),
  atob: (text: string) => atob(text),
  btoa: (text: string) => btoa(text),
  encode: (text: string) => [...new TextEncoder().encode(text)],
  decode: (label: string | undefined, options: Options, bytes: number[]) =>
    new TextDecoder(label, options).decode(new Uint8Array([...bytes])),
  encodingOf: (label: string | undefined) => new TextDecoder(label).encoding,

  parseDate(text: string): number {
    if (ISO_LOCAL_TIME.test(text)) return Date.parse(`${text}Z`);
    if (ISO_DAY.test(text) || ZONED_TIME.test(text) || Number.isNaN(Date.parse(text)))
      return Date.parse(text);
    throw new Unsupported("A date with no time zone that is not in ISO 8601 form");
  },
  localizeDate: (time: number, method: string, locales: Locales, options: Options) =>
    invoke(new Date(time), method, [withFallback(locales), inUtc(options)]),
  localizeCase: (text: string, method: string, locales: Locales) =>
    invoke(Object(text), method, [withFallback(locales)]),
  localizeDateTime: (time: number, locales: Locales, options: Options) =>
    new Date(time).toLocaleString(withFallback(locales), inUtc(options)),

  intl(name: string, locales: Locales, options: Options, method: string, args: unknown[]): unknown {
    if (!Object.hasOwn(Intl, name)) throw new Unsupported(`Intl.${name}`);
    const isDate = name === "DateTimeFormat";
    if (isDate && method.startsWith("format") && args[0] === undefined)
      throw new Unsupported("The current time");
    const formatter: object = Reflect.construct(Reflect.get(Intl, name), [
      withFallback(locales),
      isDate ? inUtc(options) : options,
    ]);
    return invoke(formatter, method, args);
  },

  /** Parses a URL, sets one of its parts if asked, and gives them all. */
  url(input: string, base: string | undefined, change?: [part: string, value: string]): Options {
    const url = new URL(input, base);
    if (change) Reflect.set(url, ...change);
    const { href, origin, protocol, username, password, host, hostname, port, pathname, search, hash } = url;
    return { href, origin, protocol, username, password, host, hostname, port, pathname, search, hash };
  },

  /** Gives a query's text after a method has run on it, and the method's result. */
  query(init: string | [string, string][], method: string, args: string[]): [string, unknown] {
    const query = new URLSearchParams(init);
    const result = method === "entries" ? [...query] : invoke(query, method, args);
    return [query.toString(), result];
  },

  /** The order that V8's sort gives, which for a careless comparator is not the order of QuickJS's. */
  sort(length: number, compare: (a: number, b: number) => number): number[] {
    if (length > MAX_SORT_LENGTH) throw new Unsupported("Sorting over a million items");
    return Array.from({ length }, (_, index) => index).sort(compare);
  },
};

export type HostCalls = typeof CALLS;

/** JSON that also carries `undefined`, bigints and every number. Its text runs in the sandbox too. */
export function createCodec() {
  const { stringify, parse } = JSON;
  const pack = (value: unknown): unknown => {
    if (typeof value === "number") return Object.is(value, -0) ? "n-0" : `n${value}`;
    if (typeof value === "bigint") return `b${value}`;
    if (typeof value === "string") return `s${value}`;
    if (value === undefined) return "u";
    return value instanceof Date ? pack(value.getTime()) : within(value, pack);
  };
  const unpack = (value: unknown): unknown => {
    if (typeof value !== "string") return within(value, unpack);
    if (value[0] === "n") return Number(value.slice(1));
    if (value[0] === "b") return BigInt(value.slice(1));
    return value[0] === "s" ? value.slice(1) : undefined;
  };
  const within = (value: unknown, convert: (member: unknown) => unknown): unknown => {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return Array.from(value, convert);
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, convert(member)]));
  };
  return {
    encode: (value: unknown) => stringify(pack(value)),
    decode: (text: string) => unpack(parse(text)),
  };
}

const codec = createCodec();

/** Answers `[call, stack, ...arguments]`. `compare` calls back the function that came with the request. */
export function answerGuest(request: string, compare: (a: number, b: number) => number): string {
  if (request.length > MAX_REQUEST_LENGTH) throw new Unsupported("A built-in function on megabytes of input");
  checkContainers(request, "the input of a built-in function");
  const [call, guestStack, ...args] = codec.decode(request) as [keyof HostCalls, string, ...unknown[]];
  try {
    if (SPLITTING_CALLS.includes(String(call)) && request.length > MAX_SPLIT_LENGTH) {
      throw new Unsupported("This built-in function, on so long an input,");
    }
    if (call === "sort") return codec.encode(CALLS.sort(Number(args[0]), compare));
    return codec.encode(invoke(CALLS, call, args));
  } catch (error) {
    if (error instanceof Unsupported) error.guestStack = String(guestStack);
    throw error;
  }
}
