// Preview, import and refresh, with the replies that the w6w SDK reads.
import { versionSummaryOf } from "../apps/model/row.ts";
import { keys } from "../core/schema.ts";
import type { PackEntry, PackEntryResult, RefreshOpts, RegisterResult } from "../index.ts";
import { readBody } from "./body.ts";
import { failedForClient } from "./errors.ts";
import { record } from "./guard.ts";
import { jsonReply } from "./replies.ts";
import { packInfo } from "./shapes.ts";
import { sourceRoute, untilHangUp } from "./sources.ts";
import type { ApiSettings, WriteRoute } from "./types.ts";

/** The SDK's `force` asks for a new download, which happens anyway. */
const REFRESH_BODY = keys("versionBump", "force", "note");

export function importRoutes(settings: ApiSettings): WriteRoute[] {
  const { registry, maxBodyBytes, onError } = settings;

  const previewSource = sourceRoute(
    settings,
    ["refresh"],
    async (context, sourceRef, { by: _unused, ...opts }) => {
      const found = await registry.preview(sourceRef, opts);
      record(context, { source: sourceRef });
      if ("app" in found) return jsonReply({ kind: "app", sourceRef, app: found.app });
      const entries = found.entries.map((entry, index) => {
        const { path, id: pinnedId, version: pinnedVersion, optional } = found.pack.apps[index] as PackEntry;
        const outcome = entry.ok
          ? entry.result
          : { alreadyRegistered: false, peekError: failedForClient(entry, onError).error.message };
        return { path, ...outcome, pinnedId, pinnedVersion, optional };
      });
      return jsonReply({ kind: "pack", sourceRef, pack: packInfo(found.pack), entries });
    },
  );

  const importSource = sourceRoute(
    settings,
    ["paths", "promote", "refresh", "note"],
    async (context, source, opts) => {
      const result = await registry.install(source, opts);
      if ("pack" in result) {
        record(context, { source, failed: result.failed });
        const results = result.results.map(packEntry);
        return jsonReply({
          kind: "pack",
          sourceRef: source,
          ...result,
          pack: packInfo(result.pack),
          results,
        });
      }
      const version = versionSummaryOf(result.version);
      record(context, { source, id: version.id, version: version.version });
      return jsonReply({ kind: "app", ...registration(result), version });
    },
  );

  /** Without the description, which would make the reply for a pack run to megabytes. */
  function packEntry(entry: PackEntryResult) {
    if (!entry.ok) return failedForClient(entry, onError);
    const { version, warnings, ...outcome } = entry.result;
    const result = { ...outcome, version: versionSummaryOf(version) };
    return { ...entry, id: version.id, version: version.version, ...outcome, warnings, result };
  }

  const refresh = untilHangUp(async (context, scope, by) => {
    const { versionBump, note } = await readBody(context, REFRESH_BODY, maxBodyBytes);
    const opts = { ...scope, versionBump, by, note, signal: context.req.raw.signal } as RefreshOpts;
    const reply = registration(await registry.refresh(context.req.param("id") as string, opts));
    record(context, { version: reply.version });
    return jsonReply(reply);
  });

  return [
    ["POST", "/apps/preview", previewSource],
    ["POST", "/apps/import", importSource],
    ["POST", "/apps/:id/refresh", refresh],
  ];
}

function registration(result: RegisterResult) {
  const { manifest, actions, sourceRef, version, digest } = result.version;
  return { ...result, app: manifest, actions, sourceRef, version, digest };
}
