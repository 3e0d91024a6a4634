import { type Context, Hono } from "hono";
import { invalidArgument } from "../apps/model/errors.ts";
import { quote } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import { errorReply, HttpError } from "./errors.ts";
import { eventsRoute } from "./events.ts";
import { readRoutes } from "./reads.ts";
import type { ApiOptions, Principal, Route } from "./types.ts";
import { writeRoutes } from "./writes.ts";

export interface Api {
  fetch(request: Request): Promise<Response>;
}

/** The app registry over HTTP, as a fetch handler for any server. */
export function createApi(options: ApiOptions): Api {
  checkOptions(options);
  const { authenticate, onError = console.error } = options;

  // A wrapper and not a middleware: with one handler for a path, Hono skips its middleware chain.
  const guarded = (route: Route, isWrite: boolean) => async (context: Context) => {
    try {
      const principal: Principal | undefined = await authenticate(context.req.raw);
      if (!isRecord(principal)) throw new HttpError("unauthorized", "Send valid credentials.");
      const { caller, unscoped, write }: Principal = principal;
      if (isWrite && write !== true)
        throw new HttpError("forbidden", "A write needs credentials that allow it.");
      return await route(context, { caller, unscoped });
    } catch (error) {
      return errorReply(error, onError);
    }
  };

  // Two routers: "/apps/import" beside "/apps/:id/refresh" would put the reads on Hono's slower one too.
  const reads = new Hono().notFound(guarded(noSuchRoute, false));
  const writes = new Hono().notFound(guarded(noSuchRoute, false));
  for (const [path, route] of Object.entries(readRoutes(options.registry)))
    reads.get(path, guarded(route, false));
  reads.get("/events", guarded(eventsRoute(options), false));
  for (const [method, path, route] of writeRoutes(options, onError))
    writes.on(method, path, guarded(route, true));
  return {
    fetch(request) {
      const router = request.method === "GET" || request.method === "HEAD" ? reads : writes;
      return Promise.resolve(router.fetch(request));
    },
  };
}

function noSuchRoute({ req }: Context): never {
  throw new HttpError("not_found", `There is no route for ${req.method} ${quote(req.path)}.`);
}

function checkOptions(options: Partial<ApiOptions> | undefined): void {
  const { registry, authenticate } = options ?? {};
  if (typeof registry?.list !== "function") throw invalidArgument("registry", "a Registry", registry);
  if (typeof authenticate !== "function") throw invalidArgument("authenticate", "a function", authenticate);
}
