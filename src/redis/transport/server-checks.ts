import type { Redis } from "ioredis";
import { storageError } from "../../core/errors.ts";
import { Damage, isStorageError, Vanished } from "../errors.ts";
import { NO_TIP } from "../format/log.ts";
import type { Connection } from "./connection.ts";
import { probeMs } from "./replica-wait.ts";

/** Refuses a server that cannot be reached or could evict the registry, and a registry of a newer format. */
export async function inspectServer(connection: Connection): Promise<void> {
  const { mainLink, timeoutMs } = connection;
  try {
    const count = (client: Redis) => connection.run<[number | null]>(client, "count-replicas", [], []);
    const { tip, values } = await mainLink.call(count, timeoutMs, { failFast: true });
    const probe = () => unlessDenied(connection.command((client) => client.wait(1, probeMs(timeoutMs))));
    connection.hasMetReplica = tip === NO_TIP && Boolean(values[0] ?? (await probe()));
  } catch (error) {
    // A store without a mirror must open, to repair these.
    if (!(error instanceof Damage || error instanceof Vanished)) throw error;
  }
  if (await checkEvictionPolicy(connection)) return;
  process.emitWarning("Redis does not tell its maxmemory-policy. Make sure that it is not allkeys-*.", {
    code: "HOTSHELF_UNKNOWN_EVICTION_POLICY",
  });
}

/** Gives false if Redis does not tell. Some services answer a plain INFO, and none in a script. */
export async function checkEvictionPolicy(connection: Connection): Promise<boolean> {
  const info = await unlessDenied(connection.command((client) => client.info("memory")));
  const policy = /^maxmemory_policy:(\S+)/m.exec(info ?? "")?.[1];
  if (!policy?.startsWith("allkeys-")) return policy !== undefined;
  throw storageError(
    `Redis has maxmemory-policy ${policy}, which can evict the registry. Set it to noeviction or volatile-*`,
  );
}

/** Redis does not undo a script that it stops halfway, so a user who lacks a command must not begin one. */
export async function checkWriteAccess(
  connection: Connection,
  minReplicas: number | undefined,
): Promise<void> {
  const [{ values }, confirmed] = await Promise.all([
    connection.read("check-access", [], []),
    unlessDenied(connection.command((client) => client.wait(0, 1))),
  ]);
  const denied = values.map(String);
  if (confirmed === undefined && (minReplicas ?? (await countReplicas(connection))) > 0) denied.push("WAIT");
  if (denied.length === 0) return;
  const remedy =
    denied.join() === "WAIT" ? ". Allow it, or set minReplicas to 0 (for the command, --min-replicas 0)" : "";
  throw storageError(
    `This Redis user may not run ${denied.join(", ")}, which writes need. Nothing was written${remedy}`,
  );
}

async function countReplicas(connection: Connection): Promise<number> {
  const { tip, values } = await connection.read<[number | null]>("count-replicas", [], []);
  return Math.max(tip.replicas, values[0] ?? 0);
}

function unlessDenied<T>(asking: Promise<T>): Promise<T | undefined> {
  return asking.catch((error) => (isStorageError(error) ? undefined : Promise.reject(error)));
}
