import type { Context } from "hono";
import { refused } from "../apps/model/errors.ts";
import type { ReadOpts, RegisteredApp, Registry } from "../index.ts";
import {
  APP_PARAMETERS,
  LIST_PARAMETERS,
  listQueryOf,
  parseQueryString,
  readOptsOf,
} from "./query-string.ts";
import { type Encoded, encode, encodeItem, encodePage, remembering, taggedReply } from "./replies.ts";
import { appDetail, appSummary, versionDetail } from "./shapes.ts";
import type { Route } from "./types.ts";

const encodeSummary = remembering((app: RegisteredApp) => encodeItem(appSummary(app)));
const encodeDetail = remembering((app: RegisteredApp) => encode(appDetail(app)));

/** The GET routes, by path. */
export function readRoutes(registry: Registry): Record<string, Route> {
  function aboutApp(
    answer: (app: RegisteredApp, opts: ReadOpts, context: Context) => Encoded | Promise<Encoded>,
  ): Route {
    return async (context, scope) => {
      const id = context.req.param("id") as string;
      const opts = readOptsOf(scope, parseQueryString(APP_PARAMETERS, context.req.url));
      const app = await registry.get(id, opts);
      if (!app) throw refused("unknown_app", id);
      return taggedReply(context.req.raw, await answer(app, opts, context));
    };
  }

  return {
    "/apps": async ({ req }, scope) => {
      const parameters = parseQueryString(LIST_PARAMETERS, req.url);
      const page = await registry.list(listQueryOf(parameters), readOptsOf(scope, parameters));
      return taggedReply(req.raw, encodePage(page.items.map(encodeSummary), page.nextCursor));
    },
    "/apps/:id": aboutApp(encodeDetail),
    "/apps/:id/auths": aboutApp(({ latest }) => encode({ auths: latest.auth })),
    "/apps/:id/triggers": aboutApp(({ latest }) => encode({ triggers: latest.triggers ?? [] })),
    "/apps/:id/versions": aboutApp(async ({ id, latest }, opts) => {
      const versions = await registry.listVersionSummaries(id, opts);
      if (versions.length === 0) throw refused("unknown_app", id);
      return encode({ latest: latest.version, versions });
    }),
    "/apps/:id/versions/:version": aboutApp(async ({ id }, opts, { req }) => {
      const wanted = req.param("version") as string;
      const version = await registry.resolve(id, wanted, opts);
      if (!version) throw refused("unknown_version", id, wanted);
      return encode({ ...versionDetail(version), auths: version.auth, triggers: version.triggers ?? [] });
    }),
  };
}
