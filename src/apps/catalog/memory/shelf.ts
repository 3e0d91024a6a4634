// The memory store's data, and the steps that its writes are made of. lua/includes has the same steps for Redis,
// and the conformance suite keeps the two equal.
import { ascending } from "../../../core/compare.ts";
import type { Icon, StoredCode } from "../../../loader/types.ts";
import { SHADES } from "../../model/icons.ts";
import { classification } from "../../model/lifecycle.ts";
import { KEPT_CHANGES } from "../../model/limits.ts";
import { headerOf, isoTime, makeRow, type RowState, type VersionHeader } from "../../model/row.ts";
import { precedenceKey } from "../../model/semver.ts";
import type { Viewer } from "../../model/viewer.ts";
import type { AppVersion, HistoryItem, VersionContent, VersionRef } from "../../types.ts";
import type { Author, Backend, Numbered } from "../backend.ts";
import { type Change, ChangeFeed } from "../change-feed.ts";
import { LocalCatalog } from "../local.ts";
import type { Found } from "../tier.ts";
import { VersionList } from "../version-list.ts";

export interface MemoryVersion extends VersionHeader, VersionRef {
  precedence: string;
  body: AppVersion;
  code: StoredCode | undefined;
}

export interface MemoryApp extends RowState {
  latest: MemoryVersion;
  /** In the order in which they were stored. */
  versions: Map<string, MemoryVersion>;
}

export class Shelf implements Backend {
  readonly apps = new Map<string, MemoryApp>();
  /** Oldest first. */
  history: Numbered<HistoryItem>[] = [];
  /** It shares the bodies with `apps`, so it has no bound, and each counts as one byte. */
  readonly #catalog = new LocalCatalog(Number.MAX_SAFE_INTEGER);
  readonly #icons = new Map<string, { icon: Icon; users: number }>();
  readonly #feed = new ChangeFeed();
  #writes = 0;
  #revision = 0;
  #lastMomentUs = 0;

  /** Makes the app, if this is its first version. */
  addVersion(scope: string, { version: body, code, icons }: VersionContent): [MemoryApp, MemoryVersion] {
    const { id, version } = body;
    const stored = {
      ...headerOf(body, String(++this.#writes)),
      id,
      precedence: precedenceKey(version),
      body,
      code,
    };
    const app = this.apps.get(id) ?? newApp(scope, stored);
    app.versions.set(version, stored);
    this.apps.set(id, app);
    this.#catalog.keepBody(stored.writeId, body, 1);
    for (const shade of SHADES) this.#countIconUser(body.iconDigests?.[shade], 1, icons?.[shade]);
    return [app, stored];
  }

  deleteVersion(app: MemoryApp, { version, body }: MemoryVersion): void {
    app.versions.delete(version);
    if (app.versions.size === 0) this.apps.delete(app.id);
    for (const shade of SHADES) this.#countIconUser(body.iconDigests?.[shade], -1);
  }

  /** Shows the app as it now is to reads and to watchers. */
  save(type: Change["type"], app: MemoryApp): void {
    const atUs = this.nextMoment();
    if (type !== "adopted") app.updatedAtUs = atUs;
    app.registeredAtUs ||= atUs;
    app.versionCount = app.versions.size;
    app.latest.withdrawn = undefined;
    const row = app.versionCount > 0 ? makeRow(app, app.latest) : undefined;
    const change = { type, id: app.id, scope: app.scope, atUs, row };
    this.#revision++;
    this.#catalog.apply(change);
    // A removal has made the catalog let go of the bodies that are left, too.
    if (type === "removed")
      for (const { writeId, body } of app.versions.values()) this.#catalog.keepBody(writeId, body, 1);
    this.#feed.publish(change);
  }

  /** Adds the last change to the history. */
  remember(scope: string, item: Omit<HistoryItem, "at">, { by, note }: Author): void {
    const fields = Object.entries({ at: isoTime(this.#lastMomentUs), ...item, by, note });
    const value = Object.freeze(
      Object.fromEntries(fields.filter(([, field]) => field !== undefined)),
    ) as unknown as HistoryItem;
    this.history.push({ number: this.#lastMomentUs, scope, value });
    if (this.history.length > KEPT_CHANGES) this.history.shift();
  }

  nextMoment(): number {
    this.#lastMomentUs = Math.max(Date.now() * 1000, this.#lastMomentUs + 1);
    return this.#lastMomentUs;
  }

  warm(): LocalCatalog {
    return this.#catalog;
  }

  async catchUp(): Promise<LocalCatalog> {
    return this.#catalog;
  }

  async findVersions(id: string): Promise<Found> {
    const app = this.apps.get(id);
    if (!app) return { rows: [] };
    const row = makeRow(app, app.latest);
    const versions = new VersionList(row, highestFirst(app));
    this.#catalog.keepVersions(row, versions);
    return { rows: [row], versions };
  }

  async bodies(refs: readonly VersionRef[]) {
    return refs.map((ref) => this.#stored(ref)?.body);
  }

  async code(ref: VersionRef) {
    return this.#stored(ref)?.code;
  }

  async icon(digest: string) {
    return this.#icons.get(digest)?.icon;
  }

  watch(viewer: Viewer, signal: AbortSignal | undefined) {
    return this.#feed.watch(viewer, Promise.resolve(0), signal);
  }

  stats() {
    return { cacheBytes: 0, apps: this.apps.size, revision: this.#revision, leaseAgeMs: 0, rebuilds: 0 };
  }

  close(): void {
    this.#feed.close();
  }

  #stored({ id, version, writeId }: VersionRef): MemoryVersion | undefined {
    const stored = this.apps.get(id)?.versions.get(version);
    return stored?.writeId === writeId ? stored : undefined;
  }

  #countIconUser(digest: string | undefined, change: 1 | -1, icon?: Icon): void {
    if (!digest) return;
    const kept = this.#icons.get(digest) ?? { icon: icon as Icon, users: 0 };
    kept.users += change;
    if (kept.users === 0) this.#icons.delete(digest);
    else this.#icons.set(digest, kept);
  }
}

function newApp(scope: string, latest: MemoryVersion): MemoryApp {
  return {
    id: latest.id,
    scope,
    overlay: classification(),
    adoption: "",
    versionCount: 0,
    registeredAtUs: 0,
    updatedAtUs: 0,
    latest,
    versions: new Map(),
  };
}

/** Of equal precedence, the one stored last comes first. */
export function highestFirst({ versions }: MemoryApp): MemoryVersion[] {
  return [...versions.values()].reverse().sort((a, b) => ascending(b.precedence, a.precedence));
}
