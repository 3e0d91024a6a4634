import type { RepairResult } from "../../redis/index.ts";
import { storeOptions, withBothStores } from "../connect.ts";
import { EXIT_FAILED, usageError } from "../failure.ts";
import type { CommonOptions } from "../options.ts";
import { count, note, report } from "../output.ts";
import { confirm } from "../terminal.ts";

/** What a store would tell of is in these commands' own output. */
const quietOptions = (options: CommonOptions) => ({ ...storeOptions(options), onError() {} });

function linesOf<Value>(both: Record<string, Value>, say: (value: Value) => string[]): string[] {
  return Object.entries(both).flatMap(([registry, value]) =>
    say(value).map((line) => `${registry}: ${line}`),
  );
}

export async function verify(options: CommonOptions & { repair?: boolean; yes?: boolean }): Promise<void> {
  if (options.repair) return repair(options);
  if (options.yes) throw usageError("--yes needs --repair.");
  const problems = await withBothStores(quietOptions(options), (store) => store.verify());
  const lines = linesOf(problems, (each) => each);
  if (lines.length > 0) process.exitCode = EXIT_FAILED;
  await report(options, problems, () => [...lines, `Found ${count(lines.length, "problem")}.`]);
}

async function repair(options: CommonOptions & { yes?: boolean }): Promise<void> {
  const results = await withBothStores(quietOptions(options), (store, registry) =>
    store.repair(options.yes ? {} : { confirm: (losses) => mayDrop(registry, losses) }),
  );
  const linesAbout = (part: keyof RepairResult, verb: string) =>
    linesOf(results, (result) => result[part].map((line) => `${verb}: ${line}`));
  const repaired = linesAbout("repaired", "repaired");
  const remaining = linesAbout("remaining", "left");
  if (remaining.length > 0) process.exitCode = EXIT_FAILED;
  const totals = `Repaired ${count(repaired.length, "problem")}; ${remaining.length} left.`;
  await report(options, results, () => [
    ...repaired,
    ...linesAbout("dropped", "dropped"),
    ...remaining,
    totals,
  ]);
}

async function mayDrop(registry: string, losses: string[]): Promise<boolean> {
  note(`To repair the ${registry}, this must be dropped:`);
  for (const loss of losses) note(`  ${loss}`);
  if (process.stdin.isTTY) return confirm("Drop it?");
  note("Nothing is dropped without --yes.");
  return false;
}

export async function migrate(options: CommonOptions): Promise<void> {
  const migrated = await withBothStores(storeOptions(options), (store) => store.migrate());
  await report(options, migrated, () =>
    linesOf(migrated, (isDone) => [isDone ? "migrated to storage format 2." : "nothing to migrate."]),
  );
}

export async function replicas(options: CommonOptions, wanted?: number): Promise<void> {
  const counts = await withBothStores(storeOptions(options), (store) => store.replicas(wanted));
  await report(options, counts, () =>
    linesOf(counts, (each) => [`writes wait for ${count(each, "Redis replica")}.`]),
  );
}
