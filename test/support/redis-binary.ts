import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm, symlink, writeFile } from "node:fs/promises";
import { delimiter, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { repositoryRoot } from "./child.ts";

const run = promisify(execFile);
const INSTALL_DIR = join(repositoryRoot, ".redis");
const INSTALLED_SERVER = join(INSTALL_DIR, "redis-server");

export function findOnPath(program: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return folders.map((folder) => resolve(folder, program)).find(existsSync);
}

/** `REDIS_SERVER`, else the one on PATH, else the one that an earlier run installed. */
export function findRedisServer(): string | undefined {
  const chosen = process.env.REDIS_SERVER;
  if (!chosen) return findOnPath("redis-server") ?? [INSTALLED_SERVER].find(existsSync);
  const path = findOnPath(chosen) ?? resolve(chosen);
  if (!existsSync(path)) throw new Error(`REDIS_SERVER names ${path}, which does not exist.`);
  return path;
}

let installation: Promise<string> | undefined;

/** The path of a redis-server on this machine, installed into .redis/ if there is none. */
export async function redisServerBinary(): Promise<string> {
  const found = findRedisServer();
  if (found) return found;
  installation ??= install();
  return installation;
}

async function install(): Promise<string> {
  const failures: string[] = [];
  await mkdir(INSTALL_DIR, { recursive: true });
  for (const [program, installInto] of [
    ["micromamba", fromCondaForge],
    ["apt-get", fromDebian],
  ] as const) {
    if (!findOnPath(program)) {
      failures.push(`${program}: not on PATH`);
      continue;
    }
    console.error(`No redis-server found. Installing one into .redis/ with ${program}.`);
    // Each attempt has its own folder and is published by a rename, so test workers may race.
    const dir = await mkdtemp(join(INSTALL_DIR, `${program}-`));
    try {
      const server = await installInto(dir);
      await run(server, ["--version"]);
      await symlink(relative(INSTALL_DIR, server), join(dir, "link"));
      await rename(join(dir, "link"), INSTALLED_SERVER);
      return INSTALLED_SERVER;
    } catch (error) {
      failures.push(`${program}: ${(error as Error).message.trim()}`);
      await rm(dir, { recursive: true, force: true });
    }
  }
  throw new Error(
    [
      "The tests need redis-server 6.2 or later, and none could be installed.",
      "Install it (`apt install redis-server`, `brew install redis`), or set REDIS_SERVER to its path.",
      ...failures,
    ].join("\n"),
  );
}

async function fromCondaForge(dir: string): Promise<string> {
  const prefix = join(dir, "env");
  const options = ["--yes", "--root-prefix", join(dir, "root"), "--prefix", prefix];
  const create = (spec: string) => run("micromamba", ["create", ...options, "-c", "conda-forge", spec]);
  await create("redis-server>=7.4").catch(() => create("redis-server>=6.2"));
  return join(prefix, "bin", "redis-server");
}

/** Unpacks the package and the libraries that this machine lacks. Needs no root. */
async function fromDebian(dir: string): Promise<string> {
  const archives = join(dir, "archives");
  for (const folder of ["lists", "archives"]) await mkdir(join(dir, folder, "partial"), { recursive: true });
  const settings = [`Dir::State::Lists=${join(dir, "lists")}`, `Dir::Cache=${dir}`, "Debug::NoLocking=1"];
  const apt = (...args: string[]) => run("apt-get", [...settings.flatMap((each) => ["-o", each]), ...args]);
  await apt("update");
  await apt("install", "-y", "--download-only", "--reinstall", "--no-install-recommends", "redis-tools");
  for (const file of await readdir(archives)) {
    if (file.endsWith(".deb")) await run("dpkg-deb", ["--extract", join(archives, file), dir]);
  }
  await rm(join(dir, "lists"), { recursive: true });
  // Debian ships one program, which acts as the server when it is called by that name.
  await symlink("redis-check-rdb", join(dir, "usr/bin/redis-server"));
  const launcher = join(dir, "launch");
  const script = `#!/bin/sh
root=$(dirname "$(readlink -f "$0")")
for libraries in "$root"/usr/lib/*-linux-* "$root"/lib/*-linux-*; do
  export LD_LIBRARY_PATH="$libraries\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
done
exec "$root/usr/bin/redis-server" "$@"
`;
  await writeFile(launcher, script, { mode: 0o755 });
  return launcher;
}
