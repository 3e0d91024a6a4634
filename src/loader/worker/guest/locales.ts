import type { Locales, Options } from "../host-calls.ts";
import type { Bridge } from "./bridge.ts";

/** `Intl` and the `toLocale…` methods, answered by V8. The default locale is en-US. */
export function installLocales({ ask, define }: Bridge): void {
  const formatters = {
    Collator: ["compare"],
    DateTimeFormat: ["format", "formatToParts", "formatRange", "formatRangeToParts"],
    DisplayNames: ["of"],
    ListFormat: ["format", "formatToParts"],
    NumberFormat: ["format", "formatToParts", "formatRange", "formatRangeToParts"],
    PluralRules: ["select", "selectRange"],
    RelativeTimeFormat: ["format", "formatToParts"],
    Segmenter: [],
  };
  const intl = {};
  const refuser = (feature: string) =>
    function refuse() {
      ask("refuse", feature);
    };
  for (const [name, methods] of Object.entries(formatters)) {
    // A function, since some of these may be called without `new`.
    function Formatter(locales: Locales, options: Options) {
      ask("intl", name, locales, options, "resolvedOptions", []);
      const formatter = Object.create(Formatter.prototype);
      const settings = options && { ...options };
      const plain = (arg: unknown) =>
        arg instanceof Object && Symbol.iterator in arg ? [...(arg as [])] : arg;
      for (const method of [...methods, "resolvedOptions"]) {
        define(formatter, {
          [method]: (...args: unknown[]) =>
            ask("intl", name, locales, settings, method, args.slice(0, 2).map(plain)),
        });
      }
      return formatter;
    }
    if (name === "Segmenter") define(Formatter.prototype, { segment: refuser("Intl.Segmenter's segment()") });
    define(Formatter, { supportedLocalesOf: refuser(`Intl.${name}.supportedLocalesOf()`) });
    define(intl, { [name]: Formatter });
  }
  for (const name of ["Locale", "getCanonicalLocales", "supportedValuesOf"]) {
    define(intl, { [name]: refuser(`Intl.${name}`) });
  }
  define(globalThis, { Intl: intl });

  for (const prototype of [Number.prototype, BigInt.prototype]) {
    define(prototype, {
      toLocaleString(locales: Locales, options: Options) {
        return ask("intl", "NumberFormat", locales, options, "format", [this.valueOf()]);
      },
    });
  }
  // QuickJS does not pass the locale on to the items.
  for (const prototype of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)]) {
    define(prototype as number[], {
      toLocaleString(locales: Locales, options: Options) {
        return Array.from(this, (item) => item?.toLocaleString(locales, options) ?? "").join(",");
      },
    });
  }
  define(String.prototype, {
    localeCompare(other: unknown, locales: Locales, options: Options) {
      return ask("intl", "Collator", locales, options, "compare", [String(this), String(other)]);
    },
    toLocaleLowerCase(locales: Locales) {
      return ask("localizeCase", String(this), "toLocaleLowerCase", locales);
    },
    toLocaleUpperCase(locales: Locales) {
      return ask("localizeCase", String(this), "toLocaleUpperCase", locales);
    },
  });
}
