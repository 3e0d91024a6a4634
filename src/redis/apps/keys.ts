import type { Connection } from "../connection.ts";

export type AppKeys = ReturnType<typeof appKeys>;

/** In the order that lua/includes/app-write.lua takes them. */
export function appKeys(connection: Connection) {
  return {
    rows: connection.key("rows"),
    byName: connection.key("by-name"),
    byRecency: connection.key("by-recency"),
    versions: connection.key("versions"),
    versionOrder: connection.key("version-order"),
    bodies: connection.key("bodies"),
    code: connection.key("code"),
    toSweep: connection.key("to-sweep"),
  };
}
