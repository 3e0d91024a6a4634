import { groupBy } from "../../core/group-by.ts";
import { isRecord } from "../../core/json.ts";
import * as is from "../../core/schema.ts";
import { globTest } from "./glob.ts";
import type { Entry } from "./types.ts";

/** What a reference points at. The tags keep `group:g` apart from an entry of the namespace `group`. */
export type Address = `id:${string}` | `ns:${string}` | `group:${string}`;

const NONE: readonly never[] = [];

/** Where Wippy's runtime looks for references. */
export const DEPENDENCY_PATHS: readonly string[] = Object.freeze(
  `meta.depends_on meta.parent meta.groups meta.router meta.server meta.*_env
  meta.temporal.activity.worker meta.temporal.workflow.worker
  data.config data.imports.* data.*.depends_on data.*_env data.tls.*_env data.groups data.bucket data.driver
  data.env data.fs data.func data.host data.middleware data.post_middleware data.network data.process data.queue
  data.dead_letter.queue data.server data.set data.storage data.storages data.store data.token_store
  data.contracts.*.contract data.contracts.*.methods.* data.lifecycle.requires
  data.lifecycle.security.groups data.lifecycle.security.policies
  data.security.groups data.security.policies data.security.token_store`.split(/\s+/),
);

const PATH = /^(meta(\.[^.]+)+|data(\.[^.]+)*)$/;
export const PATHS_OPTION = is.optional(
  is.listOf(
    is.such(is.text, 'a path such as "meta.server" or "data.routes.*.to"', (path) => PATH.test(path)),
  ),
);

/** Dependency paths, merged where they start alike, so that an entry is walked once however many there are. */
export class PathTree {
  static readonly default = new PathTree(DEPENDENCY_PATHS);

  readonly #endsHere: boolean;
  readonly #byKey = new Map<string, PathTree>();
  readonly #byGlob: [fits: (key: string) => boolean, rest: PathTree][] = [];

  static of(paths: readonly string[] | undefined): PathTree {
    return paths ? new PathTree(paths) : PathTree.default;
  }

  private constructor(paths: readonly string[]) {
    this.#endsHere = paths.includes("");
    for (const [step, group] of groupBy(paths, (path) => (path === "" ? [] : path.split(".", 1)))) {
      const rest = new PathTree(group.map((path) => path.slice(step.length + 1)));
      if (step.includes("*")) this.#byGlob.push([globTest(step), rest]);
      else this.#byKey.set(step, rest);
    }
  }

  /** The addresses that an entry depends on, once each. */
  referencesOf(entry: Entry, ns: string): readonly Address[] {
    const found: string[] = [];
    this.#collect(entry, found);
    return found.length === 0 ? NONE : [...new Set(found.map((text) => toAddress(text, ns)))];
  }

  #collect(value: unknown, found: string[]): void {
    if (this.#endsHere) for (const text of stringsIn(value)) found.push(text);
    if (typeof value !== "object" || value === null) return;
    for (const [key, member] of Object.entries(value)) {
      const exact = this.#byKey.get(key);
      if (exact) exact.#collect(member, found);
      for (const [fits, rest] of this.#byGlob) if (fits(key)) rest.#collect(member, found);
    }
  }
}

export function groupsOf({ meta }: Entry): Address[] {
  if (isRecord(meta.groups)) return [];
  return [...new Set(stringsIn(meta.groups))].map((group): Address => `group:${group}`);
}

function toAddress(reference: string, ownNamespace: string): Address {
  if (reference.startsWith("group:") || reference.startsWith("ns:")) return reference as Address;
  return reference.includes(":") ? `id:${reference}` : `id:${ownNamespace}:${reference}`;
}

function membersOf(value: unknown): readonly unknown[] {
  return typeof value === "object" && value !== null ? Object.values(value) : NONE;
}

function stringsIn(holder: unknown): readonly string[] {
  if (holder === undefined) return NONE;
  return typeof holder === "string" ? [holder] : membersOf(holder).filter((item) => typeof item === "string");
}
