import { DamagedApp } from "../../apps/model/errors.ts";
import { OVERLAY_FIELDS, type OverlayField } from "../../apps/model/lifecycle.ts";
import { requireApp, withRegistry } from "../connect.ts";
import { EXIT_FAILED, usageError } from "../failure.ts";
import type { CommonOptions } from "../options.ts";
import { count, note, report } from "../output.ts";
import { confirm } from "../terminal.ts";

export async function setLatest(options: CommonOptions, id: string, version: string): Promise<void> {
  await withRegistry(options, (registry, scope) => registry.setLatest(id, version, scope));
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
      ? registry.setLifecycle(id, Object.fromEntries(changes), scope)
      : (await requireApp(registry, id, scope)).overlay,
  );
  const overrides = Object.entries(overlay).map((override) => override.join(" "));
  await report(options, overlay, () => [`${id}: ${overrides.join(", ") || "no overrides"}.`]);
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
      if (!(await confirm(`Remove ${id} and its ${versions}?`))) {
        process.exitCode = EXIT_FAILED;
        return note("Nothing was removed.");
      }
    }
    const result = await registry.unregister(id, { ...scope, version, allVersions });
    await report(options, result, () => [`Removed ${count(result.removed, "version")} of ${id}.`]);
  });
}
