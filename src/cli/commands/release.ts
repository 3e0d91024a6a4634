import { createRegistry, type Plan, type PlanOpts, RegistryError, type Release } from "../../index.ts";
import { attributionOf, scopeOf, withRegistry, writeOptsOf } from "../connect.ts";
import { EXIT_FAILED } from "../failure.ts";
import type { CommonOptions } from "../options.ts";
import { count, note, report, write } from "../output.ts";
import { changesText, countRisks, totalsText } from "../plan-text.ts";
import { readingSource } from "../reading-source.ts";
import { stopSignal } from "../signals.ts";
import { confirm, type ProgressLine } from "../terminal.ts";

interface SourceCommandOptions extends CommonOptions {
  path?: string[];
  strict?: boolean;
}

function planOptsOf(options: SourceCommandOptions, progress: ProgressLine): PlanOpts {
  return {
    owner: scopeOf(options).caller,
    paths: options.path,
    onProgress: ({ done, total }) => progress.update(done, total),
  };
}

export async function plan(options: SourceCommandOptions, source: string): Promise<void> {
  const planned = await readingSource((progress) =>
    withRegistry(options, (registry) => registry.plan(source, planOptsOf(options, progress))),
  );
  const cannotLand = planned.failed.some(({ optional }) => !optional);
  if (cannotLand || (options.strict && countRisks(planned) > 0)) process.exitCode = EXIT_FAILED;
  const next = cannotLand
    ? "It cannot be deployed until the failed entries are mended."
    : `To deploy exactly this, add --expect ${planned.digest}`;
  await show(options, planned, [
    `Plan: ${totalsText(planned)}.`,
    ...(planned.changes.length > 0 || cannotLand ? [next] : []),
  ]);
}

export async function deploy(
  options: SourceCommandOptions & { expect?: string; yes?: boolean },
  source: string,
): Promise<void> {
  let isShown = false;
  const release = await readingSource((progress) => {
    async function approve(planned: Plan): Promise<boolean> {
      const risks = countRisks(planned);
      if (risks === 0) return true;
      progress.clear();
      if (!options.json || !options.strict) process.stderr.write(changesText(planned, process.stderr));
      isShown = true;
      if (options.strict)
        throw new RegistryError(
          "declined",
          `The plan has ${count(risks, "risk")}, and --strict allows none. Nothing was written.`,
        );
      return confirm(`${totalsText(planned)}. Deploy?`);
    }
    // With --expect, the plan has been read already.
    const asks = options.strict || (process.stdin.isTTY && !options.yes && !options.expect);
    const opts = {
      ...planOptsOf(options, progress),
      ...attributionOf(options),
      expect: options.expect,
      confirm: asks ? approve : undefined,
    };
    return withRegistry(options, (registry) => registry.deploy(source, opts));
  });
  if (isShown) await report(options, release, () => [outcomeOf(release)]);
  else await show(options, release, [outcomeOf(release)]);
}

export async function rollback(options: CommonOptions, id: number | undefined): Promise<void> {
  const release = await withRegistry(options, (registry) => registry.rollback(id, writeOptsOf(options)));
  await show(options, release, [
    `Rolled back release ${release.source.split(":")[1]}. ${outcomeOf(release)}`,
  ]);
}

export async function exportFile(options: CommonOptions, file: string): Promise<void> {
  const result = await withRegistry(options, (registry, scope) =>
    registry.export(file, { ...scope, signal: stopSignal() }),
  );
  await report(options, result, () => [
    `Exported ${count(result.apps, "app")} with ${count(result.versions, "version")}.`,
  ]);
  if (!options.unscoped && !options.tenant && !options.json)
    note("These are the global apps. For the tenants' too, add --unscoped.");
}

export async function importFile(options: CommonOptions & { dryRun?: boolean }, file: string): Promise<void> {
  const opts = { ...writeOptsOf(options), dryRun: options.dryRun, signal: stopSignal() };
  const release = await withRegistry(options, async (registry, _scope, store) => {
    if (options.dryRun) return registry.import(file, opts);
    // A file that cannot be imported must not end the outage of a vanished registry.
    const check = () => createRegistry().import(file, { ...opts, dryRun: true });
    return store.refill(() => registry.import(file, opts), check);
  });
  await show(options, release, [
    options.dryRun ? `Dry run: ${totalsText(release)}. Nothing was written.` : outcomeOf(release),
  ]);
}

async function show(options: CommonOptions, difference: Plan | Release, closing: string[]): Promise<void> {
  if (!options.json) await write(changesText(difference, process.stdout));
  await report(options, difference, () => closing);
}

function outcomeOf(release: Release): string {
  return `${release.id ? `Release ${release.id}` : "Nothing to change"}: ${totalsText(release)}.`;
}
