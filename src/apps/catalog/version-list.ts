import type { Row } from "../model/row.ts";
import { isVersion, parseRange, pickInRanges } from "../model/semver.ts";
import type { VersionRef } from "../types.ts";
import { type Attempt, MISS } from "./attempt.ts";

/** Ranges remembered for an app, beyond one for each of its versions. */
const SPARE_RANGES = 32;

/** The versions of one row that are known, without their bodies, and what each range has selected. */
export class VersionList {
  readonly latest: VersionRef;
  #lastWanted: string | undefined;
  #lastSelected: VersionRef | undefined;
  readonly #highestFirst: readonly VersionRef[];
  readonly #versionCount: number;
  /** By version number, and by the ranges that have been asked for. */
  #byWanted: Map<string, VersionRef> | undefined;

  /** By default only the latest is known. */
  constructor(row: Row, highestFirst?: readonly VersionRef[]) {
    this.latest = frozenRef(row, row);
    this.#highestFirst = highestFirst?.map((ref) => frozenRef(ref, row)) ?? [this.latest];
    this.#versionCount = row.versionCount;
  }

  get isComplete(): boolean {
    return this.#highestFirst.length === this.#versionCount;
  }

  /** Highest first. */
  all(): Attempt<readonly VersionRef[]> {
    return this.isComplete ? this.#highestFirst : MISS;
  }

  exactly(version: string): Attempt<VersionRef | undefined> {
    const known = this.#known(version);
    if (known?.version === version) return known;
    return this.isComplete || !isVersion(version) ? undefined : MISS;
  }

  /** `wanted` is a version, a range, or `undefined` for the latest. */
  select(wanted: string | undefined): Attempt<VersionRef | undefined> {
    if (wanted === undefined) return this.latest;
    if (wanted === this.#lastWanted) return this.#lastSelected;
    const selected = this.#known(wanted) ?? this.#selectAnew(wanted);
    if (selected === MISS) return MISS;
    this.#lastWanted = wanted;
    this.#lastSelected = selected;
    return selected;
  }

  #known(wanted: string): VersionRef | undefined {
    if (wanted === this.latest.version) return this.latest;
    this.#byWanted ??= new Map(this.#highestFirst.map((ref) => [ref.version, ref]));
    return this.#byWanted.get(wanted);
  }

  #selectAnew(wanted: string): Attempt<VersionRef | undefined> {
    if (isVersion(wanted)) return this.exactly(wanted);
    const others = this.isComplete ? this.#highestFirst : [];
    const selected = pickInRanges([parseRange(wanted)], this.latest, others);
    if (!selected) return this.isComplete ? undefined : MISS;
    if (this.#byWanted?.size === 2 * this.#versionCount + SPARE_RANGES) this.#byWanted = undefined;
    this.#byWanted?.set(wanted, selected);
    return selected;
  }
}

function frozenRef({ id, version, writeId, withdrawn }: VersionRef, { retired }: Row): VersionRef {
  return Object.freeze({
    id,
    version,
    writeId,
    ...(withdrawn && { withdrawn }),
    ...(retired && { retired }),
  });
}
