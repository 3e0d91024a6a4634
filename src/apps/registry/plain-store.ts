import { RegistryError } from "../../core/errors.ts";
import { refused } from "../model/errors.ts";
import { parseOverlayPatch } from "../model/lifecycle.ts";
import {
  canSee,
  GLOBAL_KEY,
  GLOBAL_OWNER,
  ownerKey,
  viewOf,
  writeRefusal,
  writerKey,
} from "../model/scope.ts";
import { pageOf } from "../query/paging.ts";
import { parseLimit } from "../query/query.ts";
import { versionToRemove } from "../store/catalog-store.ts";
import type { DataStore, ListQuery, ReadOpts, RegisteredApp, ScopeOpts } from "../types.ts";

/** Applies scope and policy for a host's store that knows neither, so that all its apps are global. */
export function withGlobalScope(store: DataStore): DataStore {
  const sees = (id: string, opts: ReadOpts | undefined) => canSee(viewOf(opts), { id, owner: GLOBAL_OWNER });
  const owned = (app: RegisteredApp): RegisteredApp => ({ ...app, owner: GLOBAL_OWNER });

  /** The last page has no `nextCursor`, even when apps that the policy hides come after it. */
  async function seesAnyAfter({ cursor, ...query }: ListQuery, opts: ReadOpts): Promise<boolean> {
    while (cursor !== undefined) {
      const page = await store.listLatest({ ...query, cursor }, opts);
      if (page.items.some(({ id }) => sees(id, opts))) return true;
      cursor = page.nextCursor;
    }
    return false;
  }

  /** The RFC leaves these refusals to the registry. They are not atomic with the write, as a store's own are. */
  async function checkWrite(
    id: string,
    opts: ScopeOpts | undefined,
    version?: string,
  ): Promise<RegisteredApp> {
    const refusal = writeRefusal(writerKey(opts), GLOBAL_KEY);
    const app = await store.getLatest(id);
    if (!app) throw refused("unknown_app", id);
    if (refusal) throw refused(refusal, id);
    if (version !== undefined && !(await store.getVersion(id, version)))
      throw refused("unknown_version", id, version);
    return app;
  }

  return {
    watch: store.watch?.bind(store),

    async putVersion(input) {
      checkOwnerSupported(store, input.owner);
      const result = await store.putVersion(input);
      const { id, version } = input.version;
      // The RFC's own result has no such field.
      const latestAdvanced =
        result.latestAdvanced ??
        (result.registered && (await store.getLatest(id))?.latest.version === version);
      return { ...result, latestAdvanced };
    },

    async getLatest(id, opts) {
      const app = sees(id, opts) ? await store.getLatest(id, opts) : undefined;
      return app && owned(app);
    },

    getVersion: async (id, version, opts) =>
      sees(id, opts) ? store.getVersion(id, version, opts) : undefined,
    listVersions: async (id, opts) => (sees(id, opts) ? store.listVersions(id, opts) : []),

    /** Asks again for as many as the policy hid, so that only the last page is short. */
    async listLatest(query = {}, opts) {
      const limit = query.ids ? undefined : parseLimit(query.limit);
      const items: RegisteredApp[] = [];
      let { cursor } = query;
      do {
        const page = await store.listLatest({ ...query, cursor, limit: limit && limit - items.length }, opts);
        items.push(...page.items.filter(({ id }) => sees(id, opts)).map(owned));
        cursor = page.nextCursor;
      } while (cursor !== undefined && items.length < (limit ?? 0));
      const more = !opts?.policy || (await seesAnyAfter({ ...query, cursor }, opts));
      return pageOf(items, more ? cursor : undefined);
    },

    async setLatest(id, version, opts) {
      await checkWrite(id, opts, version);
      return store.setLatest(id, version, opts);
    },

    async patchOverlay(id, patch, opts) {
      parseOverlayPatch(id, patch);
      await checkWrite(id, opts);
      return store.patchOverlay(id, patch, opts);
    },

    async remove(id, opts) {
      const version = versionToRemove(opts);
      const { versionCount } = await checkWrite(id, opts, version);
      if (version !== undefined && versionCount === 1) throw refused("no_versions_remaining", id, version);
      return store.remove(id, opts);
    },
  };
}

export function checkOwnerSupported(store: DataStore, owner: ScopeOpts["caller"]): void {
  if (ownerKey(owner) !== GLOBAL_KEY && !store.supportsOwners) {
    throw new RegistryError(
      "invalid_query",
      "This store does not declare supportsOwners, so it holds global apps only. Nothing was written.",
    );
  }
}
