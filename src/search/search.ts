import { NAME, parseOpts } from "../apps/model/arguments.ts";
import { MAX_PAGE_SIZE } from "../apps/model/limits.ts";
import { GLOBAL_KEY } from "../apps/model/scope.ts";
import { type Viewer, viewerOf, visibleKeys } from "../apps/model/viewer.ts";
import { withoutDamaged } from "../apps/model/without-damaged.ts";
import { RegistryError } from "../core/errors.ts";
import { Gate } from "../core/gate.ts";
import { DEFAULT_SEARCH_BYTES } from "../core/memory.ts";
import { parse, refuseExtra } from "../core/parse.ts";
import * as is from "../core/schema.ts";
import type { AppSummary, ReadOpts, Registry } from "../index.ts";
import type { BoundedIndex } from "./bounded-index.ts";
import { BATCHES_AT_ONCE } from "./live-index.ts";
import { OwnerIndexes } from "./owner-indexes.ts";
import type { Ranked } from "./ranking.ts";
import type { FindOpts, Search, SearchHit, SearchOptions } from "./types.ts";

const MAX_ATTEMPTS = 3;

const REGISTRY = is.withMethods<Registry>("a Registry", "list");

const OPTIONS = is.fields({
  registry: REGISTRY,
  indexFrom: is.optional(REGISTRY),
  maxBytes: is.optional(is.wholeNumber(1), DEFAULT_SEARCH_BYTES),
} satisfies is.FieldsOf<SearchOptions>);

const FIND_OPTS = is.fields({
  kind: is.optional(is.oneOf(["app", "action"])),
  category: is.optional(is.text),
  limit: is.optional(is.wholeNumber(1, MAX_PAGE_SIZE), 20),
  // The registry checks these.
  caller: is.anything,
  unscoped: is.anything,
  policy: is.anything,
  fresh: is.anything,
} satisfies is.FieldsOf<FindOpts>);

/** Ranked search over a registry's apps and their actions. It reads nothing before the first `find`. */
export function createSearch(options: SearchOptions, ...extra: []): Search {
  refuseExtra(extra.at(0));
  const {
    registry,
    indexFrom = registry,
    maxBytes,
  } = parse(OPTIONS, options, "The argument of createSearch");
  const closing = new AbortController();
  const indexes = new OwnerIndexes(
    { registry, indexFrom, batches: new Gate(BATCHES_AT_ONCE), closed: closing.signal },
    maxBytes,
  );

  /** Best first, from every index that the viewer may search. */
  async function rankAll(text: string, viewer: Viewer, scans: boolean) {
    const searched: BoundedIndex[] = [];
    let ranked: Ranked[] = [];
    let documents = 0;
    for (const key of new Set([GLOBAL_KEY, ...visibleKeys(viewer)])) {
      closing.signal.throwIfAborted();
      const live = indexes.of(key);
      await live.catchUp(scans);
      const found = live.index.ranking.rank(text, documents);
      if (found.length > 0)
        ranked = ranked.length === 0 ? found : ranked.concat(found).sort((a, b) => b.score - a.score);
      documents += live.index.ranking.documentCount;
      searched.push(live.index);
    }
    return { ranked, searched };
  }

  /** The registry has the last word on each hit, so scope, policy and visibility are those of `list`. */
  async function bestListed(ranked: Ranked[], limit: number, category: string | undefined, opts: ReadOpts) {
    const hits: SearchHit[] = [];
    const seen: AppSummary[] = [];
    for (let start = 0, end = limit; start < ranked.length && hits.length < limit; start = end, end *= 4) {
      const candidates = ranked.slice(start, end);
      const appIds = [...new Set(candidates.map(({ id }) => id.appId))];
      const { items } = await withoutDamaged(appIds, (ids) =>
        registry.listSummaries({ ids, category }, opts),
      );
      for (const app of items) seen.push(app);
      const listed = new Set(items.filter((app) => !app.retired).map((app) => app.id));
      for (const candidate of candidates)
        if (hits.length < limit && listed.has(candidate.id.appId)) hits.push(hitOf(candidate));
    }
    return { hits, seen };
  }

  return {
    async find(text, given, extra?: unknown) {
      refuseExtra(extra);
      parse(NAME, text, "The text to find");
      const { kind, category, limit, ...rest } = parseOpts(FIND_OPTS, given);
      const opts = rest as ReadOpts;
      const viewer = viewerOf(opts);
      // Any read brings the store within its bound on staleness, and so tells the watchers what has changed.
      await registry.listSummaries({ ids: [] }, opts);

      for (let attempt = 1; ; attempt++) {
        const { ranked, searched } = await rankAll(text, viewer, viewer.fresh || attempt > 1);
        const ofKind = kind
          ? ranked.filter(({ id }) => (id.action === undefined) === (kind === "app"))
          : ranked;
        const { hits: items, seen } = await bestListed(ofKind, limit, category, { ...opts, fresh: false });
        // An old index, checked against new rows, would show part of a release.
        const isOutdated = seen.some((app) => !searched.some((index) => index.isCurrent(app)));
        if (isOutdated && attempt < MAX_ATTEMPTS) continue;
        return searched.some(({ cutShort }) => cutShort.size > 0) ? { items, partial: true } : { items };
      }
    },

    async close() {
      closing.abort(
        new RegistryError("unavailable", "This search is closed. Create another.", { retryable: false }),
      );
      indexes.clear();
    },
  };
}

function hitOf({ id: { appId: id, action, shownTitle: title }, score }: Ranked): SearchHit {
  return action === undefined ? { id, title, score } : { id, action, title, score };
}
