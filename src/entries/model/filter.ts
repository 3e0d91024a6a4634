import { isDeepStrictEqual } from "node:util";
import { RE2JS } from "re2js";
import { messageOf, printable, quote } from "../../core/errors.ts";
import { copyJson, isRecord } from "../../core/json.ts";
import type { EntrySet } from "./entry-set.ts";
import { EntryError, invalid } from "./errors.ts";
import { globTest } from "./glob.ts";
import { namespacePrefixKey, parseId, sortKey } from "./id.ts";
import { kindKey, metaKey } from "./index-keys.ts";
import { byKey, type EntryNode, MAX_ENTRY_BYTES } from "./node.ts";

const META_KEY = /^([~*^$]?)meta\.(.*)$/s;

const FIELDS = new Map<string, (node: EntryNode) => string>([
  [".kind", (node) => node.entry.kind],
  [".ns", (node) => node.ns],
  [".name", (node) => node.entry.id.slice(node.ns.length + 1)],
  [".id", (node) => node.entry.id],
]);

/** A checked filter. The indexes only choose which nodes to look at; the tests alone decide. */
export class ParsedFilter {
  readonly #tests: ((node: EntryNode) => boolean)[] = [];
  /** Every match has all of these index keys, a kind that fits this glob, and a key with this prefix. */
  readonly #indexKeys: string[] = [];
  #kindGlob: string | undefined;
  #keyPrefix = "";

  constructor(filter: unknown) {
    // A Map, a promise or the like has no keys of its own, and would match everything.
    if (!isRecord(filter) || Object.prototype.toString.call(filter) !== "[object Object]") {
      throw invalid(`A filter must be a plain object, not ${quote(filter)}`);
    }
    for (const [key, value] of Object.entries(filter)) {
      if (value === undefined) continue;
      const read = FIELDS.get(key);
      const [, operator, field] = META_KEY.exec(key) ?? [];
      if (read) this.#addGlob(key, textOf(key, value), read);
      else if (field === undefined) continue;
      else if (operator) this.#addMetaTest(field, operatorTest(key, textOf(key, value)));
      else this.#addEquality(field, jsonOf(key, value));
    }
  }

  /** The matching nodes, in order. */
  in(set: EntrySet): EntryNode[] {
    const found: EntryNode[] = [];
    if (set.size === 0) return found;
    for (const node of this.#candidates(set)) if (this.#tests.every((test) => test(node))) found.push(node);
    return found;
  }

  #addGlob(key: string, glob: string, read: (node: EntryNode) => string): void {
    const fits = globTest(glob);
    this.#tests.push((node) => fits(read(node)));
    if (key === ".kind" && glob.includes("*")) this.#kindGlob = glob;
    else if (key === ".kind") this.#indexKeys.push(kindKey(glob));
    else if (key !== ".name") {
      const start = literalStart(key === ".ns" ? `${glob}:` : glob);
      const prefix = start.includes(":") ? sortKey(parseId(start)) : namespacePrefixKey(start);
      if (prefix.length > this.#keyPrefix.length) this.#keyPrefix = prefix;
    }
  }

  #addEquality(field: string, wanted: unknown): void {
    for (const item of Array.isArray(wanted) ? wanted : [wanted]) {
      const indexKey = metaKey(field, item);
      if (indexKey !== undefined) this.#indexKeys.push(indexKey);
    }
    this.#addMetaTest(field, (value) =>
      Array.isArray(wanted)
        ? Array.isArray(value) && wanted.every((item) => value.some((held) => equal(held, item)))
        : equal(value, wanted),
    );
  }

  #addMetaTest(field: string, test: (value: unknown) => boolean): void {
    this.#tests.push(({ entry: { meta } }) => Object.hasOwn(meta, field) && test(meta[field]));
  }

  /** The fewest nodes, in order, among which every match must be. */
  #candidates(set: EntrySet): Iterable<EntryNode> {
    const choices = this.#indexKeys.map((indexKey) => [indexKey]);
    if (this.#kindGlob !== undefined) {
      const glob = kindKey(this.#kindGlob);
      choices.push([...set.indexKeysWithPrefix(literalStart(glob))].filter(globTest(glob)));
    }
    let best: string[] | undefined;
    let fewest = set.size;
    for (const indexKeys of choices) {
      const count = indexKeys.reduce((sum, indexKey) => sum + set.countWithIndexKey(indexKey), 0);
      if (count >= fewest) continue;
      best = indexKeys;
      fewest = count;
    }
    if (this.#keyPrefix !== "" && (!best || hasAtMost(set.withSortKeyPrefix(this.#keyPrefix), fewest))) {
      return set.withSortKeyPrefix(this.#keyPrefix);
    }
    if (!best) return set.nodes();
    if (best.length === 1) return set.withIndexKey(best[0] as string);
    return best.flatMap((indexKey) => [...set.withIndexKey(indexKey)]).sort(byKey);
  }
}

function hasAtMost(items: Iterable<unknown>, limit: number): boolean {
  let count = 0;
  for (const _ of items) if (++count > limit) return false;
  return true;
}

function equal(value: unknown, wanted: unknown): boolean {
  return value === wanted || (typeof wanted === "object" && isDeepStrictEqual(value, wanted));
}

function literalStart(glob: string): string {
  return glob.split("*", 1)[0] as string;
}

function operatorTest(key: string, text: string): (value: unknown) => boolean {
  if (key.startsWith("^")) return (value) => typeof value === "string" && value.startsWith(text);
  if (key.startsWith("$")) return (value) => typeof value === "string" && value.endsWith(text);
  if (key.startsWith("*")) {
    const contains = (value: unknown) => typeof value === "string" && value.includes(text);
    return (value) => (Array.isArray(value) ? value.some(contains) : contains(value));
  }
  try {
    const pattern = RE2JS.compile(text);
    return (value) => typeof value === "string" && pattern.test(value);
  } catch (cause) {
    const problem = `is not an RE2 pattern: ${printable(messageOf(cause).slice(0, 200))}`;
    throw new EntryError("INVALID", `The filter's ${quote(key)} ${problem}.`, { cause });
  }
}

function textOf(key: string, value: unknown): string {
  if (typeof value === "string") return value;
  throw invalid(`The filter's ${quote(key)} must be a string, not ${quote(value)}`);
}

function jsonOf(key: string, value: unknown): unknown {
  return copyJson(value, MAX_ENTRY_BYTES, (problem) =>
    invalid(`The filter's ${quote(key)} can match nothing: ${problem}`),
  );
}
