import { GLOBAL_KEY, ownerOfKey, UNSCOPED_KEY } from "../apps/model/scope.ts";
import { ownCopy } from "../core/memory.ts";
import type { ScopeOpts } from "../index.ts";
import { type IndexSources, LiveIndex } from "./live-index.ts";

/** Shares of the bound. What the global apps leave is for the owners that have searched most lately. */
const SHARES = {
  global: 1 / 2,
  unscoped: 1 / 4,
  tenantWithUsers: 1 / 8,
  owner: 1 / 16,
  /** What even an empty index counts for, since each has a watcher that every change passes. */
  least: 1 / 4096,
};

/** A policy hides global apps alone, and this one hides them all. */
const NO_GLOBAL_APPS = Object.freeze({ allowOnly: Object.freeze([]) });

/** An index for each owner, so that no score depends on an app of somebody else. Each is built on first use. */
export class OwnerIndexes {
  readonly #sources: IndexSources;
  readonly #maxBytes: number;
  #global: LiveIndex | undefined;
  /** By scope key, least lately used first. */
  readonly #owned = new Map<string, LiveIndex>();

  constructor(sources: IndexSources, maxBytes: number) {
    this.#sources = sources;
    this.#maxBytes = maxBytes;
  }

  /** Under the unscoped key are the apps of all tenants and users. */
  of(key: string): LiveIndex {
    if (key === GLOBAL_KEY) {
      this.#global ??= this.#create({}, SHARES.global, SHARES.global);
      return this.#global;
    }
    const ownKey = ownCopy(key);
    const live =
      this.#owned.get(key) ??
      (key === UNSCOPED_KEY
        ? this.#create({ unscoped: true, policy: NO_GLOBAL_APPS }, SHARES.unscoped, SHARES.owner)
        : this.#create({ caller: ownerOfKey(ownKey), policy: NO_GLOBAL_APPS }, SHARES.owner, SHARES.owner));
    this.#owned.delete(key);
    this.#owned.set(ownKey, live);
    return live;
  }

  clear(): void {
    for (const live of [this.#global, ...this.#owned.values()]) live?.stopWatching();
    this.#global = undefined;
    this.#owned.clear();
  }

  #create(scope: ScopeOpts, share: number, tenantShare: number): LiveIndex {
    const bounds = { maxBytes: share * this.#maxBytes, maxTenantBytes: tenantShare * this.#maxBytes };
    return new LiveIndex(this.#sources, scope, bounds, () => this.#trim());
  }

  /** A tenant past its share loses indexes of its own, and not those of others. */
  #trim(): void {
    const sharesByTenant = new Map<string | undefined, number>();
    let total = SHARES.global;
    for (const [key, live] of [...this.#owned].reverse()) {
      const { tenant } = ownerOfKey(key);
      const share = Math.max(live.index.ranking.bytes / this.#maxBytes, SHARES.least);
      const tenantShare = (sharesByTenant.get(tenant) ?? 0) + share;
      if (total + share <= 1 && (tenantShare <= SHARES.tenantWithUsers || key === UNSCOPED_KEY)) {
        total += share;
        sharesByTenant.set(tenant, tenantShare);
      } else {
        live.stopWatching();
        this.#owned.delete(key);
      }
    }
  }
}
