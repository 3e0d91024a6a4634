import type { Row } from "../model/row.ts";
import { isVersion, parseRange, pickInRanges } from "../model/semver.ts";
import type { VersionRef } from "../types.ts";

/** Ranges remembered for an app, beyond one for each of its versions. */
const SPARE_PICKS = 32;

/**
 * The version that an exact number or a range selects: `null` if none does, and `undefined` if that
 * takes the version table and the row does not have it yet.
 */
export function pickVersion(row: Row, wanted: string): VersionRef | null | undefined {
  if (wanted === row.lastWanted) return row.lastPick;
  const picked = findVersion(row, wanted);
  if (picked) {
    row.lastWanted = wanted;
    row.lastPick = picked;
  }
  return picked;
}

function findVersion(row: Row, wanted: string): VersionRef | null | undefined {
  if (wanted === row.version) return row.latest;
  const known = row.versions?.get(wanted) ?? row.picks?.get(wanted);
  if (known !== undefined) return known;

  const complete = row.versions !== undefined || row.versionCount === 1;
  if (isVersion(wanted)) return complete ? null : undefined;
  const picked = pickInRanges([parseRange(wanted)], row.latest, row.versions?.highestFirst ?? []);
  if (!picked && !complete) return undefined;
  if (!row.picks || row.picks.size === row.versionCount + SPARE_PICKS) row.picks = new Map();
  row.picks.set(wanted, picked ?? null);
  return picked ?? null;
}
