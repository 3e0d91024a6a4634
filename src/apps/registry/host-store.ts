import { invalidQuery } from "../../core/errors.ts";
import type { Schema } from "../../core/schema.ts";
import { CatalogStore, requireVisible } from "../catalog/store.ts";
import {
  ICON_OPTS,
  LOAD_OPTS,
  OWN_OPTS,
  parseOpts,
  parseOverlayPatch,
  REMOVE_OPTS,
  readOptsIn,
  WATCH_OPTS,
  WRITE_OPTS,
} from "../model/arguments.ts";
import { refused } from "../model/errors.ts";
import { versionSummaryOf } from "../model/row.ts";
import { GLOBAL_KEY, GLOBAL_OWNER, writeRefusal, writerKey } from "../model/scope.ts";
import { canSee, viewerOf } from "../model/viewer.ts";
import { pageOf } from "../query/cursor.ts";
import { checkQuery, pageSizeOf } from "../query/query.ts";
import type { ChangeEvent, DataStore, ListQuery, ReadOpts, ScopeOpts } from "../types.ts";
import { locateByReading, resolveByListing, summariesByListing, versionWithoutCode } from "./fallbacks.ts";

type Method = Exclude<keyof DataStore, "supportsOwners">;

const RELEASE_METHODS = ["readStandings", "commitRelease", "listReleases", "locate"] as const;

/**
 * Makes a host's own store as complete and as strict as ours. It checks each call's options, makes up
 * for each capability that the store lacks, and applies scope and policy if the store knows no owners.
 */
export function adaptStore(host: DataStore): Required<DataStore> {
  if (host instanceof CatalogStore) return host;
  const supportsOwners = Boolean(host.supportsOwners);

  function method<Name extends Method>(name: Name): Required<DataStore>[Name] {
    if (typeof host[name] === "function") return host[name].bind(host) as Required<DataStore>[Name];
    throw invalidQuery(`This store has no ${name} method, which this call needs`);
  }

  /** What it gives cannot be filtered here. */
  function ownersMethod<Name extends Method>(name: Name): Required<DataStore>[Name] {
    const bound = method(name);
    if (supportsOwners) return bound;
    throw invalidQuery(`This store does not declare supportsOwners, which ${name} needs`);
  }

  function releaseMethod<Name extends (typeof RELEASE_METHODS)[number]>(
    name: Name,
  ): Required<DataStore>[Name] {
    const lacking = RELEASE_METHODS.filter((each) => typeof host[each] !== "function");
    if (lacking.length === 0) return ownersMethod(name);
    throw invalidQuery(
      `This store does not support releases: it has no ${lacking.join(", ")}. Use register or registerPack`,
    );
  }

  /** Checks `opts`, and gives what is left of scope and policy for this adapter to apply. */
  function filterOf(opts: ReadOpts | undefined, schema?: Schema): (id: string) => boolean {
    const viewer = viewerOf(opts, schema);
    return (id) => supportsOwners || canSee(viewer, { id, owner: GLOBAL_OWNER });
  }

  const owned = <App>(app: App): App => (supportsOwners ? app : { ...app, owner: GLOBAL_OWNER });

  /** The RFC leaves these refusals to the registry. They are not atomic with the write, as a store's own are. */
  async function checkWrite(id: string, scope: ScopeOpts, version?: string): Promise<number | undefined> {
    if (supportsOwners && !scope.policy) return undefined;
    const { versionCount } = await requireVisible(store, id, scope);
    if (supportsOwners) return undefined;
    const refusal = writeRefusal(writerKey(scope), GLOBAL_KEY);
    if (refusal) throw refused(refusal, id);
    if (version !== undefined && !(await store.getVersion(id, version)))
      throw refused("unknown_version", id, version);
    return versionCount;
  }

  const store: Required<DataStore> = {
    supportsOwners,

    async putVersion(input) {
      const result = await method("putVersion")(input);
      const { id, version } = input.version;
      // The RFC's own result has no such field.
      const isLatest = async () =>
        (await store.getLatest(id, { caller: input.owner }))?.latest.version === version;
      return {
        ...result,
        latestAdvanced: result.latestAdvanced ?? (result.registered && (await isLatest())),
      };
    },

    async setLatest(id, version, opts) {
      await checkWrite(id, parseOpts(WRITE_OPTS, opts), version);
      return method("setLatest")(id, version, opts);
    },

    async patchOverlay(id, patch, opts) {
      parseOverlayPatch(id, patch);
      await checkWrite(id, parseOpts(WRITE_OPTS, opts));
      return method("patchOverlay")(id, patch, opts);
    },

    async remove(id, opts) {
      const { version, ...scope } = parseOpts(REMOVE_OPTS, opts);
      const versionCount = await checkWrite(id, scope, version);
      if (version !== undefined && versionCount === 1) throw refused("no_versions_remaining", id, version);
      return method("remove")(id, opts);
    },

    async getLatest(id, opts) {
      const app = filterOf(opts)(id) ? await method("getLatest")(id, opts) : undefined;
      return app && owned(app);
    },

    getVersion: async (id, version, opts) =>
      filterOf(opts)(id) ? method("getVersion")(id, version, opts) : undefined,

    listVersions: async (id, opts) => (filterOf(opts)(id) ? method("listVersions")(id, opts) : []),

    async listVersionSummaries(id, opts) {
      if (!host.listVersionSummaries) return (await store.listVersions(id, opts)).map(versionSummaryOf);
      return filterOf(opts)(id) ? host.listVersionSummaries(id, opts) : [];
    },

    async resolve(id, range, opts) {
      if (!host.resolve) return resolveByListing(store, id, range, opts);
      return filterOf(opts)(id) ? host.resolve(id, range, opts) : undefined;
    },

    /** Asks again for as many as the policy hid, so that only the last page is short. */
    async listLatest(query = {}, opts) {
      checkQuery(query);
      const sees = filterOf(opts);
      if (supportsOwners) return method("listLatest")(query, opts);
      const list = (more: ListQuery) => method("listLatest")({ ...query, ...more }, opts);
      const limit = query.ids ? undefined : pageSizeOf(query.limit);
      const items = [];
      let { cursor } = query;
      do {
        const page = await list({ cursor, limit: limit && limit - items.length });
        items.push(...page.items.filter(({ id }) => sees(id)).map(owned));
        cursor = page.nextCursor;
      } while (cursor !== undefined && items.length < (limit ?? 0));
      if (!opts?.policy) return pageOf(items, cursor);

      // The last page has no `nextCursor`, even when apps that the policy hides come after it.
      for (let ahead = cursor; ahead !== undefined; ) {
        const page = await list({ cursor: ahead });
        if (page.items.some(({ id }) => sees(id))) return pageOf(items, cursor);
        ahead = page.nextCursor;
      }
      return { items };
    },

    async listSummaries(query = {}, opts) {
      checkQuery(query);
      // A store that knows no policy would count the apps that it hides.
      const wouldCountHidden = viewerOf(opts).policy && !supportsOwners;
      if (!host.listSummaries || wouldCountHidden) return summariesByListing(store, query, opts);
      const page = await host.listSummaries(query, opts);
      return { ...page, items: page.items.map(owned) };
    },

    locate(id, wanted, opts) {
      if (!filterOf(opts, LOAD_OPTS)(id)) throw refused("unknown_app", id);
      const reading = readOptsIn(opts);
      return host.locate ? host.locate(id, wanted, reading) : locateByReading(store, id, wanted, reading);
    },

    getCode: (ref) => (host.locate ? method("getCode")(ref) : versionWithoutCode(ref)),

    getIcon: async (id, opts) => (filterOf(opts, ICON_OPTS)(id) ? host.getIcon?.(id, opts) : undefined),

    async setWithdrawn(id, version, withdrawn, opts) {
      const write = method("setWithdrawn");
      await checkWrite(id, parseOpts(WRITE_OPTS, opts), version);
      return write(id, version, withdrawn, opts);
    },

    history: async (query, opts) => ownersMethod("history")(query, parseOpts(OWN_OPTS, opts)),
    removeOwner: async (owner, opts) => ownersMethod("removeOwner")(owner, parseOpts(WRITE_OPTS, opts)),
    listReleases: async (query, opts) => releaseMethod("listReleases")(query, opts),
    readStandings: async (query) => releaseMethod("readStandings")(query),
    commitRelease: async (draft) => releaseMethod("commitRelease")(draft),

    watch(opts) {
      const sees = filterOf(opts, WATCH_OPTS);
      return only(method("watch")(opts)[Symbol.asyncIterator](), sees);
    },
  };
  return store;
}

/** Not a generator, whose `return` would wait for the next change. */
function only(changes: AsyncIterableIterator<ChangeEvent>, sees: (id: string) => boolean): typeof changes {
  const seen: typeof changes = {
    async next() {
      for (;;) {
        const next = await changes.next();
        if (next.done || next.value.id === undefined || sees(next.value.id)) return next;
      }
    },
    return: changes.return?.bind(changes),
    [Symbol.asyncIterator]: () => seen,
  };
  return seen;
}
