// The functions in this folder run inside QuickJS, from their compiled text. So each one may use
// its arguments and the language's globals, but nothing that its file imports or declares.
import { HOOK_NAMES } from "../definitions.ts";
import { createCodec } from "../host-calls.ts";
import { createBridge } from "./bridge.ts";
import { installDate } from "./date.ts";
import { installLanguage } from "./language.ts";
import { installLocales } from "./locales.ts";
import { installUnusable, UNUSABLE_FUNCTIONS, UNUSABLE_OBJECTS } from "./unusable.ts";
import { installWebApis } from "./web.ts";

/**
 * Each installer, and every name through which an app can reach what it installs. Few apps use any
 * while they load, and compiling them all costs as much as the app itself, so each waits for its first use.
 */
const PARTS: [install: unknown, namesByOwner: Record<string, string[]>][] = [
  [installDate, { globalThis: ["Date"] }],
  [
    installLanguage,
    {
      globalThis: ["Math", "RegExp"],
      Error: ["captureStackTrace"],
      "Array.prototype": ["sort", "toSorted"],
      "Number.prototype": ["toString"],
    },
  ],
  [
    installLocales,
    {
      globalThis: ["Intl"],
      "Array.prototype": ["toLocaleString"],
      "BigInt.prototype": ["toLocaleString"],
      "Number.prototype": ["toLocaleString"],
      "String.prototype": ["localeCompare", "toLocaleLowerCase", "toLocaleUpperCase"],
      "Uint8Array.prototype.__proto__": ["toLocaleString"],
    },
  ],
  [
    installWebApis,
    {
      globalThis: "TextDecoder TextEncoder URL URLSearchParams atob btoa console queueMicrotask self".split(
        " ",
      ),
    },
  ],
  [
    `(bridge) => (${installUnusable})(bridge, ${JSON.stringify(UNUSABLE_FUNCTIONS)}, ${JSON.stringify(UNUSABLE_OBJECTS)})`,
    { globalThis: [...UNUSABLE_FUNCTIONS, ...UNUSABLE_OBJECTS] },
  ],
];

/** Puts a trap on each name. The first that is touched puts back what was there, then calls `install`. */
function deferInstall(
  owners: [owner: Record<string, unknown>, names: string[]][],
  install: () => void,
): void {
  const { defineProperty } = Object;
  const originals: [Record<string, unknown>, string, unknown][] = [];
  const spring = () => {
    for (const [owner, name, value] of originals) defineProperty(owner, name, { value, writable: true });
    install();
  };
  for (const [owner, names] of owners) {
    for (const name of names) {
      originals.push([owner, name, owner[name]]);
      defineProperty(owner, name, {
        configurable: true,
        get() {
          spring();
          return owner[name];
        },
        set(value) {
          spring();
          this[name] = value;
        },
      });
    }
  }
}

/** Makes the function that turns the entry module's exports into the JSON text of an `Exported`. */
function createSerializer(hookNames: Record<string, string[]>) {
  const { stringify } = JSON;
  const isObject = (value: unknown): value is Record<string, unknown> =>
    typeof value === "object" && value !== null && !Array.isArray(value);

  // The text is joined here, so that its shape holds whatever an app's own `toJSON` returns.
  const serializeItem = (item: unknown, names: string[]) => {
    if (!isObject(item)) return "null";
    const fields = { ...item };
    for (const name of names) delete fields[name];
    if (typeof fields.toJSON === "function") delete fields.toJSON;
    const hooks = names.filter((name) => typeof item[name] === "function");
    const nonFunctions = names.filter((name) => item[name] && typeof item[name] !== "function");
    const otherFunctions = Object.keys(fields).filter((name) => typeof fields[name] === "function");
    const slips = `"nonFunctions":${stringify(nonFunctions)},"otherFunctions":${stringify(otherFunctions)}`;
    return `{"fields":${stringify(fields)},"hooks":${stringify(hooks)},${slips}}`;
  };

  return (exports: { default?: unknown; app?: unknown }) => {
    const app = exports.default ?? exports.app;
    if (!isObject(app)) throw new TypeError("the default export must be an object such as { actions: [] }");
    const lists = Object.entries(hookNames).map(([list, names]) => {
      const items = app[list] ?? [];
      if (!Array.isArray(items)) return `"${list}":null`;
      return `"${list}":[${Array.from(items, (item) => serializeItem(item, names))}]`;
    });
    const otherKeys = Object.keys(app).filter((key) => !Object.hasOwn(hookNames, key));
    return `{"lists":{${lists}},"otherKeys":${stringify(otherKeys)},"isNamed":${app !== exports.default}}`;
  };
}

const traps = PARTS.map(([, namesByOwner], index) => {
  const owners = Object.entries(namesByOwner).map(([owner, names]) => `[${owner}, ${JSON.stringify(names)}]`);
  return `defer([${owners}], () => compilePart(${index})(host));`;
});

/** A function of the host's two entry points. It sets up the globals and gives the serializer. */
export const PRELUDE = `"use strict"; (host, compilePart) => {
  const defer = ${deferInstall};
  ${traps.join("")}
  return (${createSerializer})(${JSON.stringify(HOOK_NAMES)});
}`;

/** What `compilePart` compiles: each is a function of the host's entry point. */
export const PART_SOURCES = PARTS.map(
  ([install]) => `"use strict"; (host) => (${install})((${createBridge})(host, (${createCodec})()))`,
);
