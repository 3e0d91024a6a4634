import { RegistryError } from "../../core/errors.ts";
import { refused } from "../model/errors.ts";
import { MAX_PAGE_SIZE } from "../model/limits.ts";
import { releaseOf } from "../model/row.ts";
import { comparePrecedence, isVersion, parseRange, pickInRange } from "../model/semver.ts";
import { pageOf } from "../query/paging.ts";
import { Tally } from "../query/tally.ts";
import { CatalogStore } from "../store/catalog-store.ts";
import type {
  AppSummary,
  AppVersion,
  DataStore,
  ReadOpts,
  RegisteredApp,
  SummaryQuery,
  VersionRef,
} from "../types.ts";
import { withGlobalScope } from "./plain-store.ts";

/** Makes up for the optional capabilities that a host's own store lacks, out of the RFC's eight methods. */
export function withAllCapabilities(given: DataStore): Required<DataStore> {
  if (given instanceof CatalogStore) return given;
  const store = given.supportsOwners ? given : withGlobalScope(given);
  const resolve =
    store.resolve?.bind(store) ?? ((id, range, opts) => resolveByListing(store, id, range, opts));
  const codeAccess =
    store.locate && store.getCode
      ? { locate: store.locate.bind(store), getCode: store.getCode.bind(store) }
      : locateByReading(store, resolve);
  return {
    supportsOwners: given.supportsOwners === true,
    putVersion: store.putVersion.bind(store),
    setLatest: store.setLatest.bind(store),
    getLatest: store.getLatest.bind(store),
    getVersion: store.getVersion.bind(store),
    listLatest: store.listLatest.bind(store),
    listVersions: store.listVersions.bind(store),
    remove: store.remove.bind(store),
    patchOverlay: store.patchOverlay.bind(store),
    listSummaries:
      store.listSummaries?.bind(store) ?? ((query, opts) => summariesByListing(store, query, opts)),
    watch: store.watch?.bind(store) ?? cannotWatch,
    resolve,
    ...codeAccess,
  };
}

function cannotWatch(): never {
  throw new RegistryError(
    "invalid_query",
    "This store has no watch method, so its changes cannot be followed.",
  );
}

async function resolveByListing(store: DataStore, id: string, text: string, opts: ReadOpts | undefined) {
  const range = parseRange(text);
  const [app, versions] = await Promise.all([store.getLatest(id, opts), store.listVersions(id, opts)]);
  const highestFirst = versions.toSorted((a, b) => comparePrecedence(b.version, a.version));
  return app && pickInRange(range, app.latest, highestFirst);
}

/** Without write ids, a version is told from its namesakes by all that says what it is and where it is from. */
function locateByReading(
  store: DataStore,
  resolve: Required<DataStore>["resolve"],
): Pick<Required<DataStore>, "locate" | "getCode"> {
  const located = new WeakMap<VersionRef, AppVersion>();
  return {
    async locate(id, wanted, opts) {
      const app = await store.getLatest(id, opts);
      if (!app) throw refused("unknown_app", id);
      let found: AppVersion | undefined = app.latest;
      if (wanted !== undefined) {
        found = await (isVersion(wanted) ? store.getVersion(id, wanted, opts) : resolve(id, wanted, opts));
      }
      if (!found) throw refused("unknown_version", id, wanted);
      const { version, digest, codeDigest, registeredAt, sourceRef } = found;
      const ref = {
        id,
        version,
        writeId: [id, version, digest, codeDigest, registeredAt, sourceRef].join(" "),
      };
      located.set(ref, found);
      return ref;
    },
    getCode: async (ref) => ({ version: located.get(ref) as AppVersion }),
  };
}

async function summariesByListing(
  store: DataStore,
  { counts, ...query }: SummaryQuery = {},
  opts?: ReadOpts,
) {
  const { items, nextCursor } = await store.listLatest(query, opts);
  const page = pageOf(items.map(summaryOf), nextCursor);
  if (!counts) return page;

  const tally = new Tally();
  let cursor: string | undefined;
  do {
    const counted = await store.listLatest({ ...query, cursor, limit: MAX_PAGE_SIZE }, opts);
    for (const app of counted.items) tally.count(summaryOf(app));
    cursor = counted.nextCursor;
  } while (cursor !== undefined);
  return { ...page, total: tally.total, categories: tally.categories() };
}

function summaryOf({ latest, ...state }: RegisteredApp): AppSummary {
  const [name, displayName, description, categories, interfaces] = releaseOf(latest, "").card;
  return { ...state, version: latest.version, name, displayName, description, categories, interfaces };
}
