import type { Locales, Options } from "../host-calls.ts";
import type { Bridge } from "./bridge.ts";

/** A `Date` whose local time is UTC on every host, and that does not know the current time. */
export function installDate({ ask, define }: Bridge): void {
  const NativeDate = Date;
  const { prototype } = NativeDate;
  const now = () => ask("refuse", "The current time");
  const parse = (text: unknown) => ask("parseDate", String(text));

  const timeOf = (args: unknown[]): number => {
    if (args.length === 0) return now();
    if (args.length > 1) return NativeDate.UTC(...(args as [number, number]));
    const [value] = args;
    const primitive = value instanceof Object ? value.valueOf() : value;
    return typeof primitive === "string" || primitive instanceof Object
      ? parse(primitive)
      : Number(primitive);
  };
  const UtcDate = new Proxy(NativeDate, {
    apply: now,
    construct: (target, args, subclass) => Reflect.construct(target, [timeOf(args)], subclass),
  });
  define(NativeDate, { now, parse });
  define(globalThis, { Date: UtcDate });

  for (const name of Object.getOwnPropertyNames(prototype)) {
    if (/^[gs]etUTC/.test(name))
      define(prototype, { [name.replace("UTC", "")]: Reflect.get(prototype, name) });
  }
  const ZONE = "GMT+0000 (Coordinated Universal Time)";
  const reword = (date: Date, pattern: string) =>
    date.toUTCString().replace(/^(\w+), (\d+) (\w+) (\S+) (\S+) GMT$/, pattern);
  define(prototype, {
    constructor: UtcDate,
    getYear: () => ask("refuse", "getYear()"),
    setYear: () => ask("refuse", "setYear()"),
    getTimezoneOffset() {
      return Number.isNaN(this.getTime()) ? Number.NaN : 0;
    },
    toDateString() {
      return reword(this, "$1 $3 $2 $4");
    },
    toTimeString() {
      return reword(this, `$5 ${ZONE}`);
    },
    toString() {
      return reword(this, `$1 $3 $2 $4 $5 ${ZONE}`);
    },
    toLocaleString(locales: Locales, options: Options) {
      return ask("localizeDateTime", this.getTime(), locales, options);
    },
    toLocaleDateString(locales: Locales, options: Options) {
      return ask("localizeDate", this.getTime(), "toLocaleDateString", locales, options);
    },
    toLocaleTimeString(locales: Locales, options: Options) {
      return ask("localizeDate", this.getTime(), "toLocaleTimeString", locales, options);
    },
  });
}
