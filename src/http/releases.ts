import { RELEASES_QUERY } from "../apps/model/arguments.ts";
import { pageSizeOf } from "../apps/query/query.ts";
import { parse } from "../core/parse.ts";
import { keys } from "../core/schema.ts";
import type { PageQuery, Plan, PlanOpts, Registry, Release, ScopeOpts, WriteOpts } from "../index.ts";
import { readBody } from "./body.ts";
import { failedForClient } from "./errors.ts";
import { record } from "./guard.ts";
import { limitOf, parseQueryString } from "./query-string.ts";
import { jsonReply } from "./replies.ts";
import { sourceRoute } from "./sources.ts";
import type { ApiSettings, Route, WriteRoute } from "./types.ts";

const ROLLBACK_BODY = keys("release", "note");
/** One release may take 4 MiB, so a whole page of them may not fit in memory. */
const RELEASES_AT_ONCE = 4;
const FULL_PAGE_LENGTH = 2 ** 20;

export function releaseRoutes(settings: ApiSettings): WriteRoute[] {
  const { registry, maxBodyBytes, onError } = settings;

  const plan = sourceRoute(settings, ["paths", "note"], async (context, source, opts) => {
    const planned = await registry.plan(source, opts as PlanOpts);
    record(context, { source, failed: planned.failed.length });
    return jsonReply(differenceForClient(planned, onError));
  });

  const deploy = sourceRoute(settings, ["paths", "expect", "note"], async (context, source, opts) => {
    const release = await registry.deploy(source, opts as PlanOpts);
    record(context, { source, release: release.id, failed: release.failed.length });
    return jsonReply(differenceForClient(release, onError));
  });

  const rollback: Route = async (context, scope, by) => {
    const { release: undone, note } = await readBody(context, ROLLBACK_BODY, maxBodyBytes);
    const release = await registry.rollback(undone as number, { ...scope, by, note } as WriteOpts);
    record(context, { source: release.source, release: release.id });
    return jsonReply(release);
  };

  return [
    ["POST", "/releases/plan", plan],
    ["POST", "/releases/deploy", deploy],
    ["POST", "/releases/rollback", rollback],
  ];
}

export function auditRoutes(registry: Registry): Record<string, Route> {
  return {
    "/releases": async ({ req }, scope) =>
      jsonReply(await releasesPage(registry, pageQueryOf(req.url), scope)),
    "/history": async ({ req }, scope) =>
      jsonReply(await registry.history(pageQueryOf(req.url, "id"), scope)),
  };
}

/** Ends before its limit once its JSON has `FULL_PAGE_LENGTH` characters. */
async function releasesPage(registry: Registry, query: PageQuery, scope: ScopeOpts) {
  const size = pageSizeOf(parse(RELEASES_QUERY, query, "The query").limit);
  const items: (Plan | Release)[] = [];
  let length = 0;
  let { cursor } = query;
  do {
    const limit = Math.min(RELEASES_AT_ONCE, size - items.length);
    const batch = await registry.releases({ limit, cursor }, scope);
    items.push(...batch.items.map((release) => differenceForClient(release)));
    length += JSON.stringify(batch.items).length;
    cursor = batch.nextCursor;
  } while (cursor !== undefined && items.length < size && length < FULL_PAGE_LENGTH);
  return { items, nextCursor: cursor };
}

function pageQueryOf(url: string, ...filters: string[]): PageQuery {
  const parameters = parseQueryString([...filters, "limit", "cursor"], url);
  return { ...parameters, limit: limitOf(parameters) };
}

function differenceForClient(difference: Plan | Release, onError?: ApiSettings["onError"]) {
  return { ...difference, failed: difference.failed.map((entry) => failedForClient(entry, onError)) };
}
