import { ascending } from "../../core/compare.ts";
import { NO_OPTIONS, parse } from "../../core/schema.ts";
import type { StoredCode } from "../../loader/types.ts";
import type { Refusal } from "../model/errors.ts";
import { classification, type OverlayChanges } from "../model/lifecycle.ts";
import { type Release, Row, type RowState, releaseOf } from "../model/row.ts";
import { writeRefusal } from "../model/scope.ts";
import { precedenceKey } from "../model/semver.ts";
import { VersionTable } from "../model/version-table.ts";
import type { AppVersion, ChangeType, VersionRef } from "../types.ts";
import type { NewVersion, RowSource, RowWriter } from "./backend.ts";
import { CatalogStore } from "./catalog-store.ts";
import { ChangeFeed } from "./change-feed.ts";
import { LocalCatalog } from "./local-catalog.ts";
import { LocalSource } from "./local-source.ts";

interface StoredRelease extends Release {
  precedence: string;
}

interface StoredApp extends RowState {
  latest: StoredRelease;
  releases: Map<string, StoredRelease>;
}

/** Makes the same decisions as the scripts in lua/; the conformance suite keeps the two equal. */
class MemoryBackend extends LocalSource implements RowSource, RowWriter {
  revision = 0;
  readonly #apps = new Map<string, StoredApp>();
  readonly #bodies = new Map<string, AppVersion>();
  readonly #code = new Map<string, StoredCode>();
  readonly #feed = new ChangeFeed();
  protected readonly catalog = new LocalCatalog({ epoch: 0, get: (writeId) => this.#bodies.get(writeId) });
  #changedAtUs = 0;

  async put({ version: body, code, scope, promote, mustExist }: NewVersion) {
    const { id, version } = body;
    const known = this.#apps.get(id);
    if (mustExist && known?.scope !== scope) return "unknown_app" as const;
    if (known && known.scope !== scope) return "id_taken" as const;
    const existing = this.#bodies.get(known?.releases.get(version)?.writeId ?? "");
    if (existing)
      return existing.digest === body.digest
        ? { existing, latestAdvanced: false }
        : ("version_conflict" as const);

    const release = { ...releaseOf(body, String(this.revision + 1)), precedence: precedenceKey(version) };
    const app = known ?? newApp(id, scope, release);
    const latestAdvanced = !known || (promote && release.precedence > app.latest.precedence);
    if (latestAdvanced) app.latest = release;
    app.releases.set(version, release);
    this.#apps.set(id, app);
    this.#bodies.set(release.writeId, body);
    if (code) this.#code.set(release.writeId, code);
    this.#commit("registered", app);
    return { latestAdvanced };
  }

  async setLatest(id: string, caller: string, version: string) {
    const app = this.#ownApp(id, caller);
    if (typeof app === "string") return app;
    const release = app.releases.get(version);
    if (!release) return "unknown_version" as const;
    if (release !== app.latest) {
      app.latest = release;
      this.#commit("latest", app);
    }
    return undefined;
  }

  async patchOverlay(id: string, caller: string, changes: OverlayChanges) {
    const app = this.#ownApp(id, caller);
    if (typeof app === "string") return app;
    if (changes.some(([field, value]) => (app.overlay[field] ?? "") !== value)) {
      const { maturity, visibility, successor } = { ...app.overlay, ...Object.fromEntries(changes) };
      app.overlay = classification(maturity, visibility, successor);
      this.#commit("overlay", app);
    }
    return app.overlay;
  }

  async remove(id: string, caller: string, version: string | undefined) {
    const app = this.#ownApp(id, caller);
    if (typeof app === "string") return app;
    const named = version === undefined ? undefined : app.releases.get(version);
    if (version !== undefined && !named) return "unknown_version" as const;
    if (named && app.releases.size === 1) return "no_versions_remaining" as const;

    const removed = named ? [named] : [...app.releases.values()];
    for (const release of removed) {
      app.releases.delete(release.version);
      this.#bodies.delete(release.writeId);
      this.#code.delete(release.writeId);
    }
    if (!named) this.#apps.delete(id);
    else if (named === app.latest) app.latest = highestFirst(app)[0] as StoredRelease;
    this.#commit("removed", app);
    return removed.length;
  }

  warm(): LocalCatalog {
    return this.catalog;
  }

  async catchUp(): Promise<void> {}

  async bodies(refs: readonly VersionRef[]) {
    return refs.map(({ writeId }) => this.#bodies.get(writeId));
  }

  async code({ writeId }: VersionRef) {
    return this.#code.get(writeId);
  }

  stats() {
    return { cacheBytes: 0, apps: this.#apps.size, revision: this.revision, leaseAgeMs: 0, rebuilds: 0 };
  }

  follow() {
    return { feed: this.#feed, sinceUs: Promise.resolve(0) };
  }

  close(): void {
    this.#feed.close();
  }

  protected async loadVersions(row: Row): Promise<Row> {
    const { id } = row;
    const releases = highestFirst(this.#apps.get(id) as StoredApp);
    row.versions = new VersionTable(releases.map(({ version, writeId }) => ({ id, version, writeId })));
    return row;
  }

  #ownApp(id: string, caller: string): StoredApp | Refusal {
    const app = this.#apps.get(id);
    return app ? (writeRefusal(caller, app.scope) ?? app) : "unknown_app";
  }

  #commit(type: ChangeType, app: StoredApp): void {
    const { id, scope } = app;
    const atUs = Math.max(Date.now() * 1000, this.#changedAtUs + 1);
    this.#changedAtUs = app.updatedAtUs = atUs;
    app.registeredAtUs ||= atUs;
    app.versionCount = app.releases.size;
    this.catalog.set(id, app.versionCount > 0 ? new Row(app, app.latest) : undefined);
    this.revision++;
    this.#feed.publish({ type, id, scope, atUs });
  }
}

function newApp(id: string, scope: string, latest: StoredRelease): StoredApp {
  const overlay = classification();
  return {
    id,
    scope,
    latest,
    overlay,
    releases: new Map(),
    versionCount: 0,
    registeredAtUs: 0,
    updatedAtUs: 0,
  };
}

function highestFirst({ releases }: StoredApp): StoredRelease[] {
  return [...releases.values()].sort(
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
