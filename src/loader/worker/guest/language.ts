import type { Bridge } from "./bridge.ts";

/** Covers what the language leaves to each engine: rounding, sort order, randomness, legacy features. */
export function installLanguage({ ask, define }: Bridge): void {
  const inexact =
    "acos acosh asin asinh atan atan2 atanh cbrt cos cosh exp expm1 hypot log log10 log1p log2 pow sin sinh tan tanh";
  for (const name of inexact.split(" ")) {
    define(Math, { [name]: (...args: unknown[]) => ask("math", name, args.map(Number)) });
  }
  define(Math, { random: () => ask("refuse", "Math.random()") });

  const toDecimal = Number.prototype.toString;
  define(Number.prototype, {
    toString(radix?: number) {
      const value = this.valueOf();
      const exact = radix === undefined || Number.isSafeInteger(value);
      return exact ? toDecimal.call(value, radix) : ask("radix", value, Number(radix));
    },
  });

  const nativeSort = Array.prototype.sort;
  type Compare = (a: unknown, b: unknown) => number;
  define(Array.prototype as unknown[], {
    sort(compare?: Compare) {
      if (typeof compare !== "function") return nativeSort.call(this, compare);
      // This moves `undefined` and holes to the end, where a comparator never sees them.
      nativeSort.call(this, () => 0);
      const items = Array.from(this).filter((item) => item !== undefined);
      const failures: unknown[] = [];
      const order = ask("sort", items.length, (a, b) => {
        try {
          return failures.length > 0 ? 0 : +compare(items[a], items[b]);
        } catch (error) {
          failures.push(error);
          return 0;
        }
      });
      if (failures.length > 0) throw failures[0];
      for (const [to, from] of order.entries()) this[to] = items[from];
      return this;
    },
    toSorted(compare?: Compare) {
      return Array.from(this).sort(compare);
    },
  });

  const legacy = "$1 $2 $3 $4 $5 $6 $7 $8 $9 $_ $& input lastMatch lastParen leftContext rightContext";
  for (const name of legacy.split(" ")) {
    Object.defineProperty(RegExp, name, { get: () => ask("refuse", `RegExp.${name}`) });
  }
  define(Error, { captureStackTrace() {} });
}
