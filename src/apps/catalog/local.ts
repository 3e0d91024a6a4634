import { LRUCache } from "lru-cache";
import { CatalogIndex } from "../index/catalog-index.ts";
import { RowTable } from "../index/row-table.ts";
import { appOf, type Row, summaryOf, versionSummaryOf } from "../model/row.ts";
import { canSee, type Viewer, viewerOf } from "../model/viewer.ts";
import type { Query } from "../query/query.ts";
import type { Tally } from "../query/tally.ts";
import type {
  AppSummary,
  AppVersion,
  ReadOpts,
  RegisteredApp,
  VersionRef,
  VersionSummary,
} from "../types.ts";
import { type Attempt, MISS } from "./attempt.ts";
import type { Change } from "./change-feed.ts";
import { type DamagedRow, type Found, type RowFinder, refuseDamaged, type Tier } from "./tier.ts";
import { VersionList } from "./version-list.ts";

/** An epoch ends each time that this share of the bound on bodies has been added. */
const EPOCH_SHARE = 1 / 16;
const NO_APP = Promise.resolve(undefined);

/** All that a warm read needs: every row, the bodies in use, and the results that have been made of them. */
export class LocalCatalog implements Tier<number>, RowFinder {
  readonly #table = new RowTable();
  readonly #index = new CatalogIndex(this.#table);
  /** By the write that stored them, so none is ever out of date. */
  readonly #bodies: LRUCache<string, { body: AppVersion }>;
  readonly #writeIdsByApp = new Map<string, Set<string>>();
  readonly #damaged = new Map<string, DamagedRow>();
  #bytesThisEpoch = 0;

  // Memos by slot, which spare a read the visit to its row. Invariant: each is made of the slot's current
  // row, and an app's latest body is in `#bodies`.
  readonly #apps: (RegisteredApp | undefined)[] = [];
  readonly #summaries: (AppSummary | undefined)[] = [];
  readonly #versions: (VersionList | undefined)[] = [];
  // These last for one epoch, so `#bodies` hears once an epoch, and not once a read, that an app is in use.
  readonly #usedApps: (RegisteredApp | undefined)[] = [];
  readonly #usedPromises: (Promise<RegisteredApp> | undefined)[] = [];

  constructor(maxBodyBytes: number) {
    const dispose = ({ body }: { body: AppVersion }, writeId: string) =>
      this.#onBodyDropped(body.id, writeId);
    this.#bodies = new LRUCache({ maxSize: maxBodyBytes, dispose, noDisposeOnSet: true });
  }

  stats(): { apps: number; cacheBytes: number } {
    return { apps: this.#table.size, cacheBytes: this.#bodies.calculatedSize };
  }

  /** Makes `row` the app's row, or removes the app. */
  set(id: string, row: Row | undefined): void {
    this.#damaged.delete(id);
    const slot = this.#index.set(id, row);
    if (slot === undefined) return;
    this.#forgetApp(slot);
    this.#summaries[slot] = this.#versions[slot] = undefined;
  }

  /** Until the app's row is set. */
  markDamaged(app: DamagedRow): void {
    this.#damaged.set(app.id, app);
  }

  /** A removal frees the app's bodies early, since some of them can no longer be asked for. */
  apply({ type, id, row }: Change): void {
    this.set(id, row);
    if (type !== "removed") return;
    for (const writeId of this.#writeIdsByApp.get(id) ?? [])
      if (writeId !== row?.writeId) this.#bodies.delete(writeId);
  }

  /** `body` must be deep-frozen. It comes again if it grows. One that is larger than the whole bound is not kept. */
  keepBody(writeId: string, body: AppVersion, bytes: number): void {
    if ((this.#bodies.peek(writeId)?.body ?? body) !== body) return;
    // In a new box, since the cache takes a new size only with a new value.
    if (!this.#bodies.set(writeId, { body }, { size: bytes }).has(writeId)) return;
    this.#writeIdsByApp.set(body.id, (this.#writeIdsByApp.get(body.id) ?? new Set<string>()).add(writeId));
    this.#bytesThisEpoch += bytes;
    if (this.#bytesThisEpoch <= this.#bodies.maxSize * EPOCH_SHARE) return;
    this.#bytesThisEpoch = 0;
    this.#usedApps.fill(undefined);
    this.#usedPromises.fill(undefined);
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

  hasReplaced(rows: readonly Row[]): boolean {
    return rows.some(({ id, updatedAtUs }) => this.findRow(id).rows[0]?.updatedAtUs !== updatedAtUs);
  }

  findRows(query: Query): Row[] {
    return this.select(query).map((slot) => this.#table.at(slot));
  }

  find(id: string, viewer: Viewer): number | undefined {
    const slot = this.#table.slotOf(id);
    if (slot === undefined) return refuseDamaged(viewer, this.#damaged.get(id));
    if (this.#table.seenByAll[slot] === true && viewer.policy === undefined) return slot;
    return canSee(viewer, this.#table.at(slot)) ? slot : undefined;
  }

  select(query: Query): number[] {
    if (this.#damaged.size > 0)
      for (const id of query.ids ?? []) refuseDamaged(query.viewer, this.#damaged.get(id));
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

  /**
   * A shortcut for `get`: its very promise, if the app is unknown, hidden or used in this epoch. Making a
   * viewer costs a tenth of a warm read, so it does without where it can. `opts` has passed `checkReadOpts`.
   */
  heldApp(id: string, opts: ReadOpts | undefined): Promise<RegisteredApp | undefined> | undefined {
    const slot = this.#table.slotOf(id);
    const hasPolicy = opts?.policy !== undefined;
    if (slot === undefined) return hasPolicy || this.#damaged.size > 0 ? undefined : NO_APP;
    const isSeen =
      (this.#table.seenByAll[slot] === true && !hasPolicy) || canSee(viewerOf(opts), this.#table.at(slot));
    return isSeen ? this.#usedPromises[slot] : NO_APP;
  }

  apps(slots: number[]): Attempt<RegisteredApp[]> {
    const used = this.#usedApps;
    const apps = new Array<RegisteredApp>(slots.length);
    for (let index = 0; index < slots.length; index++) {
      const slot = slots[index] as number;
      const app = used[slot] ?? this.#use(slot);
      if (app === undefined) return MISS;
      apps[index] = app;
    }
    return apps;
  }

  versions(slot: number): VersionList {
    this.#versions[slot] ??= new VersionList(this.#table.at(slot));
    return this.#versions[slot];
  }

  body({ writeId }: VersionRef): AppVersion | undefined {
    return this.#bodies.get(writeId)?.body;
  }

  versionSummary(ref: VersionRef): VersionSummary | undefined {
    const body = this.body(ref);
    return body && versionSummaryOf(body);
  }

  /** `undefined` if the latest body is not here. */
  #use(slot: number): RegisteredApp | undefined {
    const row = this.#table.at(slot);
    const body = this.body(row);
    if (!body) return undefined;
    const app = this.#apps[slot] ?? appOf(row, body);
    this.#usedPromises[slot] = Promise.resolve(app);
    this.#apps[slot] = this.#usedApps[slot] = app;
    return app;
  }

  #forgetApp(slot: number): void {
    this.#apps[slot] = this.#usedApps[slot] = this.#usedPromises[slot] = undefined;
  }

  #onBodyDropped(id: string, writeId: string): void {
    const slot = this.#table.slotOf(id);
    if (slot !== undefined && this.#table.at(slot).writeId === writeId) this.#forgetApp(slot);
    const writeIds = this.#writeIdsByApp.get(id);
    if (writeIds?.delete(writeId) && writeIds.size === 0) this.#writeIdsByApp.delete(id);
  }
}
