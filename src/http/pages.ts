// GET /apps. A page is chosen from rows, and its bodies come a few at a time: all of them may not fit in memory.

import { isDeepStrictEqual } from "node:util";
import { DEFAULT_PAGE_SIZE } from "../apps/model/limits.ts";
import { withoutDamaged } from "../apps/model/without-damaged.ts";
import { Gate, paced } from "../core/gate.ts";
import { BODIES_UNDER_WAY } from "../core/memory.ts";
import type { AppSummary, ListQuery, ReadOpts, RegisteredApp, Registry } from "../index.ts";
import { type Encoded, encodeItem, MAX_WHOLE_BYTES } from "./encoded.ts";
import { LIST_PARAMETERS, listQueryOf, parseQueryString, readOptsOf } from "./query-string.ts";
import { pageReply } from "./replies.ts";
import { appSummary, hidesPath, isTenant, withoutPath } from "./shapes.ts";
import type { Route } from "./types.ts";

const BATCH_SIZE = Math.min(Math.ceil(BODIES_UNDER_WAY / 2), DEFAULT_PAGE_SIZE);
/** A page starts over this often for apps that leave it while it is made. Then it goes without them. */
const MAX_REDOS = 3;

interface PageRequest {
  request: Request;
  query: ListQuery;
  opts: ReadOpts;
  /** By the summary that they stand for, which lasts as long as the app is unchanged, body or no body. */
  known: WeakMap<AppSummary, Encoded>;
}

export function pagesRoute(registry: Registry): Route {
  const gate = new Gate(Math.ceil(BODIES_UNDER_WAY / BATCH_SIZE));
  const knownToTenants = new WeakMap<AppSummary, Encoded>();
  const knownToOperators = new WeakMap<AppSummary, Encoded>();

  /** Only a client that names a damaged app gets its error. */
  async function soundApps({ query, opts }: PageRequest, wanted: string[]): Promise<RegisteredApp[]> {
    const list = (ids: readonly string[]) =>
      registry.list({ ...query, ids, cursor: undefined, limit: undefined }, opts);
    return (await (query.ids ? list(wanted) : withoutDamaged(wanted, list))).items;
  }

  /** In the order of `summaries`, with `undefined` for an app that no longer matches the query. */
  function encodeBatch(page: PageRequest, summaries: AppSummary[], isOfUse: (known: Encoded) => boolean) {
    return gate.pass(async () => {
      // Another request may have made some while this one waited.
      const items = knownItems(page, summaries, isOfUse);
      const ids = summaries.filter((_, index) => !items[index]).map(({ id }) => id);
      if (ids.length === 0) return items;
      for (const app of await soundApps(page, ids)) {
        const index = summaries.findIndex(({ id }) => id === app.id);
        items[index] = await paced(() => encodeApp(page, app, summaries[index] as AppSummary));
      }
      return items;
    }, page.request);
  }

  async function fillGaps(page: PageRequest, summaries: AppSummary[], items: (Encoded | undefined)[]) {
    const lacking = summaries.filter((_, index) => !items[index]);
    const batches = Array.from({ length: Math.ceil(lacking.length / BATCH_SIZE) }, (_, index) =>
      encodeBatch(page, lacking.slice(index * BATCH_SIZE, (index + 1) * BATCH_SIZE), isReady),
    );
    const made = (await Promise.all(batches)).flat();
    return items.map((item) => item ?? made.shift());
  }

  return async ({ req }, scope) => {
    const parameters = parseQueryString(LIST_PARAMETERS, req.url);
    const page: PageRequest = {
      request: req.raw,
      query: listQueryOf(parameters),
      opts: readOptsOf(scope, parameters),
      known: isTenant(scope) ? knownToTenants : knownToOperators,
    };
    for (let redos = 0; ; redos++) {
      let { items: summaries, nextCursor } = await registry.listSummaries(page.query, page.opts);
      let items = knownItems(page, summaries, isReady);
      if (items.includes(undefined)) {
        items = await fillGaps(page, summaries, items);
        if (items.includes(undefined) && redos < MAX_REDOS) continue;
        summaries = summaries.filter((_, index) => items[index]);
        items = items.filter(Boolean);
      }
      const remakeOf = (index: number) => async () =>
        (await encodeBatch(page, summaries.slice(index, index + 1), hasBody))[0];
      return pageReply(req.raw, items as Encoded[], nextCursor, remakeOf);
    }
  };
}

function knownItems({ known }: PageRequest, summaries: AppSummary[], isOfUse: (known: Encoded) => boolean) {
  return summaries.map((summary) => {
    const item = known.get(summary);
    return item && isOfUse(item) ? item : undefined;
  });
}

function encodeApp({ opts, known }: PageRequest, app: RegisteredApp, summary: AppSummary): Encoded {
  const shape = appSummary(app);
  const item = encodeItem(hidesPath(opts, app) ? withoutPath(shape) : shape);
  // By now the id may be another owner's, and a host's own store may change an object that it has handed out.
  const isSame = app.updatedAt === summary.updatedAt && isDeepStrictEqual(app.owner, summary.owner);
  if (isSame && Object.isFrozen(summary)) known.set(summary, item);
  return item;
}

function hasBody(item: Encoded): boolean {
  return item.body !== undefined;
}

/** A large item's length and hash are enough to begin with. Its body is made again when the client gets to it. */
function isReady(item: Encoded): boolean {
  return hasBody(item) || item.length > MAX_WHOLE_BYTES;
}
