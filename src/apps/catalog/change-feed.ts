import type { Row } from "../model/row.ts";
import { ownerOfKey } from "../model/scope.ts";
import { canSee, type Viewer } from "../model/viewer.ts";
import type { ChangeEvent, ChangeType } from "../types.ts";

/** One write to one app, as the change log tells it. */
export interface Change {
  type: ChangeType;
  id: string;
  scope: string;
  atUs: number;
  /** Absent once the app is gone. */
  row: Row | undefined;
}

/** A watcher with more unread changes than this gets one `reset` in their place. */
const MAX_BACKLOG = 1000;
const RESET = { event: Object.freeze({ type: "reset" }), atUs: Number.POSITIVE_INFINITY } as const;

interface Notice {
  event: ChangeEvent;
  atUs: number;
}

class Watcher implements AsyncIterableIterator<ChangeEvent> {
  readonly viewer: Viewer;
  readonly #started: Promise<void>;
  /** Changes up to this time came before the call. */
  #sinceUs = 0;
  readonly #onEnd: () => void;
  #backlog: Notice[] = [];
  #sleepers: (() => void)[] = [];
  #ended = false;

  constructor(viewer: Viewer, sinceUs: Promise<number>, onEnd: () => void) {
    this.viewer = viewer;
    this.#started = sinceUs.then((time) => {
      this.#sinceUs = time;
      this.#backlog = this.#backlog.filter(({ atUs }) => atUs > time);
    });
    this.#onEnd = onEnd;
  }

  /** An unread reset already covers whatever comes after it. */
  notify(notice: Notice): void {
    // After a reset the history may be another, with earlier times.
    if (notice === RESET) this.#sinceUs = 0;
    if (this.#backlog[0] === RESET || notice.atUs <= this.#sinceUs) return;
    if (notice === RESET || this.#backlog.length === MAX_BACKLOG) this.#backlog = [RESET];
    else this.#backlog.push(notice);
    this.#wake();
  }

  async next(): Promise<IteratorResult<ChangeEvent>> {
    await this.#started;
    while (!this.#ended) {
      const notice = this.#backlog.shift();
      if (notice) return { done: false, value: notice.event };
      await new Promise<void>((wake) => this.#sleepers.push(wake));
    }
    return { done: true, value: undefined };
  }

  async return(): Promise<IteratorResult<ChangeEvent>> {
    this.#ended = true;
    this.#onEnd();
    this.#wake();
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  #wake(): void {
    for (const wake of this.#sleepers.splice(0)) wake();
  }
}

/** Hands each change to the watchers whose scope holds it. */
export class ChangeFeed {
  readonly #watchers = new Set<Watcher>();
  #closed = false;

  watch(
    viewer: Viewer,
    sinceUs: Promise<number>,
    signal: AbortSignal | undefined,
  ): AsyncIterableIterator<ChangeEvent> {
    const end = () => void watcher.return();
    const watcher = new Watcher(viewer, sinceUs, () => {
      this.#watchers.delete(watcher);
      signal?.removeEventListener("abort", end);
    });
    this.#watchers.add(watcher);
    signal?.addEventListener("abort", end);
    if (signal?.aborted || this.#closed) end();
    return watcher;
  }

  publish({ type, id, scope, atUs }: Change): void {
    if (this.#watchers.size === 0) return;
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
