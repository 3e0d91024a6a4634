import { DamagedApp } from "../model/errors.ts";
import type { Row } from "../model/row.ts";
import { canSee, type Viewer } from "../model/viewer.ts";
import type { Query } from "../query/query.ts";
import type { Tally } from "../query/tally.ts";
import type { AppSummary, AppVersion, RegisteredApp, VersionRef, VersionSummary } from "../types.ts";
import type { Attempt } from "./attempt.ts";
import type { VersionList } from "./version-list.ts";

/**
 * What a read is answered from, with no wait: the local catalog, or an excerpt that was fetched for that
 * read. A `Place` is the tier's own way to point at an app, and means nothing outside it.
 */
export interface Tier<Place> {
  /** `undefined` for an app that is unknown, or that the viewer may not see. */
  find(id: string, viewer: Viewer): Place | undefined;
  /** The apps of a page, and the first of the next. */
  select(query: Query): Place[];
  count(query: Query): Tally;
  position(place: Place, byName: boolean): string;
  summary(place: Place): AppSummary;
  apps(places: Place[]): Attempt<RegisteredApp[]>;
  versions(place: Place): VersionList;
  /** `undefined` if it is not at hand. */
  body(ref: VersionRef): AppVersion | undefined;
  versionSummary(ref: VersionRef): VersionSummary | undefined;
}

/** An app whose row cannot be read. Pages leave it out, and a read that names it fails. */
export type DamagedRow = Pick<Row, "id" | "owner">;

export function refuseDamaged(viewer: Viewer, damaged: DamagedRow | undefined): undefined {
  if (damaged && canSee(viewer, damaged)) throw new DamagedApp(damaged.id);
}

/** The rows that one read needs, as of one moment, and whatever came along with them. */
export interface Found {
  rows: readonly Row[];
  damaged?: readonly DamagedRow[];
  tally?: Tally;
  /** Of the first row, as is `latest`. */
  versions?: VersionList;
  latest?: AppVersion;
  /** By write id. */
  versionSummaries?: ReadonlyMap<string, VersionSummary>;
}

/** Where a cold read finds its rows: the local catalog, or Redis where there is no mirror. */
export interface RowFinder {
  /** `forBody` says that the latest body is wanted next. */
  findRow(id: string, forBody: boolean): Found | Promise<Found>;
  /** The rows of a page, and the first of the next. */
  findRows(query: Query): Row[] | Promise<Row[]>;
  count(query: Query): Tally | Promise<Tally>;
}
