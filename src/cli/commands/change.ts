import { DamagedApp } from "../../apps/model/errors.ts";
import { OVERLAY_FIELDS, type OverlayField } from "../../apps/model/lifecycle.ts";
import { requireApp, withRegistry, writeOptsOf } from "../connect.ts";
import { EXIT_FAILED, usageError } from "../failure.ts";
import type { CommonOptions } from "../options.ts";
import { count, note, overlayText, ownerName, report } from "../output.ts";
import { confirm } from "../terminal.ts";

export async function setLatest(options: CommonOptions, id: string, version: string): Promise<void> {
  await withRegistry(options, (registry) => registry.setLatest(id, version, writeOptsOf(options)));
  await report(options, { id, latest: version }, () => [`The latest version of ${id} is ${version}.`]);
}

/** With nothing to change, it shows the overrides. */
export async function lifecycle(
  options: CommonOptions & Partial<Record<OverlayField, string>>,
  id: string,
): Promise<void> {
  const changes = OVERLAY_FIELDS.filter((field) => options[field] !== undefined).map((field) => [
    field,
    options[field] === "none" ? null : options[field],
  ]);
  const overlay = await withRegistry(options, async (registry, scope) =>
    changes.length > 0
      ? registry.setLifecycle(id, Object.fromEntries(changes), writeOptsOf(options))
      : (await requireApp(registry, id, scope)).overlay,
  );
  await report(options, overlay, () => [`${id}: ${overlayText(overlay)}.`]);
}

export async function unregister(
  options: CommonOptions & { version?: string; allVersions?: boolean; yes?: boolean },
  id: string,
): Promise<void> {
  const { version, allVersions } = options;
  if (version === undefined && !allVersions) throw usageError("Give --version <version> or --all-versions.");
  await withRegistry(options, async (registry, scope) => {
    if (allVersions && !options.yes && process.stdin.isTTY) {
      const versions = await requireApp(registry, id, scope).then(
        ({ versionCount }) => count(versionCount, "version"),
        (error) => (error instanceof DamagedApp ? "damaged data" : Promise.reject(error)),
      );
      if (!(await mayRemove(`${id} and its ${versions}`))) return;
    }
    const result = await registry.unregister(id, { ...writeOptsOf(options), version, allVersions });
    await report(options, result, () => [`Removed ${count(result.removed, "version")} of ${id}.`]);
  });
}

export async function withdraw(
  options: CommonOptions & { undo?: boolean },
  id: string,
  version: string,
): Promise<void> {
  const withdrawn = !options.undo;
  await withRegistry(options, (registry) =>
    registry.setWithdrawn(id, version, withdrawn, writeOptsOf(options)),
  );
  await report(options, { id, version, withdrawn }, () => [
    `${id} ${version} is ${withdrawn ? "withdrawn" : "back in range picks"}.`,
  ]);
}

export async function removeOwner(
  options: CommonOptions & { yes?: boolean },
  tenant = options.tenant,
  subject = options.subject,
): Promise<void> {
  if (!tenant) throw usageError("Name the tenant to remove.");
  const owner = { tenant, subject: subject ?? "" };
  const what = `every app of ${ownerName(owner)}${subject ? "" : " and its users"}, with their releases and history`;
  if (!options.yes && process.stdin.isTTY && !(await mayRemove(what))) return;
  const result = await withRegistry(options, (registry) => registry.removeOwner(owner, writeOptsOf(options)));
  await report(options, result, () => [`Removed ${count(result.removed, "app")} of ${ownerName(owner)}.`]);
}

async function mayRemove(what: string): Promise<boolean> {
  if (await confirm(`Remove ${what}?`)) return true;
  process.exitCode = EXIT_FAILED;
  note("Nothing was removed.");
  return false;
}
