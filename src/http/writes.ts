// The writes to one app that read no source.
import type { Context } from "hono";
import { OVERLAY_FIELDS } from "../apps/model/lifecycle.ts";
import { keys, type Schema, unless } from "../core/schema.ts";
import type { OverlayPatch, WriteOpts } from "../index.ts";
import { readBody } from "./body.ts";
import { record } from "./guard.ts";
import { jsonReply } from "./replies.ts";
import type { ApiSettings, Route, WriteRoute } from "./types.ts";

// The registry checks the values.
const LATEST_BODY = keys("version", "note");
const WITHDRAWAL_BODY = keys("withdrawn", "note");
const LIFECYCLE_BODY = unless(
  keys(...OVERLAY_FIELDS, "note"),
  (body) =>
    !OVERLAY_FIELDS.some((field) => field in body) &&
    `must have at least one of ${OVERLAY_FIELDS.join(", ")}`,
);
/** A version given in the body must not remove every version. */
const REMOVAL_BODY = keys("note");

export function writeRoutes({ registry, maxBodyBytes }: ApiSettings): WriteRoute[] {
  function aboutApp<Body extends { note?: unknown }>(
    schema: Schema<Body>,
    write: (id: string, body: Omit<Body, "note">, opts: WriteOpts, context: Context) => Promise<object>,
  ): Route {
    return async (context, scope, by) => {
      const { note, ...body } = await readBody(context, schema, maxBodyBytes);
      const opts = { ...scope, by, note } as WriteOpts;
      return jsonReply(await write(context.req.param("id") as string, body, opts, context));
    };
  }

  const setLatest = aboutApp(LATEST_BODY, async (id, { version }, opts, context) => {
    await registry.setLatest(id, version as string, opts);
    record(context, { version: version as string });
    return { latest: version };
  });

  const setWithdrawn = aboutApp(WITHDRAWAL_BODY, async (id, { withdrawn }, opts, context) => {
    await registry.setWithdrawn(id, context.req.param("version") as string, withdrawn as boolean, opts);
    record(context, { withdrawn: withdrawn as boolean });
    return { withdrawn };
  });

  const setLifecycle = aboutApp(LIFECYCLE_BODY, async (id, patch, opts, context) => {
    const overlay = await registry.setLifecycle(id, patch as OverlayPatch, opts);
    record(context, { overlay });
    return { overlay };
  });

  const unregister = aboutApp(REMOVAL_BODY, (id, _body, opts, { req }) => {
    const version = req.param("version");
    return registry.unregister(id, { ...opts, version, allVersions: version === undefined });
  });

  return [
    ["PUT", "/apps/:id/latest", setLatest],
    ["PATCH", "/apps/:id/lifecycle", setLifecycle],
    ["PATCH", "/apps/:id/versions/:version", setWithdrawn],
    ["DELETE", "/apps/:id", unregister],
    ["DELETE", "/apps/:id/versions/:version", unregister],
  ];
}
