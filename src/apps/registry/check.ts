// A trial registration that goes on past each mistake, for an app's author.
import { RegistryError } from "../../core/errors.ts";
import { holdsPack, openPackEntry, type PackEntry, readPack } from "../../loader/pack.ts";
import type { SourceFolder } from "../../loader/types.ts";
import { MemoryDataStore } from "../catalog/memory/store.ts";
import { problemsOf } from "../model/validate.ts";
import { checkSameApp } from "./content.ts";
import { adaptStore } from "./host-store.ts";
import { Importer } from "./importer.ts";
import { type Parts, storeVersion } from "./register.ts";

export interface AppReport {
  /** As the pack file has it, or "." for a source that is one app. */
  path: string;
  id?: string;
  version?: string;
  errors: string[];
  warnings: string[];
}

/** One report for each app, in file order. It rejects if the source or its pack file cannot be read. */
export function checkSource(
  ref: string,
  onProgress: (done: number, total: number) => void,
): Promise<AppReport[]> {
  const parts = {
    importer: new Importer({}, {}),
    store: adaptStore(new MemoryDataStore()),
    reservedPrefixes: [],
  };
  return parts.importer.withSource(ref, {}, async (source) => {
    if (!holdsPack(source)) return [await checkApp(parts, { path: "." }, async () => source)];
    const { apps } = await readPack(source);
    const reports: Promise<AppReport>[] = [];
    for (const entry of apps) {
      const open = () => openPackEntry(source, entry.path);
      reports.push(checkApp(parts, entry, open, reports.at(-1)));
    }
    let done = 0;
    return Promise.all(reports.map((report) => report.finally(() => onProgress(++done, apps.length))));
  });
}

/** Apps are read side by side, but stored after the one `before`, so that the later of two clashing ones fails. */
async function checkApp(
  parts: Parts,
  entry: PackEntry,
  open: () => Promise<SourceFolder>,
  before?: Promise<unknown>,
): Promise<AppReport> {
  const report: AppReport = { path: entry.path, errors: [], warnings: [] };
  async function attempt<T>(step: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await step();
    } catch (error) {
      if (!(error instanceof RegistryError) || error.code === "unavailable") throw error;
      report.errors.push(error.message.replace(/\.$/, ""));
      return undefined;
    }
  }
  const inspected = await attempt(async () => parts.importer.inspect(await open(), {}));
  await before;
  if (!inspected) return report;
  const { version, findings } = inspected;
  const problems = problemsOf(version);
  report.errors.push(...findings.fatal, ...findings.errors, ...problems);
  report.warnings = findings.warnings;
  for (const field of ["id", "version"] as const) {
    if (typeof version[field] !== "string") continue;
    report[field] = version[field];
    await attempt(() => checkSameApp(version, { [field]: entry[field] }, "Correct the pin in the pack file"));
  }
  if (findings.fatal.length + problems.length === 0) await attempt(() => storeVersion(parts, inspected, {}));
  return report;
}
