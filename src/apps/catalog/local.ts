import { LRUCache } from "lru-cache";
import { Epochs } from "../../core/epochs.ts";
import type { Schema } from "../../core/schema.ts";
import type { Icon } from "../../loader/types.ts";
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

/** Its key, its buffer's wrappers and the cache's own record. */
const ICON_ENTRY_BYTES = 500;

/** All that a warm read needs: every row, the bodies in use, and the results that have been made of them. */
export class LocalCatalog implements Tier<number>, RowFinder {
  readonly #table = new RowTable();
  readonly #index = new CatalogIndex(this.#table);
  /** Bodies by the write that stored them and icons by their digest, so none is ever out of date. */
  readonly #contents: LRUCache<string, { body?: AppVersion; icon?: Icon }>;
  readonly #writeIdsByApp = new Map<string, Set<string>>();
  readonly #damaged = new Map<string, DamagedRow>();
  readonly #epochs: Epochs;

  // Memos by slot, which spare a read the visit to its row. Invariant: each is made of the slot's current
  // row, and an app's latest body is in `#contents`.
  readonly #apps: (RegisteredApp | undefined)[] = [];
  readonly #summaries: (AppSummary | undefined)[] = [];
  readonly #versions: (VersionList | undefined)[] = [];
  // These last for one epoch.
  readonly #usedApps: (RegisteredApp | undefined)[] = [];
  readonly #usedPromises: (Promise<RegisteredApp> | undefined)[] = [];

  constructor(maxBodyBytes: number) {
    const dispose = ({ body }: { body?: AppVersion }, writeId: string) =>
      body && this.#onBodyDropped(body.id, writeId);
    this.#epochs = new Epochs(maxBodyBytes);
    this.#contents = new LRUCache({ maxSize: maxBodyBytes, dispose, noDisposeOnSet: true });
  }

  stats(): { apps: number; cacheBytes: number } {
    return { apps: this.#table.size, cacheBytes: this.#contents.calculatedSize };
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
      if (writeId !== row?.writeId) this.#contents.delete(writeId);
  }

  /** `body` must be deep-frozen. It comes again if it grows. One that is larger than the whole bound is not kept. */
  keepBody(writeId: string, body: AppVersion, bytes: number): void {
    if ((this.#contents.peek(writeId)?.body ?? body) !== body) return;
    // In a new box, since the cache takes a new size only with a new value.
    if (!this.#contents.set(writeId, { body }, { size: bytes }).has(writeId)) return;
    this.#writeIdsByApp.set(body.id, (this.#writeIdsByApp.get(body.id) ?? new Set<string>()).add(writeId));
    this.#countAdded(bytes);
  }

  keepIcon(digest: string, icon: Icon): void {
    const size = icon.bytes.length + ICON_ENTRY_BYTES;
    this.#contents.set(digest, { icon }, { size });
    this.#countAdded(size);
  }

  icon(digest: string): Icon | undefined {
    return this.#contents.get(digest)?.icon;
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

  /** As `find`, but for damage. Making a viewer costs a tenth of a warm read, so it does without where it can. */
  visibleSlot(id: string, checkedOpts: ReadOpts | undefined, schema?: Schema): number | undefined {
    const slot = this.#table.slotOf(id);
    if (slot === undefined || (this.#table.seenByAll[slot] === true && checkedOpts?.policy === undefined))
      return slot;
    return canSee(viewerOf(checkedOpts, schema), this.#table.at(slot)) ? slot : undefined;
  }

  rowAt(slot: number): Row {
    return this.#table.at(slot);
  }

  /** `undefined` if the latest body is not here. */
  appAt(slot: number): RegisteredApp | undefined {
    return this.#usedApps[slot] ?? this.#use(slot);
  }

  /** The very promise that `get` gives, if the app has been used in this epoch. */
  promiseAt(slot: number): Promise<RegisteredApp> | undefined {
    return this.#usedPromises[slot];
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
    return this.#contents.get(writeId)?.body;
  }

  versionSummary(ref: VersionRef): VersionSummary | undefined {
    const body = this.body(ref);
    return body && versionSummaryOf(body);
  }

  #use(slot: number): RegisteredApp | undefined {
    const row = this.#table.at(slot);
    const body = this.body(row);
    if (!body) return undefined;
    const app = this.#apps[slot] ?? appOf(row, body);
    this.#usedPromises[slot] = Promise.resolve(app);
    this.#apps[slot] = this.#usedApps[slot] = app;
    return app;
  }

  #countAdded(bytes: number): void {
    if (!this.#epochs.endsWith(bytes)) return;
    this.#usedApps.fill(undefined);
    this.#usedPromises.fill(undefined);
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
