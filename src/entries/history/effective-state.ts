import { groupBy } from "../../core/group-by.ts";
import { netEdits } from "../model/delta.ts";
import { EntrySet } from "../model/entry-set.ts";
import type { Edit, EntryNode } from "../model/node.ts";
import { newSortedMap, type SortedMap } from "../model/sorted-map.ts";
import { type Durable, EMPTY_DURABLE } from "./state.ts";

interface Overlay {
  readonly generation: number;
  readonly entries: EntrySet;
}

const UNUSED_OVERLAY: Overlay = { generation: 0, entries: EntrySet.empty };

/** The effective state at one moment: the head's entries and this registry's overlays. Immutable. */
export class EffectiveState {
  static readonly empty = new EffectiveState(EMPTY_DURABLE, EntrySet.empty, newSortedMap());

  readonly durable: Durable;
  /** The entries of all overlays. Invariant: none has the id of a durable entry. */
  readonly overlaid: EntrySet;
  readonly #overlays: SortedMap<string, Overlay>;

  private constructor(durable: Durable, overlaid: EntrySet, overlays: SortedMap<string, Overlay>) {
    this.durable = durable;
    this.overlaid = overlaid;
    this.#overlays = overlays;
  }

  get layers(): EntrySet[] {
    return [this.durable.state.entries, this.overlaid];
  }

  get(id: string): EntryNode | undefined {
    return this.durable.state.entries.get(id) ?? this.overlaid.get(id);
  }

  overlay(owner: string): Overlay {
    return this.#overlays.get(owner) ?? UNUSED_OVERLAY;
  }

  /**
   * Moves to `durable`. An overlay entry is dropped if its id is durable there or is among
   * `touchedIds`, which were durable on the way.
   */
  async withDurable(durable: Durable, touchedIds: Iterable<string> = []): Promise<EffectiveState> {
    let effective = new EffectiveState(durable, this.overlaid, this.#overlays);
    if (this.overlaid.size === 0) return effective;
    const ids = new Set(touchedIds);
    for (const { after } of this.durable.state.entries.editsTo(durable.state.entries)) {
      if (after) ids.add(after.entry.id);
    }
    const displaced = [...ids].flatMap((id) => this.overlaid.get(id) ?? []);
    for (const [owner, nodes] of groupBy(displaced, ({ overlay }) => [overlay as string])) {
      const drops = nodes.map((before) => ({ before, after: undefined }));
      effective = await effective.withOverlay(owner, drops);
    }
    return effective;
  }

  /** Changes one owner's entries, and raises its generation. */
  async withOverlay(owner: string, edits: readonly Edit[]): Promise<EffectiveState> {
    const { generation, entries } = this.overlay(owner);
    const overlays = this.#overlays.clone();
    overlays.set(owner, { generation: generation + 1, entries: await entries.with(edits) });
    return new EffectiveState(this.durable, await this.overlaid.with(edits), overlays);
  }

  /** What turns this effective state into `other`, or at least `limit` edits of it. */
  editsTo(other: EffectiveState, limit?: number): Edit[] {
    const durable = this.durable.state.entries.editsTo(other.durable.state.entries, limit);
    const overlaid = this.overlaid.editsTo(other.overlaid, limit);
    if (overlaid.length === 0) return durable;
    // An id that moves between the layers leaves one before it enters the other.
    const edits = [...durable, ...overlaid];
    return netEdits([...edits.filter(({ after }) => !after), ...edits.filter(({ after }) => after)]);
  }
}
