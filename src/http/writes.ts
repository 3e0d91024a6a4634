import type { Context } from "hono";
import { OVERLAY_FIELDS } from "../apps/model/lifecycle.ts";
import { parse } from "../core/parse.ts";
import { keys, NO_OPTIONS, nonEmptyText, unless } from "../core/schema.ts";
import type { OverlayPatch, PackEntryResult, PackOpts, RefreshOpts } from "../index.ts";
import { readBody } from "./body.ts";
import { forClient } from "./errors.ts";
import { confine } from "./import-root.ts";
import { jsonReply } from "./replies.ts";
import { registration } from "./shapes.ts";
import type { ApiSettings, Route, Written } from "./types.ts";

type WriteRoute = [method: string, path: string, route: Route];

// The registry checks the values. No download is ever reused, so the SDK's `refresh` and `force` ask for
// what happens anyway.
const IMPORT_BODY = keys("source", "paths", "promote", "refresh");
const REFRESH_BODY = keys("versionBump", "force");
const LATEST_BODY = keys("version");
const LIFECYCLE_BODY = unless(
  keys(...OVERLAY_FIELDS),
  (patch) => Object.keys(patch).length === 0 && `must have at least one of ${OVERLAY_FIELDS.join(", ")}`,
);

const idOf = ({ req }: Context) => req.param("id") as string;
const record = (context: Context, written: Written) => context.set("written", written);

/** What proxies log for a client that left. No client ever reads it. */
const CLIENT_CLOSED_REQUEST = 499;

/** For a route that stops on the request's signal, which is no failure of the server's. */
function untilHangUp(route: Route): Route {
  return async (context, scope) => {
    try {
      return await route(context, scope);
    } catch (error) {
      const { signal } = context.req.raw;
      if (!signal.aborted || error !== signal.reason) throw error;
      return new Response(null, { status: CLIENT_CLOSED_REQUEST });
    }
  };
}

export function writeRoutes({ registry, importRoot, maxBodyBytes, onError }: ApiSettings): WriteRoute[] {
  const importSource: Route = async (context, { caller, policy }) => {
    const { source, paths, promote } = await readBody(context, IMPORT_BODY, maxBodyBytes);
    const ref = confine(parse(nonEmptyText, source, "source"), importRoot);
    const { signal } = context.req.raw;
    const result = await registry.install(ref, { owner: caller, policy, paths, promote, signal } as PackOpts);
    const what =
      "pack" in result
        ? { failed: result.failed }
        : { id: result.version.id, version: result.version.version };
    record(context, { source: ref, ...what });
    if (!("pack" in result)) return jsonReply(registration(result));
    return jsonReply({ ...result, results: result.results.map(packEntry) });
  };

  function packEntry(entry: PackEntryResult) {
    if (entry.ok) return { ...entry, result: registration(entry.result) };
    return { ...entry, error: forClient(entry.error, () => onError(new Error(entry.error.message))) };
  }

  const refresh: Route = async (context, scope) => {
    const body = await readBody(context, REFRESH_BODY, maxBodyBytes);
    const versionBump = body.versionBump as RefreshOpts["versionBump"];
    const opts = { ...scope, versionBump, signal: context.req.raw.signal };
    const result = await registry.refresh(idOf(context), opts);
    record(context, { version: result.version.version });
    return jsonReply(registration(result));
  };

  const setLatest: Route = async (context, scope) => {
    const { version } = await readBody(context, LATEST_BODY, maxBodyBytes);
    await registry.setLatest(idOf(context), version as string, scope);
    record(context, { version: version as string });
    return jsonReply({ latest: version });
  };

  const setLifecycle: Route = async (context, scope) => {
    const patch = (await readBody(context, LIFECYCLE_BODY, maxBodyBytes)) as OverlayPatch;
    const overlay = await registry.setLifecycle(idOf(context), patch, scope);
    record(context, { overlay });
    return jsonReply({ overlay });
  };

  const unregister: Route = async (context, scope) => {
    // A version given in the body must not remove every version.
    await readBody(context, NO_OPTIONS, maxBodyBytes);
    const version = context.req.param("version");
    const opts = { ...scope, version, allVersions: version === undefined };
    return jsonReply(await registry.unregister(idOf(context), opts));
  };

  return [
    ["POST", "/apps/import", untilHangUp(importSource)],
    ["POST", "/apps/:id/refresh", untilHangUp(refresh)],
    ["PUT", "/apps/:id/latest", setLatest],
    ["PATCH", "/apps/:id/lifecycle", setLifecycle],
    ["DELETE", "/apps/:id", unregister],
    ["DELETE", "/apps/:id/versions/:version", unregister],
  ];
}
