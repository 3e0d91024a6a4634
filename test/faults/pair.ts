import { copyFile, mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { RedisDataStore, RedisEntryStore } from "../../src/redis/index.ts";
import { type FaultProxy, type RedisServer, startProxy, startRedis } from "../support/index.ts";
import { until } from "./fleet.ts";

export const QUICK_SYNC = ["--repl-diskless-sync", "yes", "--repl-diskless-sync-delay", "0"];
const DURABLE = [...QUICK_SYNC, "--appendonly", "yes", "--appendfsync", "always"];

/** Sends one command on a connection of its own. */
export async function ask({ port }: { port: number }, ...command: [string, ...(string | number)[]]) {
  const redis = new Redis({ port, host: "127.0.0.1", retryStrategy: null }).on("error", () => {});
  return redis.call(...command).finally(() => redis.disconnect());
}

/** Uses a store of each registry, as the command would. */
export async function asOperator({ url }: RedisServer, use: (store) => Promise<unknown>): Promise<void> {
  for (const Store of [RedisDataStore, RedisEntryStore]) {
    const store = await Store.connect({ url, cache: false, onError() {} });
    await use(store).finally(() => store.close());
  }
}

export function untilReplicated(primary: RedisServer, replicas = 1): Promise<void> {
  return until("the Redis replicas are online", async () => {
    const info = await ask(primary, "INFO", "replication");
    return (
      info.match(/state=online/g)?.length === replicas &&
      (await ask(primary, "WAIT", replicas, 50)) === replicas
    );
  });
}

export function untilAppendOnlyFileIsWritten(server: RedisServer): Promise<void> {
  return until("the append-only file is written", async () =>
    /aof_rewrite_in_progress:0\s+aof_rewrite_scheduled:0/.test(await ask(server, "INFO", "persistence")),
  );
}

/** A primary and its Redis replica, both with an append-only file. Replication passes through a proxy. */
export class Pair {
  primary: RedisServer;
  #standby: RedisServer;
  #replication: FaultProxy;

  async start(): Promise<this> {
    [this.primary, this.#standby] = await Promise.all([1, 2].map(() => startRedis({ args: DURABLE })));
    this.#replication = await startProxy(this.primary.port);
    await this.replicate();
    return this;
  }

  /** Connects the Redis replica now, instead of at its next attempt. */
  async replicate(): Promise<void> {
    await ask(this.#standby, "REPLICAOF", "NO", "ONE");
    await ask(this.#standby, "REPLICAOF", "127.0.0.1", this.#replication.port);
    await untilReplicated(this.primary);
  }

  /** The primary dies with writes that its Redis replica never got. `redirect` is given the new primary's port. */
  async failOver(lagMs: number, redirect: (port: number) => void): Promise<void> {
    this.#replication.silence();
    await sleep(lagMs);
    await this.primary.kill();
    this.#replication.cut();
    await ask(this.#standby, "REPLICAOF", "NO", "ONE");
    [this.primary, this.#standby] = [this.#standby, this.primary];
    redirect(this.primary.port);
    this.#replication.redirect(this.primary.port);
    this.#replication.heal();
    await this.#standby.restart();
  }

  async withoutStandby(meanwhile: () => Promise<unknown>): Promise<void> {
    await this.#standby.kill();
    await meanwhile();
    await this.#standby.restart();
    await this.replicate();
  }

  /** The primary restarts without its files, and then again with them. */
  async withoutData(meanwhile: () => Promise<unknown>): Promise<void> {
    const elsewhere = join(this.primary.dir, "empty");
    await mkdir(elsewhere, { recursive: true });
    await this.primary.restart([...QUICK_SYNC, "--dir", elsewhere]);
    await meanwhile();
    await this.primary.restart();
    await rm(elsewhere, { recursive: true });
    await this.replicate();
  }

  async dump(file: string): Promise<void> {
    await ask(this.primary, "SAVE");
    await copyFile(join(this.primary.dir, "dump.rdb"), file);
  }

  /** Redis ignores a dump while `appendonly` is on, so that is turned on after the start. */
  async restore(file: string): Promise<void> {
    const { primary } = this;
    await primary.kill();
    for (const name of await readdir(primary.dir)) {
      await rm(join(primary.dir, name), { recursive: true, force: true });
    }
    await copyFile(file, join(primary.dir, "dump.rdb"));
    await primary.restart([...DURABLE, "--appendonly", "no"]);
    await ask(primary, "CONFIG", "SET", "appendonly", "yes");
    await untilAppendOnlyFileIsWritten(primary);
  }

  async stop(): Promise<void> {
    await Promise.all([this.#replication?.close(), this.primary?.stop(), this.#standby?.stop()]);
  }
}
