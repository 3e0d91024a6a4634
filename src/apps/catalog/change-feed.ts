import type { Row } from "../model/row.ts";
import { ownerOfKey } from "../model/scope.ts";
import { canSee, type Viewer } from "../model/viewer.ts";
import type { ChangeEvent, ChangeType } from "../types.ts";

/** One write to one app, as the change log tells it. */
export interface Change {
  /** Watchers do not hear of an adoption, which no read shows. */
  type: ChangeType | "adopted";
  id: string;
  scope: string;
  atUs: number;
  /** Absent once the app is gone. */
  row: Row | undefined;
}

/** A watcher with more unread changes than this gets one `reset` in their place. */
const MAX_BACKLOG = 1000;
/** One that only waits for its turn is not at fault, and gets more room. */
const MAX_BACKLOG_IN_LINE = 4000;
const RESET = { event: Object.freeze({ type: "reset" }), atUs: Number.POSITIVE_INFINITY } as const;

interface Notice {
  event: ChangeEvent;
  atUs: number;
}

const CHANGES_PER_TURN = 16_000;
/** What a reader does once it is woken, such as a write to a socket, costs as much as reading this many changes. */
const CHANGES_PER_WAKE = 250;

/** Lets a few watchers read in each turn of the event loop, and the others after them in order. */
class ReadingOrder {
  readonly #reading = new Set<Watcher>();
  readonly #waiting = new Set<Watcher>();
  #changes = 0;

  /** If not, the watcher is woken when its turn has come. */
  mayRead(watcher: Watcher): boolean {
    if (this.#reading.has(watcher)) return true;
    if (this.#reading.size === 0) setImmediate(() => this.#nextTurn());
    const hasRoom = this.#changes < CHANGES_PER_TURN;
    (hasRoom ? this.#reading : this.#waiting).add(watcher);
    if (hasRoom) this.#changes += CHANGES_PER_WAKE + watcher.unread;
    return hasRoom;
  }

  #nextTurn(): void {
    this.#reading.clear();
    this.#changes = 0;
    for (const watcher of this.#waiting) {
      if (!this.mayRead(watcher)) return;
      this.#waiting.delete(watcher);
      watcher.wake();
    }
  }
}

class Watcher implements AsyncIterableIterator<ChangeEvent> {
  readonly viewer: Viewer;
  readonly #started: Promise<void>;
  /** Changes up to this time came before the call. */
  #sinceUs = 0;
  readonly #turns: ReadingOrder;
  readonly #onEnd: () => void;
  #backlog: Notice[] = [];
  /** Those that come before the backlog, last first: to shift a long array is to move all of it. */
  #upcoming: Notice[] = [];
  #sleepers: (() => void)[] = [];
  #ended = false;

  constructor(viewer: Viewer, sinceUs: Promise<number>, turns: ReadingOrder, onEnd: () => void) {
    this.viewer = viewer;
    this.#turns = turns;
    this.#started = sinceUs.then((time) => {
      this.#sinceUs = time;
      this.#backlog = this.#backlog.filter(({ atUs }) => atUs > time);
    });
    this.#onEnd = onEnd;
  }

  get unread(): number {
    return this.#upcoming.length + this.#backlog.length;
  }

  /** An unread reset already covers whatever comes after it. */
  notify(notice: Notice): void {
    // After a reset the history may be another, with earlier times.
    if (notice === RESET) this.#sinceUs = 0;
    if (this.#backlog[0] === RESET || notice.atUs <= this.#sinceUs) return;
    const isAsking = this.#sleepers.length > 0;
    if (notice === RESET || this.unread >= (isAsking ? MAX_BACKLOG_IN_LINE : MAX_BACKLOG)) {
      this.#upcoming = [];
      this.#backlog = [RESET];
    } else this.#backlog.push(notice);
    // With more unread, it is already in line.
    if (isAsking && this.unread === 1 && this.#turns.mayRead(this)) this.wake();
  }

  async next(): Promise<IteratorResult<ChangeEvent>> {
    await this.#started;
    while (!this.#ended) {
      if (this.unread > 0 && this.#turns.mayRead(this)) {
        if (this.#upcoming.length === 0) this.#upcoming = this.#backlog.splice(0).reverse();
        return { done: false, value: (this.#upcoming.pop() as Notice).event };
      }
      await new Promise<void>((wake) => this.#sleepers.push(wake));
    }
    return { done: true, value: undefined };
  }

  async return(): Promise<IteratorResult<ChangeEvent>> {
    this.#ended = true;
    this.#onEnd();
    this.wake();
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  wake(): void {
    for (const wake of this.#sleepers.splice(0)) wake();
  }
}

/** Hands each change to the watchers whose scope holds it. */
export class ChangeFeed {
  readonly #watchers = new Set<Watcher>();
  readonly #turns = new ReadingOrder();
  #closed = false;

  watch(
    viewer: Viewer,
    sinceUs: Promise<number>,
    signal: AbortSignal | undefined,
  ): AsyncIterableIterator<ChangeEvent> {
    const end = () => void watcher.return();
    const watcher = new Watcher(viewer, sinceUs, this.#turns, () => {
      this.#watchers.delete(watcher);
      signal?.removeEventListener("abort", end);
    });
    this.#watchers.add(watcher);
    signal?.addEventListener("abort", end);
    if (signal?.aborted || this.#closed) end();
    return watcher;
  }

  publish({ type, id, scope, atUs }: Change): void {
    if (this.#watchers.size === 0 || type === "adopted") return;
    const app = { id, owner: ownerOfKey(scope) };
    const notice = { event: Object.freeze({ type, id }), atUs };
    for (const watcher of this.#watchers) if (canSee(watcher.viewer, app)) watcher.notify(notice);
  }

  /** Changes were missed. */
  reset(): void {
    for (const watcher of this.#watchers) watcher.notify(RESET);
  }

  close(): void {
    this.#closed = true;
    for (const watcher of this.#watchers) void watcher.return();
  }
}
