import { invalidArgument } from "../apps/model/errors.ts";
import { OVERLAY_FIELDS } from "../apps/model/lifecycle.ts";
import { integerOption } from "../core/options.ts";
import type { PackEntryResult, PackOpts, RefreshOpts } from "../index.ts";
import { readBody } from "./body.ts";
import { forClient, HttpError } from "./errors.ts";
import { confine, parseImportRoot } from "./import-root.ts";
import { jsonReply } from "./replies.ts";
import { registration } from "./shapes.ts";
import type { ApiOptions, Route } from "./types.ts";

type WriteRoute = [method: string, path: string, route: Route];

export function writeRoutes(options: ApiOptions, onError: (error: unknown) => void): WriteRoute[] {
  const { registry } = options;
  const root = parseImportRoot(options.importRoot);
  const maxBytes = integerOption("maxBodyBytes", options.maxBodyBytes, { fallback: 2 ** 20, min: 1 });

  // No download is ever reused, so the SDK's `refresh` and `force` ask for what happens anyway.
  const importSource: Route = async (context, { caller }) => {
    const { source, paths, promote } = await readBody(
      context,
      ["source", "paths", "promote", "refresh"],
      maxBytes,
    );
    if (typeof source !== "string" || source === "") throw invalidArgument("source", "a reference", source);
    if (promote !== undefined && typeof promote !== "boolean") {
      throw invalidArgument("promote", "true or false", promote);
    }
    const result = await registry.install(confine(source, root), {
      owner: caller,
      paths: paths as PackOpts["paths"],
      promote,
    });
    if (!("pack" in result)) return jsonReply(registration(result));
    return jsonReply({ ...result, results: result.results.map(packEntry) });
  };

  function packEntry(entry: PackEntryResult) {
    if (entry.ok) return { ...entry, result: registration(entry.result) };
    return { ...entry, error: forClient(entry.error, () => onError(new Error(entry.error.message))) };
  }

  const refresh: Route = async (context, scope) => {
    const body = await readBody(context, ["versionBump", "force"], maxBytes);
    const opts = { ...scope, versionBump: body.versionBump as RefreshOpts["versionBump"] };
    return jsonReply(registration(await registry.refresh(context.req.param("id") as string, opts)));
  };

  const setLatest: Route = async (context, scope) => {
    const { version } = await readBody(context, ["version"], maxBytes);
    await registry.setLatest(context.req.param("id") as string, version as string, scope);
    return jsonReply({ latest: version });
  };

  const setLifecycle: Route = async (context, scope) => {
    const patch = await readBody(context, OVERLAY_FIELDS, maxBytes);
    if (Object.keys(patch).length === 0) {
      throw new HttpError("invalid_body", `Give at least one of ${OVERLAY_FIELDS.join(", ")}.`);
    }
    return jsonReply({
      overlay: await registry.setLifecycle(context.req.param("id") as string, patch, scope),
    });
  };

  const unregister: Route = async (context, scope) => {
    const { req } = context;
    // A version given in the body or the query string must not remove every version.
    await readBody(context, [], maxBytes);
    const [parameter] = Object.keys(req.query());
    if (parameter !== undefined) throw invalidArgument("The query string of a DELETE", "empty", parameter);
    const version = req.param("version");
    const opts = { ...scope, version, allVersions: version === undefined };
    return jsonReply(await registry.unregister(req.param("id") as string, opts));
  };

  return [
    ["POST", "/apps/import", importSource],
    ["POST", "/apps/:id/refresh", refresh],
    ["PUT", "/apps/:id/latest", setLatest],
    ["PATCH", "/apps/:id/lifecycle", setLifecycle],
    ["DELETE", "/apps/:id", unregister],
    ["DELETE", "/apps/:id/versions/:version", unregister],
  ];
}
