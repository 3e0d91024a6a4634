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
  #byNumber: Map<string, VersionRef> | undefined;
  #byRange: Map<string, VersionRef> | undefined;

  /** By default only the latest is known. */
  constructor(row: Row, highestFirst?: readonly VersionRef[]) {
    this.latest = frozenRef(row);
    this.#highestFirst = highestFirst?.map(frozenRef) ?? [this.latest];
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
    return this.#known(version) ?? (this.isComplete || !isVersion(version) ? undefined : MISS);
  }

  /** `wanted` is a version, a range, or `undefined` for the latest. */
  select(wanted: string | undefined): Attempt<VersionRef | undefined> {
    if (wanted === undefined) return this.latest;
    if (wanted === this.#lastWanted) return this.#lastSelected;
    const selected = this.#known(wanted) ?? this.#byRange?.get(wanted) ?? this.#selectAnew(wanted);
    if (selected === MISS) return MISS;
    this.#lastWanted = wanted;
    this.#lastSelected = selected;
    return selected;
  }

  #known(version: string): VersionRef | undefined {
    if (version === this.latest.version) return this.latest;
    if (this.#versionCount === 1) return undefined;
    this.#byNumber ??= new Map(this.#highestFirst.map((ref) => [ref.version, ref]));
    return this.#byNumber.get(version);
  }

  #selectAnew(wanted: string): Attempt<VersionRef | undefined> {
    if (isVersion(wanted)) return this.exactly(wanted);
    const selected = pickInRanges(
      [parseRange(wanted)],
      this.latest,
      this.isComplete ? this.#highestFirst : [],
    );
    if (!selected) return this.isComplete ? undefined : MISS;
    if (!this.#byRange || this.#byRange.size === this.#versionCount + SPARE_RANGES) this.#byRange = new Map();
    this.#byRange.set(wanted, selected);
    return selected;
  }
}

function frozenRef({ id, version, writeId }: VersionRef): VersionRef {
  return Object.freeze({ id, version, writeId });
}
