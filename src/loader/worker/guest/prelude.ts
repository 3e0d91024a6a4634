// The functions in this folder run inside QuickJS, from their compiled text. So each one may use
// its arguments and the language's globals, but nothing that its file imports or declares.
import { createCodec, type HostCalls } from "../host-calls.ts";
import { installDate } from "./date.ts";
import { installLanguage } from "./language.ts";
import { installLocales } from "./locales.ts";
import { installWebApis } from "./web.ts";

export interface Bridge {
  ask<Call extends keyof HostCalls>(
    call: Call,
    ...args: Parameters<HostCalls[Call]>
  ): ReturnType<HostCalls[Call]>;
  /** Adds or replaces members as the language defines its own: writable, and not enumerable. */
  define<Target extends object>(target: Target, members: object & ThisType<Target>): void;
}

type Host = (request: string, callback: unknown) => string;

function createBridge(host: Host, codec: ReturnType<typeof createCodec>): Bridge {
  return {
    ask(call, ...args) {
      const callback = call === "sort" ? args.pop() : undefined;
      const request = codec.encode([call, new Error().stack, ...args]);
      try {
        return codec.decode(host(request, callback)) as never;
      } catch (error) {
        // A host's error arrives as a plain Error that has only the name of its class.
        const { name, message } = error as Error;
        if (name === "TypeError") throw new TypeError(message);
        throw name === "RangeError" ? new RangeError(message) : error;
      }
    },
    define(target, members) {
      for (const [name, value] of Object.entries(members)) {
        Object.defineProperty(target, name, { value, writable: true, configurable: true });
      }
    },
  };
}

/** Makes the function that turns the entry module's exports into the JSON text of an `Exported`. */
function createSerializer(hookNames: Record<string, string[]>) {
  const { stringify } = JSON;
  const isObject = (value: unknown): value is Record<string, unknown> =>
    typeof value === "object" && value !== null && !Array.isArray(value);

  // The text is joined here, so that its shape holds whatever an app's own `toJSON` returns.
  const serializeItem = (item: unknown, names: string[], place: string) => {
    if (!isObject(item)) throw new TypeError(`${place} must be an object`);
    const fields = { ...item };
    for (const name of names) delete fields[name];
    if (typeof fields.toJSON === "function") delete fields.toJSON;
    const hooks = names.filter((name) => typeof item[name] === "function");
    return `{"fields":${stringify(fields)},"hooks":${stringify(hooks)}}`;
  };

  return ({ default: app }: { default: unknown }) => {
    if (!isObject(app)) throw new TypeError("the default export must be an object such as { actions: [] }");
    const lists = Object.entries(hookNames).map(([list, names]) => {
      const items = app[list] ?? [];
      if (!Array.isArray(items)) throw new TypeError(`"${list}" must be an array`);
      return `"${list}":[${Array.from(items, (item, index) => serializeItem(item, names, `${list}[${index}]`))}]`;
    });
    return `{${lists}}`;
  };
}

/** A function of the host's entry point and the hook names. It sets up the globals and gives the serializer. */
export const PRELUDE = `"use strict"; (host, hookNames) => {
  const bridge = (${createBridge})(host, (${createCodec})());
  for (const install of [${[installLanguage, installLocales, installDate, installWebApis]}]) install(bridge);
  return (${createSerializer})(JSON.parse(hookNames));
}`;
