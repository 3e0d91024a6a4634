import { RedisDataStore, RedisEntryStore } from "../../redis/index.ts";
import { storeOptions, using } from "../connect.ts";
import { EXIT_FAILED } from "../failure.ts";
import type { CommonOptions } from "../options.ts";
import { count, report } from "../output.ts";

interface Verifiable {
  verify(): Promise<string[]>;
  close(): Promise<void>;
}

export async function verify(options: CommonOptions): Promise<void> {
  const apps = await problemsOf(RedisDataStore.connect(storeOptions(options)));
  const entries = await problemsOf(RedisEntryStore.connect(storeOptions(options)));
  const lines = [...apps.map((line) => `apps: ${line}`), ...entries.map((line) => `entries: ${line}`)];
  if (lines.length > 0) process.exitCode = EXIT_FAILED;
  await report(options, { apps, entries }, () => [...lines, `Found ${count(lines.length, "problem")}.`]);
}

/** Damage that keeps one store from opening is a finding, and the other store is still checked. */
async function problemsOf(connecting: Promise<Verifiable>): Promise<string[]> {
  try {
    return await using(connecting, (store) => store.verify());
  } catch (error) {
    const { code, message } = error as Error & { code?: string };
    if (code === "storage_error" || code === "INTERNAL") return [message];
    throw error;
  }
}
