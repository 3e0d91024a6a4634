import type { Bridge } from "./bridge.ts";

/** The web globals for text and URLs. */
export function installWebApis({ ask, define }: Bridge): void {
  type Options = Record<string, unknown>;
  const optionalText = (value: unknown) => (value === undefined ? undefined : String(value));

  class TextEncoder {
    get encoding() {
      return "utf-8";
    }
    encode(text: unknown = "") {
      return Uint8Array.from(ask("encode", String(text)));
    }
    encodeInto() {
      ask("refuse", "encodeInto()");
    }
  }

  class TextDecoder {
    readonly #encoding: string;
    readonly #options: Options;

    constructor(label?: unknown, options?: Options) {
      this.#encoding = ask("encodingOf", optionalText(label));
      this.#options = { fatal: Boolean(options?.fatal), ignoreBOM: Boolean(options?.ignoreBOM) };
    }
    get encoding() {
      return this.#encoding;
    }
    get fatal() {
      return this.#options.fatal;
    }
    get ignoreBOM() {
      return this.#options.ignoreBOM;
    }
    decode(input: ArrayBuffer | ArrayBufferView = new Uint8Array(), options?: Options) {
      if (options?.stream) ask("refuse", "Decoding a stream");
      const bytes = ArrayBuffer.isView(input)
        ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength)
        : new Uint8Array(input);
      return ask("decode", this.#encoding, this.#options, [...bytes]);
    }
  }

  // Each URL and query is only its text; a URL's own query reads and writes the URL's `search`.
  const queries = new WeakMap<object, { search: string }>();
  const runOnQuery = (query: object, method: string, args: unknown[]) => {
    const holder = queries.get(query) as { search: string };
    const given = args.filter((arg, index) => arg !== undefined || index === 0 || /set|append/.test(method));
    const [text, result] = ask("query", holder.search, method, given.map(String));
    if (/append|delete|set|sort/.test(method)) holder.search = text;
    return { text, result };
  };

  class URLSearchParams {
    constructor(init: unknown = "") {
      let given: string | [string, string][];
      if (typeof init !== "object" || init === null) given = String(init);
      else {
        const pairs = Symbol.iterator in init ? [...(init as unknown[][])] : Object.entries(init);
        given = pairs.map((pair) => Array.from(pair, String) as [string, string]);
      }
      queries.set(this, { search: ask("query", given, "entries", [])[0] });
    }
    get size() {
      return [...this].length;
    }
    entries() {
      return (runOnQuery(this, "entries", []).result as [string, string][]).values();
    }
    keys() {
      return Array.from(this, ([name]) => name).values();
    }
    values() {
      return Array.from(this, ([, value]) => value).values();
    }
    forEach(visit: (value: string, name: string, query: this) => void, self?: unknown) {
      for (const [name, value] of this) visit.call(self, value, name, this);
    }
    toString() {
      return runOnQuery(this, "entries", []).text;
    }
    [Symbol.iterator]() {
      return this.entries();
    }
  }
  for (const method of ["append", "delete", "get", "getAll", "has", "set", "sort"]) {
    define(URLSearchParams.prototype, {
      [method](...args: unknown[]) {
        return runOnQuery(this, method, args).result;
      },
    });
  }

  const urls = new WeakMap<object, Options | undefined>();
  class URL {
    declare href: string;
    declare search: string;
    readonly #query = new URLSearchParams();

    constructor(input: unknown, base?: unknown) {
      urls.set(this, ask("url", String(input), optionalText(base)));
      queries.set(this.#query, this);
    }
    static parse(input: unknown, base?: unknown) {
      try {
        return new URL(input, base);
      } catch {
        return null;
      }
    }
    static canParse(input: unknown, base?: unknown) {
      return URL.parse(input, base) !== null;
    }
    get searchParams() {
      return this.#query;
    }
    toString() {
      return this.href;
    }
    toJSON() {
      return this.href;
    }
  }
  const parts = "href origin protocol username password host hostname port pathname search hash";
  for (const part of parts.split(" ")) {
    Object.defineProperty(URL.prototype, part, {
      get() {
        return urls.get(this)?.[part];
      },
      set(value) {
        urls.set(this, ask("url", this.href, undefined, [part, String(value)]));
      },
    });
  }

  define(globalThis, {
    TextEncoder,
    TextDecoder,
    URL,
    URLSearchParams,
    self: globalThis,
    atob: (text: unknown) => ask("atob", String(text)),
    btoa: (text: unknown) => ask("btoa", String(text)),
    console: new Proxy({}, { get: () => () => {} }),
    queueMicrotask: (task: () => void) => void Promise.resolve().then(task),
  });
}
