// The optional capabilities of a store, made out of the RFC's eight methods.
import { refused } from "../model/errors.ts";
import { MAX_PAGE_SIZE } from "../model/limits.ts";
import { summaryFieldsOf } from "../model/row.ts";
import { comparePrecedence, isVersion, parseRange, pickInRanges } from "../model/semver.ts";
import { pageOf } from "../query/cursor.ts";
import { Tally } from "../query/tally.ts";
import type {
  AppSummary,
  AppVersion,
  DataStore,
  ReadOpts,
  RegisteredApp,
  SummaryQuery,
  VersionRef,
} from "../types.ts";

export async function resolveByListing(store: DataStore, id: string, text: string, opts?: ReadOpts) {
  const range = parseRange(text);
  const [app, versions] = await Promise.all([store.getLatest(id, opts), store.listVersions(id, opts)]);
  const highestFirst = versions.toSorted((a, b) => comparePrecedence(b.version, a.version));
  return app && pickInRanges([range], app.latest, highestFirst);
}

const located = new WeakMap<VersionRef, AppVersion>();

/** Without write ids, a version is told from its namesakes by all that says what it is and where it is from. */
export async function locateByReading(
  store: Required<DataStore>,
  id: string,
  wanted: string | undefined,
  opts?: ReadOpts,
): Promise<VersionRef> {
  const app = await store.getLatest(id, opts);
  if (!app) throw refused("unknown_app", id);
  const found =
    wanted === undefined
      ? app.latest
      : await store[isVersion(wanted) ? "getVersion" : "resolve"](id, wanted, opts);
  if (!found) throw refused("unknown_version", id, wanted);
  const { version, digest, codeDigest, registeredAt, sourceRef } = found;
  const ref = { id, version, writeId: [id, version, digest, codeDigest, registeredAt, sourceRef].join(" ") };
  located.set(ref, found);
  return ref;
}

/** The `getCode` that goes with `locateByReading`. */
export async function versionWithoutCode(ref: VersionRef) {
  return { version: located.get(ref) as AppVersion };
}

export async function summariesByListing(
  store: DataStore,
  { counts, ...query }: SummaryQuery,
  opts?: ReadOpts,
) {
  const { items, nextCursor } = await store.listLatest(query, opts);
  const page = pageOf(items.map(summaryOfApp), nextCursor);
  if (!counts) return page;

  const tally = new Tally();
  let cursor: string | undefined;
  do {
    const counted = await store.listLatest({ ...query, cursor, limit: MAX_PAGE_SIZE }, opts);
    for (const { latest } of counted.items) tally.count(summaryFieldsOf(latest));
    cursor = counted.nextCursor;
  } while (cursor !== undefined);
  return { ...page, ...tally.totals() };
}

function summaryOfApp({ latest, ...state }: RegisteredApp): AppSummary {
  return { ...state, version: latest.version, ...summaryFieldsOf(latest) };
}
