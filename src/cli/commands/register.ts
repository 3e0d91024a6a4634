import type { PackResult, RefreshOpts, RegisterResult } from "../../index.ts";
import { attributionOf, withRegistry, writeOptsOf } from "../connect.ts";
import { EXIT_FAILED } from "../failure.ts";
import type { CommonOptions } from "../options.ts";
import { count, note, report } from "../output.ts";
import { readingSource } from "../reading-source.ts";

export async function register(
  options: CommonOptions & { path?: string[]; promote: boolean },
  source: string,
): Promise<void> {
  const result = await readingSource((progress) =>
    withRegistry(options, (registry, { caller }) =>
      registry.install(source, {
        owner: caller,
        ...attributionOf(options),
        paths: options.path,
        promote: options.promote,
        onProgress: ({ done, total }) => progress.update(done, total),
      }),
    ),
  );
  const results = "pack" in result ? storedOf(result) : [result];
  noteWarnings(options, results);
  if (results.some(({ codeChanged }) => codeChanged)) process.exitCode = EXIT_FAILED;
  if (!("pack" in result)) return report(options, result, () => [outcomeOf(result)]);

  const failures = result.results.filter((entry) => !entry.ok);
  if (failures.some(({ optional }) => !optional)) process.exitCode = EXIT_FAILED;
  if (!options.json) {
    for (const { path, optional, error } of failures) {
      note(`${optional ? "Skipped the optional" : "Failed:"} ${path}: ${error.message} [${error.code}]`);
    }
  }
  await report(options, result, () => packLines(result));
}

export async function refresh(
  options: CommonOptions & { bump: RefreshOpts["versionBump"] },
  id: string,
): Promise<void> {
  const result = await readingSource(() =>
    withRegistry(options, (registry) =>
      registry.refresh(id, { ...writeOptsOf(options), versionBump: options.bump }),
    ),
  );
  noteWarnings(options, [result]);
  const reason = result.bumped ? ` Its source changed but still says ${result.sourceVersion}.` : "";
  await report(options, result, () => [outcomeOf(result) + reason]);
}

function noteWarnings({ json }: CommonOptions, results: RegisterResult[]): void {
  if (json) return;
  for (const { version, warnings = [] } of results) {
    for (const warning of warnings) note(`Warning: ${version.id}: ${warning}.`);
  }
}

function outcomeOf({ version: stored, registered, latestAdvanced, codeChanged }: RegisterResult): string {
  const { id, version } = stored;
  if (registered) return `Registered ${id} ${version}${latestAdvanced ? "" : ", not as the latest"}.`;
  if (!codeChanged) return `${id} ${version} is unchanged.`;
  return `${id} ${version} is registered with other code, which stays. "hotshelf deploy" stores the new code.`;
}

function storedOf({ results }: PackResult): RegisterResult[] {
  return results.flatMap((entry) => (entry.ok ? [entry.result] : []));
}

function packLines(result: PackResult): string[] {
  const { pack, results, failed } = result;
  const stored = storedOf(result);
  const added = stored.filter(({ registered }) => registered).length;
  const outdated = stored.filter(({ codeChanged }) => codeChanged).length;
  const totals = `${added} registered, ${outdated > 0 ? `${outdated} with other code, ` : ""}${stored.length - added - outdated} unchanged, ${failed} failed`;
  return [
    ...stored.filter(({ registered, codeChanged }) => registered || codeChanged).map(outcomeOf),
    `${pack.name}: ${count(results.length, "app")}, ${totals}.`,
  ];
}
