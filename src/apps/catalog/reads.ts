// Each read, written once: warm, it is answered from the local catalog, and cold, from an excerpt.
import { isVersion, parseRange } from "../model/semver.ts";
import type { Viewer } from "../model/viewer.ts";
import { cursorAfter, pageOf } from "../query/cursor.ts";
import type { Query } from "../query/query.ts";
import { Tally } from "../query/tally.ts";
import type { AppVersion, Page, RegisteredApp, SummaryPage, VersionRef, VersionSummary } from "../types.ts";
import { type Attempt, MISS } from "./attempt.ts";
import type { Backend } from "./backend.ts";
import type { Found, RowFinder, Tier } from "./tier.ts";

export interface Read<Target, Result> {
  answer<Place>(tier: Tier<Place>, viewer: Viewer, target: Target): Attempt<Result>;
  /** Refuses a malformed target, or puts it out of the caller's reach. */
  beforeWaiting?(target: Target): Target;
  /** Whether the answer does without an app whose body is lost, which would otherwise cost all its neighbours. */
  omitsDamaged?(target: Target): boolean;
  /** All that `answer` needs, but for bodies. */
  fetch(target: Target, finder: RowFinder, backend: Backend): Found | Promise<Found>;
}

export const APP: Read<string, RegisteredApp | undefined> = {
  answer(tier, viewer, id) {
    const place = tier.find(id, viewer);
    const apps = place === undefined ? [] : tier.apps([place]);
    return apps === MISS ? MISS : apps[0];
  },
  fetch: (id, finder) => finder.findRow(id, true),
};

const withOwnIds = (query: Query): Query => ({ ...query, ids: query.ids?.slice() });

export const PAGE: Read<Query, Page<RegisteredApp>> = {
  answer(tier, _viewer, query) {
    const places = tier.select(query);
    const nextCursor = takeCursor(tier, query, places);
    const apps = tier.apps(places);
    return apps === MISS ? MISS : pageOf(apps, nextCursor);
  },
  beforeWaiting: withOwnIds,
  omitsDamaged: (query) => !query.ids,
  fetch: async (query, finder) => ({ rows: await finder.findRows(query) }),
};

export const SUMMARIES: Read<Query, SummaryPage> = {
  answer(tier, _viewer, query) {
    const places = tier.select(query);
    const nextCursor = takeCursor(tier, query, places);
    const items = places.map((place) => tier.summary(place));
    if (!query.counts) return pageOf(items, nextCursor);
    const tally = query.ids ? new Tally(items) : tier.count(query);
    return { ...pageOf(items, nextCursor), ...tally.totals() };
  },
  beforeWaiting: withOwnIds,
  async fetch(query, finder) {
    const counting = query.counts && !query.ids ? finder.count(query) : undefined;
    const [rows, tally] = await Promise.all([finder.findRows(query), counting]);
    return { rows, tally };
  },
};

/** Takes the next page's app out of `places`, and gives the cursor that leads to it. */
function takeCursor<Place>(tier: Tier<Place>, { order, limit }: Query, places: Place[]): string | undefined {
  if (places.length <= limit) return undefined;
  places.pop();
  return cursorAfter(order, tier.position(places[limit - 1] as Place, order.byName));
}

interface VersionChoice {
  id: string;
  /** A version, a range, or `undefined` for the latest. */
  wanted: string | undefined;
  /** Whether `wanted` is taken for a version, even if it spells a range. */
  exact: boolean;
}

export const VERSION_REF: Read<VersionChoice, VersionRef | "unknown_app" | "unknown_version"> = {
  answer(tier, viewer, choice) {
    const place = tier.find(choice.id, viewer);
    if (place === undefined) {
      checkRange(choice);
      return "unknown_app";
    }
    const versions = tier.versions(place);
    const ref = choice.exact ? versions.exactly(choice.wanted as string) : versions.select(choice.wanted);
    return ref ?? "unknown_version";
  },
  beforeWaiting: checkRange,
  fetch({ id, wanted, exact }, finder, backend) {
    if (wanted !== undefined && isVersion(wanted)) return backend.findVersions(id, wanted);
    return wanted === undefined || exact ? finder.findRow(id, false) : backend.findVersions(id);
  },
};

/** A malformed range is refused whether or not the app exists. */
function checkRange(choice: VersionChoice): VersionChoice {
  if (choice.wanted !== undefined && !choice.exact) parseRange(choice.wanted);
  return choice;
}

export const VERSION: Read<VersionChoice, AppVersion | undefined> = {
  answer(tier, viewer, choice) {
    const ref = VERSION_REF.answer(tier, viewer, choice);
    if (typeof ref === "string") return undefined;
    return ref === MISS ? MISS : (tier.body(ref) ?? MISS);
  },
  beforeWaiting: checkRange,
  fetch: VERSION_REF.fetch,
};

/** What `itemOf` gives for each of an app's versions, highest first. */
function everyVersion<Item>(
  itemOf: (tier: Tier<unknown>, ref: VersionRef) => Item | undefined,
): Read<string, Item[]>["answer"] {
  return (tier, viewer, id) => {
    const place = tier.find(id, viewer);
    const refs = place === undefined ? [] : tier.versions(place).all();
    if (refs === MISS) return MISS;
    const items = refs.map((ref) => itemOf(tier, ref));
    if (items.includes(undefined)) return MISS;
    return items.map(
      (item, index) => (refs[index]?.withdrawn ? Object.freeze({ ...item, withdrawn: true }) : item) as Item,
    );
  };
}

export const ALL_VERSIONS: Read<string, AppVersion[]> = {
  answer: everyVersion((tier, ref) => tier.body(ref)),
  fetch: (id, _finder, backend) => backend.findVersions(id),
};

export const VERSION_SUMMARIES: Read<string, VersionSummary[]> = {
  answer: everyVersion((tier, ref) => tier.versionSummary(ref)),
  async fetch(id, _finder, backend) {
    const found = await backend.findVersions(id);
    const refs = found.versions?.all() ?? found.rows;
    const [row] = found.rows;
    return {
      ...found,
      versionSummaries: row && refs !== MISS ? await backend.versionSummaries?.(row, refs) : undefined,
    };
  },
};
