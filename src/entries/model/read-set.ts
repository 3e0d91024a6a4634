import { quote } from "../../core/errors.ts";
import { forEachPaced } from "../../core/pacer.ts";
import type { EntrySet } from "./entry-set.ts";
import { overtaken } from "./errors.ts";
import { type EntryNode, sameEntry } from "./node.ts";
import type { Resolution } from "./types.ts";

/** Gives some nodes of one set, in order. */
export type Selector = (layer: EntrySet) => Iterable<EntryNode>;

/** What reads were answered from. */
export interface ReadSource {
  readonly layers: readonly EntrySet[];
  readonly state: { readonly resolution: Resolution | undefined };
}

/** Past either, everything counts as read, so that a snapshot that is kept for reading does not grow for ever. */
const MAX_IDS = 200_000;
const MAX_LISTS = 1000;

/** What a write rests on. If each of these reads gives the same answer at the head, the write could have been made there. */
export class ReadSet {
  #ids = new Set<string>();
  #lists: Selector[] = [];
  #hasEverything = false;
  #hasPins = false;

  /** Whether or not there is such an entry. */
  addId(id: string): void {
    if (this.#hasEverything) return;
    this.#ids.add(id);
    if (this.#ids.size > MAX_IDS) this.#addEverything();
  }

  addList(pick: Selector): void {
    if (this.#hasEverything) return;
    this.#lists.push(pick);
    if (this.#lists.length > MAX_LISTS) this.#addEverything();
  }

  addPins(): void {
    this.#hasPins = true;
  }

  /** Throws a retryable CONFLICT if a read would give another answer `now`. */
  async requireUnchanged(then: ReadSource, now: ReadSource): Promise<void> {
    for (const [index, before] of then.layers.entries()) {
      const after = now.layers[index] as EntrySet;
      if (before === after) continue;
      await forEachPaced(this.#ids, (id) => {
        if (!isSame(before.get(id), after.get(id))) throw overtaken(`${quote(id)} has changed meanwhile`);
      });
      await forEachPaced(this.#lists, (pick) => {
        const old = [...pick(before)];
        const current = [...pick(after)];
        if (old.length === current.length && old.every((node, n) => isSame(node, current[n]))) return;
        // It names no id, since the caller may not be allowed to see that entry.
        throw overtaken("A list of entries that this write rests on has changed meanwhile");
      });
    }
    if (this.#hasPins && then.state.resolution?.digest !== now.state.resolution?.digest) {
      throw overtaken("The pinned apps have changed meanwhile");
    }
  }

  #addEverything(): void {
    this.#hasEverything = true;
    this.#ids = new Set();
    this.#lists = [(layer) => layer.nodes()];
  }
}

/** By content, because replicas differ in which equal nodes they share. */
function isSame(a: EntryNode | undefined, b: EntryNode | undefined): boolean {
  return a === b || (!!a && !!b && a.owner === b.owner && a.root === b.root && sameEntry(a, b));
}
