import type { PackResult, RefreshOpts, RegisterResult } from "../../index.ts";
import { withRegistry } from "../connect.ts";
import { EXIT_FAILED } from "../failure.ts";
import type { CommonOptions } from "../options.ts";
import { count, note, report } from "../output.ts";
import { exitOnSignal, removeDownloadsOnExit } from "../signals.ts";
import { ProgressLine } from "../terminal.ts";

export async function register(
  options: CommonOptions & { path?: string[]; promote: boolean },
  source: string,
): Promise<void> {
  const result = await readingSource((progress) =>
    withRegistry(options, (registry, { caller }) =>
      registry.install(source, {
        owner: caller,
        paths: options.path,
        promote: options.promote,
        onProgress: ({ done, total }) => progress.update(done, total),
      }),
    ),
  );
  noteWarnings(
    options,
    "pack" in result ? result.results.flatMap((entry) => (entry.ok ? entry.result : [])) : [result],
  );
  if (!("pack" in result)) return report(options, result, () => [outcomeOf(result)]);

  const failures = result.results.filter((entry) => !entry.ok);
  if (failures.some(({ optional }) => !optional)) process.exitCode = EXIT_FAILED;
  for (const { path, optional, error } of options.json ? [] : failures) {
    note(`${optional ? "Skipped the optional" : "Failed:"} ${path}: ${error.message} [${error.code}]`);
  }
  await report(options, result, () => packLines(result));
}

export async function refresh(
  options: CommonOptions & { bump: RefreshOpts["versionBump"] },
  id: string,
): Promise<void> {
  const result = await readingSource(() =>
    withRegistry(options, (registry, scope) => registry.refresh(id, { ...scope, versionBump: options.bump })),
  );
  noteWarnings(options, [result]);
  const reason = result.bumped ? ` Its source changed but still says ${result.sourceVersion}.` : "";
  await report(options, result, () => [outcomeOf(result) + reason]);
}

export async function readingSource<Result>(
  work: (progress: ProgressLine) => Promise<Result>,
): Promise<Result> {
  exitOnSignal();
  removeDownloadsOnExit();
  const progress = new ProgressLine("Reading the source…");
  return work(progress).finally(progress.clear);
}

function noteWarnings({ json }: CommonOptions, results: RegisterResult[]): void {
  for (const { version, warnings = [] } of json ? [] : results) {
    for (const warning of warnings) note(`Warning: ${version.id}: ${warning}.`);
  }
}

function outcomeOf({ version: stored, registered, latestAdvanced, codeChanged }: RegisterResult): string {
  const { id, version } = stored;
  if (registered) return `Registered ${id} ${version}${latestAdvanced ? "" : ", not as the latest"}.`;
  if (!codeChanged) return `${id} ${version} is unchanged.`;
  return `${id} ${version} is registered with other code, which stays. "hotshelf refresh ${id}" stores the new code.`;
}

function packLines({ pack, results, failed }: PackResult): string[] {
  const stored = results.flatMap((entry) => (entry.ok ? [entry.result] : []));
  const added = stored.filter(({ registered }) => registered).length;
  const totals = `${added} registered, ${stored.length - added} unchanged, ${failed} failed`;
  return [
    ...stored.filter(({ registered, codeChanged }) => registered || codeChanged).map(outcomeOf),
    `${pack.name}: ${count(results.length, "app")}, ${totals}.`,
  ];
}
