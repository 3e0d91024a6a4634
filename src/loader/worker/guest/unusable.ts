import type { Bridge } from "./bridge.ts";

export const UNUSABLE_FUNCTIONS = `AbortController AbortSignal Blob CompressionStream DOMException
  DecompressionStream Event EventTarget File FormData Headers ReadableStream Request Response
  TransformStream WritableStream clearInterval clearTimeout setInterval setTimeout structuredClone`.split(
  /\s+/,
);
export const UNUSABLE_OBJECTS = ["Atomics", "WebAssembly", "crypto", "navigator", "performance"];

/** Globals that exist, so that a feature test goes as it does at run time, but refuse the app if used. */
export function installUnusable({ ask, define }: Bridge, functions: string[], objects: string[]): void {
  const unusable = (name: string, target: object): object => {
    const refuse = () => ask("refuse", name);
    const get = (_: object, key: string | symbol) => {
      if (key === "prototype") return Reflect.get(target, key);
      return unusable(typeof key === "string" ? `${name}.${key}` : name, class {});
    };
    return new Proxy(target, { apply: refuse, construct: refuse, has: refuse, ownKeys: refuse, get });
  };
  for (const name of functions) define(globalThis, { [name]: unusable(name, class {}) });
  for (const name of objects) define(globalThis, { [name]: unusable(name, {}) });
}
