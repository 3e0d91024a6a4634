import type { Classification } from "../../loader/types.ts";
import type {
  AppSummary,
  AppVersion,
  EffectiveClassification,
  LifecycleOverlay,
  OwnerScope,
  RegisteredApp,
  VersionRef,
  VersionSummary,
} from "../types.ts";
import { classification, effectiveClassification } from "./lifecycle.ts";
import { makePosition } from "./position.ts";
import { ownerOfKey } from "./scope.ts";
import { fold, nameKeyOf } from "./text.ts";

/** A row is in every mirror and in each log record of its app, so it must stay small. */
const MAX_SUMMARY_DESCRIPTION_LENGTH = 2000;

/** What lists filter by and show of a version. */
export type SummaryFields = Pick<
  AppSummary,
  "name" | "displayName" | "description" | "categories" | "interfaces"
>;

/** What is stored of a version beside its body. A row repeats that of its latest version. */
export interface VersionHeader extends SummaryFields {
  version: string;
  writeId: string;
  nameKey: string;
  /** By the publisher. */
  claimed: Classification;
}

/** What a store keeps of an app, beside its versions. Times are microseconds, and no two changes share one. */
export interface RowState {
  id: string;
  scope: string;
  registeredAtUs: number;
  updatedAtUs: number;
  versionCount: number;
  overlay: LifecycleOverlay;
  retired?: true;
  /** See `adoptionText`. */
  adoption: string;
}

/** One app at one moment, without its bodies. It refers to the latest version. A change makes a new row. */
export interface Row extends Readonly<RowState & SummaryFields & VersionRef> {
  readonly owner: OwnerScope;
  readonly effective: EffectiveClassification;
  /** Whether a list shows it by default: it is not private. */
  readonly listed: boolean;
  readonly namePosition: string;
}

export function summaryFieldsOf({ manifest, interfaces = [] }: AppVersion): SummaryFields {
  return {
    name: manifest.name,
    displayName: manifest.displayName,
    description: manifest.description?.slice(0, MAX_SUMMARY_DESCRIPTION_LENGTH) ?? "",
    categories: manifest.categories ?? [],
    interfaces: interfaces.map(({ interfaceId }) => interfaceId),
  };
}

export function headerOf(body: AppVersion, writeId: string): VersionHeader {
  const { displayName, classification: given } = body.manifest;
  const claimed = classification(given?.maturity, given?.visibility, given?.successor);
  return {
    version: body.version,
    writeId,
    nameKey: nameKeyOf(displayName),
    claimed,
    ...summaryFieldsOf(body),
  };
}

export function makeRow(state: RowState, latest: VersionHeader): Row {
  const effective = effectiveClassification(state.overlay, latest.claimed);
  return {
    // What every scope check and filter reads comes first, to share a cache line.
    owner: ownerOfKey(state.scope),
    listed: effective.visibility !== "private",
    id: state.id,
    effective,
    categories: latest.categories,
    interfaces: latest.interfaces,
    scope: state.scope,
    namePosition: makePosition(latest.nameKey, state.id),
    registeredAtUs: state.registeredAtUs,
    updatedAtUs: state.updatedAtUs,
    versionCount: state.versionCount,
    overlay: state.overlay,
    retired: state.retired,
    adoption: state.adoption,
    version: latest.version,
    writeId: latest.writeId,
    name: latest.name,
    displayName: latest.displayName,
    description: latest.description,
  };
}

/** The id and both names, folded, around a letter that folded text never holds. */
export function searchTextOf({ id, name, displayName }: Row): string {
  return [id, ...[fold(name), fold(displayName)].filter((folded) => !id.includes(folded))].join("X");
}

export function summaryOf(row: Row): AppSummary {
  return Object.freeze({
    id: row.id,
    owner: row.owner,
    version: row.version,
    name: row.name,
    displayName: row.displayName,
    description: row.description,
    categories: Object.freeze(row.categories),
    interfaces: Object.freeze(row.interfaces),
    versionCount: row.versionCount,
    overlay: row.overlay,
    effective: row.effective,
    registeredAt: isoTime(row.registeredAtUs),
    updatedAt: isoTime(row.updatedAtUs),
    ...(row.retired && { retired: true }),
  });
}

export function versionSummaryOf({
  id,
  version,
  digest,
  sourceRef,
  registeredAt,
  withdrawn,
}: VersionSummary): VersionSummary {
  return { id, version, digest, sourceRef, registeredAt, ...(withdrawn && { withdrawn }) };
}

export function appOf(row: Row, latest: AppVersion): RegisteredApp {
  return Object.freeze({
    id: row.id,
    owner: row.owner,
    latest,
    versionCount: row.versionCount,
    overlay: row.overlay,
    effective: row.effective,
    registeredAt: isoTime(row.registeredAtUs),
    updatedAt: isoTime(row.updatedAtUs),
    ...(row.retired && { retired: true }),
  });
}

export function isoTime(microseconds: number): string {
  return new Date(Math.floor(microseconds / 1000)).toISOString();
}
