import { EpochCache } from "../../core/epoch-cache.ts";
import { CatalogIndex } from "../index/catalog-index.ts";
import { RowTable } from "../index/row-table.ts";
import { appOf, type Row, summaryOf } from "../model/row.ts";
import { canSee, type Viewer } from "../model/viewer.ts";
import type { Query } from "../query/query.ts";
import type { Tally } from "../query/tally.ts";
import type { AppSummary, AppVersion, RegisteredApp, VersionRef } from "../types.ts";
import { type Attempt, MISS } from "./attempt.ts";
import type { Change } from "./change-feed.ts";
import type { Found, RowFinder, Tier } from "./tier.ts";
import { VersionList } from "./version-list.ts";

const NO_EPOCH = -1;

/** All that a warm read needs: every row, the bodies in use, and the results that have been made of them. */
export class LocalCatalog implements Tier<number>, RowFinder {
  readonly #table = new RowTable();
  readonly #index = new CatalogIndex(this.#table);
  /** By the write that stored them, so none is ever out of date. */
  readonly #bodies: EpochCache<AppVersion>;
  readonly #writeIdsByApp = new Map<string, Set<string>>();

  // Memos by slot, which spare a read the visit to its row. Invariant: each is made of the slot's current
  // row, and an app's latest body is in `#bodies`.
  readonly #apps: (RegisteredApp | undefined)[] = [];
  readonly #promises: (Promise<RegisteredApp> | undefined)[] = [];
  readonly #summaries: (AppSummary | undefined)[] = [];
  readonly #versions: (VersionList | undefined)[] = [];
  /** When `#bodies` last heard that the slot's app is in use. It need hear that only once an epoch. */
  readonly #epochs: number[] = [];

  constructor(maxBodyBytes: number) {
    this.#bodies = new EpochCache(maxBodyBytes, ({ id }, writeId) => this.#onBodyDropped(id, writeId));
  }

  stats(): { apps: number; cacheBytes: number } {
    return { apps: this.#table.size, cacheBytes: this.#bodies.bytes };
  }

  /** Makes `row` the app's row, or removes the app. */
  set(id: string, row: Row | undefined): void {
    const slot = this.#index.set(id, row);
    if (slot === undefined) return;
    this.#forgetApp(slot);
    this.#summaries[slot] = this.#versions[slot] = undefined;
  }

  /** A removal frees the app's bodies early, since some of them can no longer be asked for. */
  apply({ type, id, row }: Change): void {
    this.set(id, row);
    if (type !== "removed") return;
    for (const writeId of this.#writeIdsByApp.get(id) ?? [])
      if (writeId !== row?.writeId) this.#bodies.delete(writeId);
  }

  body(writeId: string): AppVersion | undefined {
    return this.#bodies.get(writeId);
  }

  /** `body` must be deep-frozen. */
  keepBody(writeId: string, body: AppVersion, bytes: number): void {
    if (!this.#bodies.set(writeId, body, bytes)) return;
    this.#writeIdsByApp.set(body.id, (this.#writeIdsByApp.get(body.id) ?? new Set<string>()).add(writeId));
  }

  /** Gives false, and keeps nothing, unless `row` is as old as the app's row here. */
  keepVersions({ id, updatedAtUs }: Row, versions: VersionList): boolean {
    const slot = this.#table.slotOf(id);
    if (slot === undefined || this.#table.at(slot).updatedAtUs !== updatedAtUs) return false;
    this.#versions[slot] = versions;
    return true;
  }

  /** With the versions that are known so far. */
  findRow(id: string): Found {
    const slot = this.#table.slotOf(id);
    return slot === undefined
      ? { rows: [] }
      : { rows: [this.#table.at(slot)], versions: this.#versions[slot] };
  }

  findRows(query: Query): Row[] {
    return this.select(query).map((slot) => this.#table.at(slot));
  }

  find(id: string, viewer: Viewer): number | undefined {
    const slot = this.#table.slotOf(id);
    if (slot === undefined || (this.#table.seenByAll[slot] && viewer.policy === undefined)) return slot;
    return canSee(viewer, this.#table.at(slot)) ? slot : undefined;
  }

  select(query: Query): number[] {
    return this.#index.select(query);
  }

  count(query: Query): Tally {
    return this.#index.count(query);
  }

  position(slot: number, byName: boolean): string {
    return this.#table.positions(byName)[slot] as string;
  }

  summary(slot: number): AppSummary {
    this.#summaries[slot] ??= summaryOf(this.#table.at(slot));
    return this.#summaries[slot];
  }

  app(slot: number): Attempt<Promise<RegisteredApp>> {
    const isMemoized = this.#epochs[slot] === this.#bodies.epoch || this.#memoizeApp(slot);
    return isMemoized ? (this.#promises[slot] as Promise<RegisteredApp>) : MISS;
  }

  apps(slots: number[]): Attempt<RegisteredApp[]> {
    const { epoch } = this.#bodies;
    const apps = new Array<RegisteredApp>(slots.length);
    for (let index = 0; index < slots.length; index++) {
      const slot = slots[index] as number;
      if (this.#epochs[slot] !== epoch && !this.#memoizeApp(slot)) return MISS;
      apps[index] = this.#apps[slot] as RegisteredApp;
    }
    return apps;
  }

  versions(slot: number): VersionList {
    this.#versions[slot] ??= new VersionList(this.#table.at(slot));
    return this.#versions[slot];
  }

  bodies(refs: readonly VersionRef[]): Attempt<AppVersion[]> {
    const bodies = refs.map(({ writeId }) => this.body(writeId));
    return bodies.includes(undefined) ? MISS : (bodies as AppVersion[]);
  }

  /** Gives false if the latest body is not here. */
  #memoizeApp(slot: number): boolean {
    const row = this.#table.at(slot);
    const body = this.body(row.writeId);
    if (!body) return false;
    this.#apps[slot] ??= appOf(row, body);
    this.#promises[slot] ??= Promise.resolve(this.#apps[slot]);
    this.#epochs[slot] = this.#bodies.epoch;
    return true;
  }

  #forgetApp(slot: number): void {
    this.#apps[slot] = this.#promises[slot] = undefined;
    this.#epochs[slot] = NO_EPOCH;
  }

  #onBodyDropped(id: string, writeId: string): void {
    const slot = this.#table.slotOf(id);
    if (slot !== undefined && this.#table.at(slot).writeId === writeId) this.#forgetApp(slot);
    const writeIds = this.#writeIdsByApp.get(id);
    if (writeIds?.delete(writeId) && writeIds.size === 0) this.#writeIdsByApp.delete(id);
  }
}
