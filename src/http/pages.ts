// GET /apps. A page is chosen from rows, and its bodies come a few at a time: all of them may not fit in memory.

import { DEFAULT_PAGE_SIZE } from "../apps/model/limits.ts";
import { Gate } from "../core/gate.ts";
import { BODIES_UNDER_WAY } from "../core/memory.ts";
import { slices } from "../core/slices.ts";
import type { AppSummary, Registry } from "../index.ts";
import { type Encoded, MAX_WHOLE_BYTES } from "./encoded.ts";
import { makeItems, type PageRequest } from "./page-items.ts";
import { flagOf, LIST_PARAMETERS, listQueryOf, parseQueryString, readOptsOf } from "./query-string.ts";
import { pageReply } from "./replies.ts";
import { isTenant } from "./shapes.ts";
import type { Route } from "./types.ts";

const BATCH_SIZE = Math.min(Math.ceil(BODIES_UNDER_WAY / 2), DEFAULT_PAGE_SIZE);
/** A page starts over this often for apps that are removed while it is made. Then it goes without them. */
const MAX_REDOS = 3;

const noneKnown = () => ({
  full: new WeakMap<AppSummary, Encoded>(),
  compact: new WeakMap<AppSummary, Encoded>(),
});

export function pagesRoute(registry: Registry): Route {
  const gate = new Gate(Math.ceil(BODIES_UNDER_WAY / BATCH_SIZE));
  const knownToTenants = noneKnown();
  const knownToOperators = noneKnown();

  /** In the order of `summaries`, with `undefined` for an app that is gone. */
  function encodeBatch(page: PageRequest, summaries: AppSummary[], isOfUse: (known: Encoded) => boolean) {
    return gate.pass(async () => {
      // Another request may have made some while this one waited.
      const items = knownItems(page, summaries, isOfUse);
      const lacking = summaries.filter((_, index) => !items[index]);
      if (lacking.length === 0) return items;
      const made = await makeItems(registry, page, lacking);
      return summaries.map(({ id }, index) => items[index] ?? made.get(id));
    }, page.request);
  }

  async function fillGaps(page: PageRequest, summaries: AppSummary[], items: (Encoded | undefined)[]) {
    const lacking = summaries.filter((_, index) => !items[index]);
    const batches = Array.from(slices(lacking, BATCH_SIZE), (batch) => encodeBatch(page, batch, isReady));
    const made = (await Promise.all(batches)).flat();
    return items.map((item) => item ?? made.shift());
  }

  return async ({ req }, scope) => {
    const parameters = parseQueryString(LIST_PARAMETERS, req.url);
    const compact = flagOf(parameters, "compact");
    const page: PageRequest = {
      request: req.raw,
      query: listQueryOf(parameters),
      opts: readOptsOf(scope, parameters),
      compact,
      known: (isTenant(scope) ? knownToTenants : knownToOperators)[compact ? "compact" : "full"],
    };
    for (let redos = 0; ; redos++) {
      let {
        items: summaries,
        nextCursor,
        total,
        categories,
      } = await registry.listSummaries(page.query, page.opts);
      let items = knownItems(page, summaries, isReady);
      if (items.includes(undefined)) {
        items = await fillGaps(page, summaries, items);
        if (items.includes(undefined) && redos < MAX_REDOS) continue;
        summaries = summaries.filter((_, index) => items[index]);
        items = items.filter(Boolean);
      }
      const remakeOf = (index: number) => async () =>
        (await encodeBatch(page, summaries.slice(index, index + 1), hasBody))[0];
      return pageReply(req.raw, items as Encoded[], { nextCursor, total, categories }, remakeOf);
    }
  };
}

function knownItems({ known }: PageRequest, summaries: AppSummary[], isOfUse: (known: Encoded) => boolean) {
  return summaries.map((summary) => {
    const item = known.get(summary);
    return item && isOfUse(item) ? item : undefined;
  });
}

function hasBody(item: Encoded): boolean {
  return item.body !== undefined;
}

/** A large item's length and hash are enough to begin with. Its body is made again when the client gets to it. */
function isReady(item: Encoded): boolean {
  return hasBody(item) || item.length > MAX_WHOLE_BYTES;
}
