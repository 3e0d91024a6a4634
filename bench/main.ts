import { randomBytes } from "node:crypto";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { cpus, tmpdir, totalmem } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { startRedis } from "../test/support/redis-server.ts";
import { packEntryFiles } from "./data/pack.ts";
import { CATALOG_FILE, loadTemplates } from "./data/templates.ts";
import { CHARTED_SUITES, drawChart } from "./harness/chart.ts";
import { type Flags, parseFlags } from "./harness/flags.ts";
import { connectRedis, info, removeRun } from "./harness/redis.ts";
import { Report } from "./harness/report.ts";
import type { Run } from "./harness/results.ts";
import { Runner } from "./harness/runner.ts";
import { MODES, type Settings } from "./harness/settings.ts";
import { SUITES } from "./suites/index.ts";

/** Run last to first, however the run ends. */
const cleanUps: (() => unknown)[] = [];

async function main(flags: Flags): Promise<void> {
  const mode = MODES[flags.smoke ? "smoke" : flags.full ? "full" : "short"];
  const everything = Boolean(flags.smoke || flags.full || flags.cases);
  const suites = Object.keys(SUITES).filter(
    (name) => flags.suites?.includes(name) ?? (everything || SUITES[name]?.short),
  );
  // A bad file or folder should fail now, not after minutes of work.
  loadTemplates();
  if (flags.pack) packEntryFiles(flags.pack);
  if (flags.chart && !suites.some((suite) => CHARTED_SUITES.includes(suite))) {
    throw new Error(`--chart needs one of the suites ${CHARTED_SUITES.join(", ")}.`);
  }
  const earlier = flags.compare ? await readRun(flags.compare) : undefined;
  for (const folder of [flags.profile, ...[flags.json, flags.chart].map((file) => file && dirname(file))]) {
    if (folder) await mkdir(folder, { recursive: true });
  }

  const settings: Settings = {
    url: flags.redis ?? (await startOwnRedis()),
    ownsRedis: !flags.redis,
    namespace: `bench-${randomBytes(6).toString("hex")}`,
    tempDir: await mkdtemp(join(tmpdir(), "hotshelf-bench-")),
    effort: { rounds: flags.rounds ?? mode.effort.rounds, turnMs: flags.turnMs ?? mode.effort.turnMs },
    scale: mode.scale,
    judged: !flags.smoke,
    extras: everything || flags.suites !== undefined,
    cases: flags.cases,
    profileDir: flags.profile && resolve(flags.profile),
    packDir: flags.pack && resolve(flags.pack),
  };
  cleanUps.push(() => rm(settings.tempDir, { recursive: true, force: true }));
  const environment = await describe(settings);
  for (const [name, value] of Object.entries(environment)) console.log(`${name.padEnd(8)} ${value}`);
  if (flags.redis) {
    console.log(`Writing only to keys that start with hotshelf:{${settings.namespace}-`);
    cleanUps.push(() => removeFromRedis(settings));
  }

  const report = new Report(settings.judged, earlier);
  const runner = new Runner(settings, report);
  cleanUps.push(() => runner.stop());
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => runner.stop());
  for (const suite of suites) await runner.run(suite, flags.sizes ?? mode.sizes);

  report.summarize();
  console.log(`Took ${Math.round(process.uptime())} s.`);
  const run: Run = { environment, results: report.results };
  if (flags.json) await writeFile(flags.json, `${JSON.stringify(run, null, 2)}\n`);
  if (flags.chart) await writeFile(flags.chart, drawChart(run));
  if (runner.failures.length > 0) throw new Error(`Failed to run: ${runner.failures.join("; ")}.`);
  if (run.results.length === 0) throw new Error("No case matches these flags.");
}

async function startOwnRedis(): Promise<string> {
  const server = await startRedis();
  cleanUps.push(() => server.stop());
  return server.url;
}

async function removeFromRedis({ url, namespace }: Settings): Promise<void> {
  const redis = await connectRedis(url);
  await removeRun(redis, namespace).finally(() => redis.disconnect());
}

async function describe({ url, ownsRedis, effort }: Settings): Promise<Run["environment"]> {
  const redis = await connectRedis(url);
  const server = await info(redis, "server").finally(() => redis.disconnect());
  const version = server.valkey_version ? `Valkey ${server.valkey_version}` : `Redis ${server.redis_version}`;
  return {
    machine: `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`,
    node: process.version,
    server: `${version}, ${ownsRedis ? "on loopback" : "given by --redis"}`,
    apps: CATALOG_FILE ? `from ${basename(CATALOG_FILE)}` : "generated",
    effort: `${effort.rounds} × ${effort.turnMs} ms or more a contender, in turns`,
  };
}

async function readRun(file: string): Promise<Run> {
  try {
    const run = JSON.parse(await readFile(file, "utf8"));
    if (Array.isArray(run?.results)) return run;
    throw new Error("it has no results");
  } catch (error) {
    throw new Error(`--compare needs a file that --json wrote, not ${file}: ${(error as Error).message}`);
  }
}

function fail(error: Error): void {
  console.error(`\n${error.message}`);
  process.exitCode = 1;
}

// Paths in flags are relative to where npm was called.
process.chdir(process.env.INIT_CWD ?? ".");
await main(parseFlags()).catch(fail);
for (const cleanUp of cleanUps.reverse()) await Promise.resolve().then(cleanUp).catch(fail);
