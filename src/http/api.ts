import { resolve } from "node:path";
import { type Context, Hono } from "hono";
import { quote } from "../core/errors.ts";
import { parse, refuseExtra } from "../core/parse.ts";
import * as is from "../core/schema.ts";
import type { Registry } from "../index.ts";
import { createSearch, type Search } from "../search/index.ts";
import { errorReply, HttpError } from "./errors.ts";
import { eventsRoute } from "./events.ts";
import { createGuard } from "./guard.ts";
import { importRoutes } from "./imports.ts";
import { Metrics } from "./metrics.ts";
import { pagesRoute } from "./pages.ts";
import { oneAtATime } from "./pipelining.ts";
import { readRoutes } from "./reads.ts";
import { auditRoutes, releaseRoutes } from "./releases.ts";
import { jsonReply } from "./replies.ts";
import { searchRoute } from "./search.ts";
import type { ApiOptions, ApiSettings } from "./types.ts";
import { writeRoutes } from "./writes.ts";

export interface Api {
  fetch(request: Request): Promise<Response>;
  /** 200 while reads keep their bound on staleness, and 503 otherwise. */
  health(): Promise<Response>;
  /** For Prometheus. The figures cover all tenants, so it is the host that decides who gets them. */
  metrics(): Promise<Response>;
}

/** In a source reference, "#" ends the folder, so imports would come from another one. */
const FOLDER = is.such(
  is.nonEmptyText,
  'a folder with no "#" in its path',
  (path) => !resolve(path).includes("#"),
);
const NO_FOLDER = is.matching<false>("a folder or false", (value) => value === false);

const OPTIONS = is.fields({
  registry: is.withMethods<Registry>("a Registry", "list"),
  authenticate: is.callback<ApiOptions["authenticate"]>(),
  search: is.optional(is.withMethods<Search>("what createSearch gives", "find")),
  store: is.optional(is.withMethods<NonNullable<ApiOptions["store"]>>("a store with stats()", "stats")),
  importRoot: is.optional(is.dependingOn((given) => (typeof given === "string" ? FOLDER : NO_FOLDER))),
  maxBodyBytes: is.optional(is.wholeNumber(1), 2 ** 20),
  heartbeatMs: is.optional(is.delayMs, 15_000),
  signal: is.optional(is.abortSignal),
  onError: is.optional(is.callback<ApiSettings["onError"]>(), () => console.error),
  onWrite: is.optional(is.callback<ApiOptions["onWrite"]>()),
} satisfies is.FieldsOf<ApiOptions>);

/** The app registry over HTTP, as a fetch handler for any server. */
export function createApi(given: ApiOptions, ...extra: []): Api {
  refuseExtra(extra.at(0));
  const parsed = parse(OPTIONS, given, "The argument of createApi");
  const options: ApiSettings = { ...parsed, importRoot: parsed.importRoot && resolve(parsed.importRoot) };
  const { registry, onError, search = createSearch({ registry }) } = options;
  const metrics = new Metrics(options);
  const guarded = createGuard(options, metrics);

  // Two routers: "/apps/import" beside "/apps/:id/refresh" would put the reads on Hono's slower one too.
  const reads = new Hono().notFound(guarded("unknown", noSuchRoute));
  const writes = new Hono().notFound(guarded("unknown", noSuchRoute));
  const readsByPath = {
    "/apps": pagesRoute(registry),
    ...readRoutes(registry),
    "/search": searchRoute(search),
    "/events": eventsRoute(options),
  };
  for (const [path, route] of Object.entries(readsByPath)) reads.get(path, guarded(`GET ${path}`, route));
  for (const [path, route] of Object.entries(auditRoutes(registry)))
    reads.get(path, guarded(`GET ${path}`, route, "audit"));
  for (const [method, path, route] of [
    ...importRoutes(options),
    ...releaseRoutes(options),
    ...writeRoutes(options),
  ])
    writes.on(method, path, guarded(`${method} ${path}`, route, "write"));
  return {
    fetch: oneAtATime((request) => {
      const router = request.method === "GET" || request.method === "HEAD" ? reads : writes;
      return Promise.resolve(router.fetch(request));
    }),
    // Any read fails once the store can no longer keep its bound on staleness.
    health: () =>
      registry.get("hotshelf.healthz").then(
        () => jsonReply({ status: "ok" }),
        (error) => errorReply(error, onError),
      ),
    metrics: () => metrics.reply(),
  };
}

function noSuchRoute({ req }: Context): never {
  throw new HttpError("not_found", `There is no route for ${req.method} ${quote(req.path)}.`);
}
