import { checkName } from "../model/arguments.ts";
import type { Row } from "../model/row.ts";
import { canSee, type Viewer } from "../model/viewer.ts";
import { LocalIndex } from "../query/local-index.ts";
import { pageOf, takeCursor } from "../query/paging.ts";
import type { Query } from "../query/query.ts";
import type { AppVersion, Page, RegisteredApp } from "../types.ts";

/** A local index joined to the bodies in memory: all that a warm read needs. */
export class LocalCatalog {
  index = new LocalIndex();
  /** A row asks for its body once an epoch, not once a read. */
  readonly bodies: { readonly epoch: number; get(writeId: string): AppVersion | undefined };
  // Shortcuts by slot, which spare a read the visit to its row. Invariant: an entry is that of the slot's
  // current row, made in this epoch. Answers are kept for common apps only, so they need no scope check.
  readonly #apps: (RegisteredApp | undefined)[] = [];
  readonly #answers: (Promise<RegisteredApp> | undefined)[] = [];

  constructor(bodies: LocalCatalog["bodies"]) {
    this.bodies = bodies;
  }

  /** The result of `get`; `undefined` if memory does not have it. */
  answer(id: string, viewer: Viewer): Promise<RegisteredApp | undefined> | undefined {
    const { table } = this.index;
    const slot = table.slotOf(id);
    if (slot === undefined) return unknownApp(id);
    const common = this.#answers[slot];
    if (common !== undefined && viewer.policy === undefined) return common;
    const row = table.at(slot);
    return canSee(viewer, row) ? this.appOf(row) && row.answer : Promise.resolve(undefined);
  }

  /** `undefined` if a body is not in memory. */
  page(query: Query): Page<RegisteredApp> | undefined {
    const { table } = this.index;
    const slots = this.index.select(query);
    const nextCursor = takeCursor(
      query,
      slots,
      (slot) => table.positions(query.order.byName)[slot] as string,
    );
    const shortcuts = this.#apps;
    const apps = new Array<RegisteredApp>(slots.length);
    for (let index = 0; index < slots.length; index++) {
      const slot = slots[index] as number;
      const app = shortcuts[slot] ?? this.appOf(table.at(slot));
      if (app === undefined) return undefined;
      apps[index] = app;
    }
    return pageOf(apps, nextCursor);
  }

  visibleRow(id: string, viewer: Viewer): Row | undefined {
    const row = this.index.table.get(id);
    if (!row) checkName("app id", id);
    return row && canSee(viewer, row) ? row : undefined;
  }

  /** `undefined` if the latest body is not in memory. `row` must be in the index. */
  appOf(row: Row): RegisteredApp | undefined {
    if (row.epoch === this.bodies.epoch) return row.app;
    const body = this.bodies.get(row.writeId);
    if (!body) return undefined;
    row.app ??= row.withBody(body);
    row.answer ??= Promise.resolve(row.app);
    row.epoch = this.bodies.epoch;
    this.#setShortcuts(row.slot, row.app, this.index.table.common[row.slot] ? row.answer : undefined);
    return row.app;
  }

  set(id: string, row: Row | undefined): void {
    const slot = this.index.table.slotOf(id);
    if (slot !== undefined) this.#setShortcuts(slot);
    this.index.set(id, row);
  }

  replaceIndex(index: LocalIndex): void {
    this.index = index;
    this.forgetShortcuts();
  }

  /** Must be called when an epoch ends. */
  forgetShortcuts(): void {
    this.#apps.fill(undefined);
    this.#answers.fill(undefined);
  }

  /** Lets go of a body that has left the cache. */
  release(id: string, writeId: string): void {
    const row = this.index.table.get(id);
    if (row?.writeId !== writeId) return;
    row.app = row.answer = undefined;
    row.epoch = -1;
    this.#setShortcuts(row.slot);
  }

  #setShortcuts(slot: number, app?: RegisteredApp, answer?: Promise<RegisteredApp>): void {
    // V8 turns an array with a wide gap into a hash table.
    while (this.#apps.length <= slot) {
      this.#apps.push(undefined);
      this.#answers.push(undefined);
    }
    this.#apps[slot] = app;
    this.#answers[slot] = answer;
  }
}

function unknownApp(id: string): Promise<undefined> {
  checkName("app id", id);
  return Promise.resolve(undefined);
}
