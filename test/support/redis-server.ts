import { type ChildProcess, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { killWithThisProcess } from "./child.ts";
import { redisServerBinary } from "./redis-binary.ts";

export interface RedisOptions {
  /** Added after the defaults (loopback only, nothing saved), which they override. */
  args?: string[];
  /** The text of a configuration file, which Sentinel needs. A restart keeps the server's changes to it. */
  config?: string;
  env?: Record<string, string>;
  /** Default: a temporary folder that `stop` removes. */
  dir?: string;
  port?: number;
}

export interface RedisServer {
  readonly url: string;
  readonly port: number;
  readonly dir: string;
  /** Changes with each restart. */
  readonly pid: number;
  /** `kill -9`. The folder stays, for `restart`. */
  kill(): Promise<void>;
  /** Kills the server if it runs, and starts it on the same port and folder. `args` replace the first ones. */
  restart(args?: string[]): Promise<void>;
  /** Ends the server for good. */
  stop(): Promise<void>;
}

/**
 * A free loopback port. It lies below the ephemeral range, as does its Cluster bus port (10,000
 * higher), so no outgoing connection takes it while a server restarts.
 */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(10_000, 20_000);
    if ((await isFree(port)) && (await isFree(port + 10_000))) return port;
  }
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const probe = createServer();
    probe.on("error", (error: NodeJS.ErrnoException) =>
      error.code === "EADDRINUSE" ? resolve(false) : reject(error),
    );
    probe.listen(port, "127.0.0.1", () => probe.close(() => resolve(true)));
  });
}

/** Starts a private Redis on loopback. It ends with this process, however that ends. */
export async function startRedis(options: RedisOptions = {}): Promise<RedisServer> {
  const binary = await redisServerBinary();
  const port = options.port ?? (await freePort());
  const dir = options.dir ?? (await mkdtemp(join(tmpdir(), "hotshelf-redis-")));
  const defaults = ["--port", String(port), "--bind", "127.0.0.1", "--dir", dir, "--save", ""];
  if (options.config !== undefined) {
    await writeFile(join(dir, "redis.conf"), options.config);
    defaults.unshift(join(dir, "redis.conf"));
  }
  let child: ChildProcess;

  async function launch(args = options.args ?? []) {
    child = spawn(binary, [...defaults, ...args], { cwd: dir, env: { ...process.env, ...options.env } });
    killWithThisProcess(child);
    await ready(child);
  }

  async function kill() {
    if (child.kill("SIGKILL")) await once(child, "exit");
  }

  async function stop() {
    await kill();
    if (!options.dir) await rm(dir, { recursive: true, force: true, maxRetries: 5 });
  }

  try {
    await launch();
  } catch (error) {
    await stop();
    const lostThePort = !options.port && String(error).includes(`:${port}: bind: Address already in use`);
    if (lostThePort) return startRedis(options);
    throw error;
  }
  return {
    url: `redis://127.0.0.1:${port}`,
    port,
    dir,
    get pid() {
      return child.pid as number;
    },
    kill,
    stop,
    async restart(args) {
      await kill();
      await launch(args);
    },
  };
}

/** Reads the log, because a PING could be answered by another server, or need TLS or a password. */
function ready(server: ChildProcess): Promise<void> {
  return new Promise((resolve, reject) => {
    let log = "";
    const read = (chunk: Buffer) => {
      log += chunk;
      if (!/ready to accept connections|Sentinel ID is/i.test(log)) return;
      for (const stream of [server.stdout, server.stderr]) stream?.off("data", read).resume();
      resolve();
    };
    for (const stream of [server.stdout, server.stderr]) stream?.on("data", read);
    server.on("error", reject);
    server.on("close", () => reject(new Error(`redis-server did not start:\n${log}`)));
  });
}
