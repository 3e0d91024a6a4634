import { netChanges } from "./delta.ts";
import { EntrySet } from "./entry-set.ts";
import type { Change, Row } from "./row.ts";
import { type Durable, EMPTY_DURABLE } from "./state.ts";
import { newTree, type Tree } from "./tree.ts";

interface Overlay {
  readonly generation: number;
  readonly entries: EntrySet;
}

const UNUSED_OVERLAY: Overlay = { generation: 0, entries: EntrySet.empty };

/** The effective state at one moment: the head's entries and this registry's overlays. Immutable. */
export class View {
  static readonly empty = new View(EMPTY_DURABLE, EntrySet.empty, newTree());

  readonly durable: Durable;
  /** The entries of all overlays. Invariant: none has the id of a durable entry. */
  readonly local: EntrySet;
  readonly #overlays: Tree<string, Overlay>;

  private constructor(durable: Durable, local: EntrySet, overlays: Tree<string, Overlay>) {
    this.durable = durable;
    this.local = local;
    this.#overlays = overlays;
  }

  get layers(): EntrySet[] {
    return [this.durable.state.entries, this.local];
  }

  get(id: string): Row | undefined {
    return this.durable.state.entries.get(id) ?? this.local.get(id);
  }

  overlay(owner: string): Overlay {
    return this.#overlays.get(owner) ?? UNUSED_OVERLAY;
  }

  /**
   * Moves to `durable`. An overlay entry is dropped if its id is durable there or is among
   * `touchedIds`, which were durable on the way.
   */
  async withDurable(durable: Durable, touchedIds: Iterable<string> = []): Promise<View> {
    let view = new View(durable, this.local, this.#overlays);
    if (this.local.size === 0) return view;
    const ids = new Set(touchedIds);
    for (const { after } of this.durable.state.entries.changesTo(durable.state.entries)) {
      if (after) ids.add(after.entry.id);
    }
    const dropsByOwner = new Map<string, Change[]>();
    for (const id of ids) {
      const before = this.local.get(id);
      if (before?.overlay === undefined) continue;
      const drops = dropsByOwner.get(before.overlay) ?? [];
      drops.push({ before, after: undefined });
      dropsByOwner.set(before.overlay, drops);
    }
    for (const [owner, drops] of dropsByOwner) view = await view.withOverlay(owner, drops);
    return view;
  }

  /** Changes one owner's entries, and raises its generation. */
  async withOverlay(owner: string, changes: readonly Change[]): Promise<View> {
    const { generation, entries } = this.overlay(owner);
    const overlays = this.#overlays.clone();
    overlays.set(owner, { generation: generation + 1, entries: await entries.with(changes) });
    return new View(this.durable, await this.local.with(changes), overlays);
  }

  /** What turns this view into `other`, or at least `limit` changes of it. */
  changesTo(other: View, limit?: number): Change[] {
    const durable = this.durable.state.entries.changesTo(other.durable.state.entries, limit);
    const local = this.local.changesTo(other.local, limit);
    if (local.length === 0) return durable;
    // An id that moves between the layers leaves one before it enters the other.
    const changes = [...durable, ...local];
    return netChanges([...changes.filter(({ after }) => !after), ...changes.filter(({ after }) => after)]);
  }
}
