import type { Classification } from "../../loader/types.ts";
import type {
  AppSummary,
  AppVersion,
  EffectiveClassification,
  LifecycleOverlay,
  OwnerScope,
  RegisteredApp,
  VersionRef,
} from "../types.ts";
import { Handle } from "./handle.ts";
import { classification, effectiveClassification } from "./lifecycle.ts";
import { makePosition } from "./position.ts";
import { ownerOfKey } from "./scope.ts";
import { fold, nameKeyOf } from "./text.ts";
import type { VersionTable } from "./version-table.ts";

/** A row is in every mirror and in each log record of its app, so it must stay small. */
const MAX_SUMMARY_DESCRIPTION_LENGTH = 2000;

/** What lists filter by and show of a version, kept apart from its body. Part of the storage format. */
type Card = [
  name: string,
  displayName: string,
  description: string,
  categories: readonly string[],
  interfaces: readonly string[],
  maturity: string,
  visibility: string,
  successor: string,
];

/** All that a row repeats of its latest version. */
export interface Release {
  version: string;
  writeId: string;
  nameKey: string;
  card: Card;
}

export function listingOf({ manifest, interfaces = [] }: AppVersion) {
  return {
    name: manifest.name,
    displayName: manifest.displayName,
    description: manifest.description?.slice(0, MAX_SUMMARY_DESCRIPTION_LENGTH) ?? "",
    categories: manifest.categories ?? [],
    interfaces: interfaces.map(({ interfaceId }) => interfaceId),
  };
}

export function releaseOf(body: AppVersion, writeId: string): Release {
  const { name, displayName, description, categories, interfaces } = listingOf(body);
  const claimed = body.manifest.classification;
  const card: Card = [
    name,
    displayName,
    description,
    categories,
    interfaces,
    claimed?.maturity ?? "",
    claimed?.visibility ?? "",
    claimed?.successor ?? "",
  ];
  return { version: body.version, writeId, nameKey: nameKeyOf(displayName), card };
}

/** What a store keeps of an app, beside its versions. Times are microseconds, and no two changes share one. */
export interface RowState {
  id: string;
  scope: string;
  registeredAtUs: number;
  updatedAtUs: number;
  versionCount: number;
  overlay: LifecycleOverlay;
}

/**
 * One app at one moment, without its bodies. A change makes a new row, so whatever is remembered on a
 * row stays true for as long as the row is current.
 */
export class Row {
  // The fields that every warm read touches come first, to share a cache line.
  /** The result of `get`, built and frozen once while the latest body is in memory. */
  app: RegisteredApp | undefined = undefined;
  answer: Promise<RegisteredApp> | undefined = undefined;
  /** The body cache's epoch when it last heard that `app` is in use. */
  epoch = -1;
  readonly owner: OwnerScope;
  /** Whether a list shows it by default: it is not private. */
  readonly listed: boolean;
  /** The version or range that was last asked for, and what it selected. */
  lastWanted: string | undefined = undefined;
  lastPick: VersionRef | undefined = undefined;
  #latest: VersionRef | undefined;
  readonly namePosition: string;

  readonly effective: EffectiveClassification;
  id: string;
  scope: string;
  readonly registeredAtUs: number;
  readonly updatedAtUs: number;
  readonly versionCount: number;
  readonly overlay: LifecycleOverlay;
  version: string;
  writeId: string;
  name: string;
  displayName: string;
  description: string;
  categories: readonly string[];
  interfaces: readonly string[];

  /** Its place in a `RowTable`. */
  slot = -1;
  /** Its text's number in the text index; 0 if it has none. */
  textNumber = 0;
  versions: VersionTable | undefined = undefined;
  /** What exact versions and ranges have selected; `null` where nothing matched. */
  picks: Map<string, VersionRef | null> | undefined = undefined;
  #recentPosition: string | undefined;
  #summary: AppSummary | undefined;
  #searchText: string | undefined;

  constructor(state: RowState, { version, writeId, nameKey, card }: Release) {
    const [name, displayName, description, categories, interfaces, maturity, visibility, successor] = card;
    const claimed: Classification = classification(maturity, visibility, successor);
    this.owner = ownerOfKey(state.scope);
    this.effective = effectiveClassification(state.overlay, claimed);
    this.listed = this.effective.visibility !== "private";
    this.namePosition = makePosition(nameKey, state.id);
    this.id = state.id;
    this.scope = state.scope;
    this.registeredAtUs = state.registeredAtUs;
    this.updatedAtUs = state.updatedAtUs;
    this.versionCount = state.versionCount;
    this.overlay = state.overlay;
    this.version = version;
    this.writeId = writeId;
    this.name = name;
    this.displayName = displayName;
    this.description = description;
    this.categories = categories;
    this.interfaces = interfaces;
  }

  /**
   * For a row that will be kept. Decoding leaves strings as views on longer ones, which hold on to all of
   * those and compare slowly; parsing JSON gives flat strings, and shares the short ones.
   */
  compact(): void {
    const texts = [
      this.id,
      this.scope,
      this.version,
      this.writeId,
      this.name,
      this.displayName,
      this.description,
    ];
    [this.id, this.scope, this.version, this.writeId, this.name, this.displayName, this.description] =
      JSON.parse(JSON.stringify(texts));
  }

  get latest(): VersionRef {
    this.#latest ??= new Handle(this);
    return this.#latest;
  }

  get recentPosition(): string {
    this.#recentPosition ??= makePosition(String(this.updatedAtUs));
    return this.#recentPosition;
  }

  /** The id and both names, folded, around a letter that folded text never holds. */
  get searchText(): string {
    if (this.#searchText === undefined) {
      const names = [fold(this.name), fold(this.displayName)].filter((name) => !this.id.includes(name));
      this.#searchText = [this.id, ...names].join("X");
    }
    return this.#searchText;
  }

  get summary(): AppSummary {
    this.#summary ??= Object.freeze({
      id: this.id,
      owner: this.owner,
      version: this.version,
      name: this.name,
      displayName: this.displayName,
      description: this.description,
      categories: Object.freeze(this.categories),
      interfaces: Object.freeze(this.interfaces),
      versionCount: this.versionCount,
      overlay: this.overlay,
      effective: this.effective,
      registeredAt: isoTime(this.registeredAtUs),
      updatedAt: isoTime(this.updatedAtUs),
    });
    return this.#summary;
  }

  withBody(latest: AppVersion): RegisteredApp {
    return Object.freeze({
      id: this.id,
      owner: this.owner,
      latest,
      versionCount: this.versionCount,
      overlay: this.overlay,
      effective: this.effective,
      registeredAt: isoTime(this.registeredAtUs),
      updatedAt: isoTime(this.updatedAtUs),
    });
  }
}

function isoTime(microseconds: number): string {
  return new Date(Math.floor(microseconds / 1000)).toISOString();
}
