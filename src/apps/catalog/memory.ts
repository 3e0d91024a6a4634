import { ascending } from "../../core/compare.ts";
import { parse } from "../../core/parse.ts";
import { NO_OPTIONS } from "../../core/schema.ts";
import type { StoredCode } from "../../loader/types.ts";
import type { Refusal } from "../model/errors.ts";
import { classification, type OverlayChanges } from "../model/lifecycle.ts";
import { headerOf, makeRow, type RowState, type VersionHeader } from "../model/row.ts";
import { writeRefusal } from "../model/scope.ts";
import { precedenceKey } from "../model/semver.ts";
import type { Viewer } from "../model/viewer.ts";
import type { AppVersion, ChangeType, VersionRef } from "../types.ts";
import type { AppWriter, Backend, NewVersion } from "./backend.ts";
import { ChangeFeed } from "./change-feed.ts";
import { LocalCatalog } from "./local.ts";
import { CatalogStore } from "./store.ts";
import type { Found } from "./tier.ts";
import { VersionList } from "./version-list.ts";

interface MemoryVersion extends VersionHeader, VersionRef {
  precedence: string;
  body: AppVersion;
  code: StoredCode | undefined;
}

interface MemoryApp extends RowState {
  latest: MemoryVersion;
  versions: Map<string, MemoryVersion>;
}

/** Makes the same decisions as the scripts in lua/; the conformance suite keeps the two equal. */
class MemoryBackend implements Backend, AppWriter {
  readonly #apps = new Map<string, MemoryApp>();
  /** It shares the bodies with `#apps`, so it has no bound, and each counts as one byte. */
  readonly #catalog = new LocalCatalog(Number.MAX_SAFE_INTEGER);
  readonly #feed = new ChangeFeed();
  #revision = 0;
  #changedAtUs = 0;

  async put({ version: body, code, scope, promote, mustExist }: NewVersion) {
    const { id, version } = body;
    const known = this.#apps.get(id);
    if (mustExist && known?.scope !== scope) return "unknown_app" as const;
    if (known && known.scope !== scope) return "id_taken" as const;
    const existing = known?.versions.get(version)?.body;
    if (existing && existing.digest !== body.digest) return "version_conflict" as const;
    if (existing) return { existing, latestAdvanced: false };

    const header = headerOf(body, String(this.#revision + 1));
    const stored = { ...header, id, precedence: precedenceKey(version), body, code };
    const app = known ?? newApp(scope, stored);
    const latestAdvanced = !known || (promote && stored.precedence > app.latest.precedence);
    if (latestAdvanced) app.latest = stored;
    app.versions.set(version, stored);
    this.#apps.set(id, app);
    this.#catalog.keepBody(stored.writeId, body, 1);
    this.#record("registered", app);
    return { latestAdvanced };
  }

  async setLatest(id: string, writer: string, version: string) {
    const app = this.#ownApp(id, writer);
    if (typeof app === "string") return app;
    const stored = app.versions.get(version);
    if (!stored) return "unknown_version" as const;
    if (stored !== app.latest) {
      app.latest = stored;
      this.#record("latest", app);
    }
    return undefined;
  }

  async patchOverlay(id: string, writer: string, changes: OverlayChanges) {
    const app = this.#ownApp(id, writer);
    if (typeof app === "string") return app;
    if (changes.some(([field, value]) => (app.overlay[field] ?? "") !== value)) {
      const { maturity, visibility, successor } = { ...app.overlay, ...Object.fromEntries(changes) };
      app.overlay = classification(maturity, visibility, successor);
      this.#record("overlay", app);
    }
    return app.overlay;
  }

  async remove(id: string, writer: string, version: string | undefined) {
    const app = this.#ownApp(id, writer);
    if (typeof app === "string") return app;
    const { size } = app.versions;
    if (version === undefined) {
      app.versions.clear();
      this.#apps.delete(id);
    } else {
      if (!app.versions.has(version)) return "unknown_version" as const;
      if (size === 1) return "no_versions_remaining" as const;
      app.versions.delete(version);
      if (version === app.latest.version) app.latest = highestFirst(app)[0] as MemoryVersion;
    }
    this.#record("removed", app);
    return size - app.versions.size;
  }

  warm(): LocalCatalog {
    return this.#catalog;
  }

  async catchUp(): Promise<LocalCatalog> {
    return this.#catalog;
  }

  async findVersions(id: string): Promise<Found> {
    const app = this.#apps.get(id);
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

  watch(viewer: Viewer, signal: AbortSignal | undefined) {
    return this.#feed.watch(viewer, Promise.resolve(0), signal);
  }

  stats() {
    return { cacheBytes: 0, apps: this.#apps.size, revision: this.#revision, leaseAgeMs: 0, rebuilds: 0 };
  }

  close(): void {
    this.#feed.close();
  }

  #stored({ id, version, writeId }: VersionRef): MemoryVersion | undefined {
    const stored = this.#apps.get(id)?.versions.get(version);
    return stored?.writeId === writeId ? stored : undefined;
  }

  #ownApp(id: string, writer: string): MemoryApp | Refusal {
    const app = this.#apps.get(id);
    return app ? (writeRefusal(writer, app.scope) ?? app) : "unknown_app";
  }

  #record(type: ChangeType, app: MemoryApp): void {
    const atUs = Math.max(Date.now() * 1000, this.#changedAtUs + 1);
    this.#changedAtUs = app.updatedAtUs = atUs;
    app.registeredAtUs ||= atUs;
    app.versionCount = app.versions.size;
    const row = app.versionCount > 0 ? makeRow(app, app.latest) : undefined;
    const change = { type, id: app.id, scope: app.scope, atUs, row };
    this.#revision++;
    this.#catalog.apply(change);
    // A removal has made the catalog let go of the bodies that are left, too.
    if (type === "removed")
      for (const { writeId, body } of app.versions.values()) this.#catalog.keepBody(writeId, body, 1);
    this.#feed.publish(change);
  }
}

function newApp(scope: string, latest: MemoryVersion): MemoryApp {
  const state = {
    id: latest.id,
    scope,
    overlay: classification(),
    versionCount: 0,
    registeredAtUs: 0,
    updatedAtUs: 0,
  };
  return { ...state, latest, versions: new Map() };
}

function highestFirst({ versions }: MemoryApp): MemoryVersion[] {
  return [...versions.values()].sort(
    (a, b) => ascending(b.precedence, a.precedence) || ascending(b.version, a.version),
  );
}

/** The embedded default: one process, nothing shared and nothing kept after it ends. */
export class MemoryDataStore extends CatalogStore {
  constructor(options: Record<string, never> = {}) {
    parse(NO_OPTIONS, options, "The argument of MemoryDataStore");
    const backend = new MemoryBackend();
    super(backend, backend);
  }
}
