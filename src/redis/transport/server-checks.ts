import { storageError } from "../../core/errors.ts";
import { isStorageError } from "../errors.ts";
import type { StoreSettings } from "../options.ts";
import type { Connection } from "./connection.ts";

const REPLICA_PROBE_MS = 250;

/** Refuses a server that could evict the registry. Gives `minReplicas`, or its default. */
export async function inspectServer(connection: Connection, { minReplicas }: StoreSettings): Promise<number> {
  const { values } = await connection.mainLink.call(
    (client) => connection.run(client, "inspect", [], ["memory", "replication"]),
    connection.timeoutMs,
    { failFast: true },
  );
  const [memory = "", replication = ""] = values.map(String);
  checkEvictionPolicy(/^maxmemory_policy:(\S+)/m.exec(memory)?.[1]);
  if (minReplicas !== undefined) return minReplicas;
  const hasReplicas = replication
    ? /^slave\d+:.*state=online/m.test(replication)
    : await countReplicas(connection, 1);
  return hasReplicas ? 1 : 0;
}

/** Redis does not undo a script that it stops halfway, so a user who lacks a command must not begin one. */
export async function checkWriteAccess(connection: Connection, needsWait: boolean): Promise<void> {
  const denied = (await connection.read("check-access", [], [])).values.map(String);
  if (needsWait && (await countReplicas(connection, 0)) === undefined) denied.push("WAIT");
  if (denied.length === 0) return;
  throw storageError(
    `This Redis user may not run ${denied.join(", ")}, which writes need. Nothing was written`,
  );
}

/**
 * Where INFO is denied, WAIT still counts the Redis replicas: those that have caught up, so on a busy
 * primary it must wait for one. `undefined` if WAIT is denied.
 */
async function countReplicas(connection: Connection, awaited: number): Promise<number | undefined> {
  const waitMs = Math.ceil(Math.min(connection.timeoutMs / 4, REPLICA_PROBE_MS));
  try {
    return await connection.command((client) => client.wait(awaited, waitMs));
  } catch (error) {
    if (isStorageError(error)) return undefined;
    throw error;
  }
}

function checkEvictionPolicy(policy: string | undefined): void {
  if (policy === undefined) {
    process.emitWarning("Redis does not tell its maxmemory-policy. Make sure that it is not allkeys-*.", {
      code: "HOTSHELF_UNKNOWN_EVICTION_POLICY",
    });
  } else if (policy.startsWith("allkeys-")) {
    throw storageError(
      `Redis has maxmemory-policy ${policy}, which can evict the registry. Set it to noeviction or volatile-*`,
    );
  }
}
