// What a source holds, for a client that is about to choose from it. Nothing is written.
import { groupBy } from "../core/group-by.ts";
import type { PackOpts, PlanOpts } from "../index.ts";
import { failedForClient } from "./errors.ts";
import { packInfo } from "./shapes.ts";
import type { ApiSettings } from "./types.ts";

export async function preview({ registry, onError }: ApiSettings, sourceRef: string, opts: PackOpts) {
  const appsByPath = new Map<string, { id: string; version: string }>();
  const onProgress: PlanOpts["onProgress"] = ({ entry }) => {
    if (entry.ok) appsByPath.set(entry.path, entry.result);
  };
  const { changes, unchanged, failed, warnings } = await registry.plan(sourceRef, { ...opts, onProgress });
  const arriving = changes.filter(({ type }) => type !== "retired");
  // Only a pack has entries, and only a pack can be empty.
  if (appsByPath.size === 0 && arriving.length + unchanged === 1) {
    const app = { id: arriving[0]?.id, version: arriving[0]?.to };
    return { kind: "app", sourceRef, app, warnings: warnings?.map(({ message }) => message) };
  }

  // With no entry chosen, this reads the pack file alone.
  const { pack } = await registry.registerPack(sourceRef, { ...opts, paths: [] });
  const added = new Set(changes.filter(({ type }) => type === "added").map(({ id }) => id));
  const errors = new Map(failed.map((entry) => [entry.path, failedForClient(entry, onError).error]));
  const warningsById = groupBy(warnings ?? [], ({ id }) => [id]);
  const entries = pack.apps.map(({ path, id: pinnedId, version: pinnedVersion, optional }) => {
    const app = appsByPath.get(path);
    const peekError = errors.get(path)?.message;
    return {
      path,
      ...app,
      alreadyRegistered: app !== undefined && peekError === undefined && !added.has(app.id),
      pinnedId,
      pinnedVersion,
      optional,
      peekError,
      warnings: app && warningsById.get(app.id)?.map(({ message }) => message),
    };
  });
  return { kind: "pack", sourceRef, pack: packInfo(pack), entries };
}
