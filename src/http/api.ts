import { resolve } from "node:path";
import { type Context, Hono } from "hono";
import { SCOPE_FIELDS } from "../apps/model/arguments.ts";
import { quote } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import { parse, refuseExtra } from "../core/parse.ts";
import * as is from "../core/schema.ts";
import type { Registry } from "../index.ts";
import { createSearch, type Search } from "../search/index.ts";
import { errorReply, HttpError } from "./errors.ts";
import { eventsRoute } from "./events.ts";
import { pagesRoute } from "./pages.ts";
import { oneAtATime } from "./pipelining.ts";
import { readRoutes } from "./reads.ts";
import { searchRoute } from "./search.ts";
import type { ApiOptions, ApiSettings, Principal, Route } from "./types.ts";
import { writeRoutes } from "./writes.ts";

export interface Api {
  fetch(request: Request): Promise<Response>;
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
  importRoot: is.optional(is.dependingOn((given) => (typeof given === "string" ? FOLDER : NO_FOLDER))),
  maxBodyBytes: is.optional(is.wholeNumber(1), 2 ** 20),
  heartbeatMs: is.optional(is.delayMs, 15_000),
  signal: is.optional(is.abortSignal),
  onError: is.optional(is.callback<ApiSettings["onError"]>(), () => console.error),
} satisfies is.FieldsOf<ApiOptions>);

const PRINCIPAL = is.fields({ ...SCOPE_FIELDS, write: is.anything } satisfies is.FieldsOf<Principal>);

/** The host's mistake and not the client's, so it is a 500. */
const refusePrincipal = (problem: string) =>
  new Error(`authenticate gave a principal that cannot be used: ${problem}.`);

/** The app registry over HTTP, as a fetch handler for any server. */
export function createApi(given: ApiOptions, ...extra: []): Api {
  refuseExtra(extra.at(0));
  const parsed = parse(OPTIONS, given, "The argument of createApi");
  const options: ApiSettings = { ...parsed, importRoot: parsed.importRoot && resolve(parsed.importRoot) };
  const { registry, authenticate, onError, search = createSearch({ registry }) } = options;

  // A wrapper and not a middleware: with one handler for a path, Hono skips its middleware chain.
  const guarded = (route: Route, isWrite: boolean) => async (context: Context) => {
    try {
      const principal = await authenticate(context.req.raw);
      if (!isRecord(principal)) throw new HttpError("unauthorized", "Send valid credentials.");
      const { caller, unscoped, policy, write } = parse(PRINCIPAL, principal, "it", refusePrincipal);
      if (isWrite && write !== true)
        throw new HttpError("forbidden", "A write needs credentials that allow it.");
      return await route(context, { caller, unscoped, policy });
    } catch (error) {
      return errorReply(error, onError);
    }
  };

  // Two routers: "/apps/import" beside "/apps/:id/refresh" would put the reads on Hono's slower one too.
  const reads = new Hono().notFound(guarded(noSuchRoute, false));
  const writes = new Hono().notFound(guarded(noSuchRoute, false));
  reads.get("/apps", guarded(pagesRoute(registry), false));
  for (const [path, route] of Object.entries(readRoutes(registry))) reads.get(path, guarded(route, false));
  reads.get("/search", guarded(searchRoute(search), false));
  reads.get("/events", guarded(eventsRoute(options), false));
  for (const [method, path, route] of writeRoutes(options)) writes.on(method, path, guarded(route, true));
  return {
    fetch: oneAtATime((request) => {
      const router = request.method === "GET" || request.method === "HEAD" ? reads : writes;
      return Promise.resolve(router.fetch(request));
    }),
  };
}

function noSuchRoute({ req }: Context): never {
  throw new HttpError("not_found", `There is no route for ${req.method} ${quote(req.path)}.`);
}
