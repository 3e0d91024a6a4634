import { GLOBAL_KEY, UNSCOPED_KEY } from "../../apps/model/scope.ts";
import { APP_KEYS, type AppKeys, PLACEHOLDER } from "../format/keys.ts";
import { idOfOrderMember, scopeOfOrderMember, splitVersionPrefix } from "../format/members.ts";
import type { Connection } from "../transport/connection.ts";

/** The keys whose fields or members hold an app's id. */
export const TRACED_KEYS = ["rows", "byName", "byRecency", "versions", "versionOrder"] as const;
export const ORDER_KEYS = ["byName", "byRecency"] as const;
type TracedKey = (typeof TRACED_KEYS)[number];

/** All that Redis holds under one id, unchecked: each field with its value, and each member with its score. */
export type Traces = Record<TracedKey, Map<string, Buffer>>;

/** Finds what belongs to an app without trusting its row, by scanning. */
export class Tracer {
  readonly #connection: Connection;
  readonly #keys: AppKeys;

  constructor(connection: Connection, keys: AppKeys) {
    this.#connection = connection;
    this.#keys = keys;
  }

  /** By id. `only` is a well-formed id, and so holds nothing that a pattern gives a meaning. */
  async read(names: readonly TracedKey[], only?: string): Promise<Map<string, Traces>> {
    const byId = new Map<string, Traces>();
    for (const name of names) {
      const isOrder = name === "byName" || name === "byRecency";
      const pattern = isOrder ? `*\0${only}` : name === "rows" ? only : `${only}\0*`;
      for await (const [field, value] of this.scan(name, only && pattern)) {
        const id = isOrder ? idOfOrderMember(field) : splitVersionPrefix(field).id;
        const traces = byId.get(id) ?? noTraces();
        byId.set(id, traces);
        traces[name].set(field, value);
      }
    }
    return byId;
  }

  /** Fields and members come one character a byte. A scan may give one twice. */
  async *scan(name: keyof AppKeys, pattern = "*"): AsyncGenerator<[string, Buffer]> {
    const command = APP_KEYS[name][1] === "hash" ? "hscanBuffer" : "zscanBuffer";
    const count = ["bodies", "code", "icons", "releases"].includes(name) ? 20 : 1000;
    let cursor = "0";
    do {
      const [next, items] = await this.#connection.command((client) =>
        client[command](this.#keys[name], cursor, "MATCH", pattern, "COUNT", count),
      );
      for (let index = 0; index < items.length; index += 2) {
        const field = (items[index] as Buffer).toString("latin1");
        if (field !== PLACEHOLDER) yield [field, items[index + 1] as Buffer];
      }
      cursor = String(next);
    } while (cursor !== "0");
  }
}

export function noTraces(): Traces {
  return Object.fromEntries(TRACED_KEYS.map((name) => [name, new Map()])) as Traces;
}

/** The owner's scope key, as the orders have it. An app that they do not know falls to the operator. */
export function scopeIn(traces = noTraces()): string {
  const scopes = ORDER_KEYS.flatMap((name) => [...traces[name].keys()].map(scopeOfOrderMember));
  return scopes.find((scope) => scope !== UNSCOPED_KEY) ?? GLOBAL_KEY;
}
