import type { Refusal } from "../../model/errors.ts";
import { classification, type OverlayChanges } from "../../model/lifecycle.ts";
import { writeRefusal } from "../../model/scope.ts";
import type { AppWriter, Author, NewVersion } from "../backend.ts";
import { highestFirst, type MemoryApp, type MemoryVersion, type Shelf } from "./shelf.ts";

/** Makes the same decisions as the scripts in lua/. */
export class MemoryWriter implements AppWriter {
  readonly #shelf: Shelf;

  constructor(shelf: Shelf) {
    this.#shelf = shelf;
  }

  async put(input: NewVersion, author: Author) {
    const { id, version, digest } = input.version;
    const known = this.#shelf.apps.get(id);
    if (input.mustExist && known?.scope !== author.scope) return "unknown_app" as const;
    if (known && known.scope !== author.scope) return "id_taken" as const;
    const existing = known?.versions.get(version)?.body;
    if (existing && existing.digest !== digest) return "version_conflict" as const;
    if (existing) return { existing, latestAdvanced: false };

    const [app, stored] = this.#shelf.addVersion(author.scope, input);
    const latestAdvanced = !known || (input.promote && stored.precedence > app.latest.precedence);
    const from = latestAdvanced ? known?.latest.version : undefined;
    if (latestAdvanced) Object.assign(app, { latest: stored, retired: undefined });
    this.#shelf.save("registered", app);
    this.#shelf.remember(app.scope, { type: "registered", id, from, to: version }, author);
    return { latestAdvanced };
  }

  async setLatest(id: string, author: Author, version: string) {
    const found = this.#ownVersion(id, author, version);
    if (typeof found === "string") return found;
    const [app, stored] = found;
    const from = app.latest.version;
    if (stored === app.latest) return undefined;
    app.latest = stored;
    this.#shelf.save("latest", app);
    this.#shelf.remember(app.scope, { type: "latest", id, from, to: version }, author);
    return undefined;
  }

  async setWithdrawn(id: string, author: Author, version: string, withdrawn: boolean) {
    const found = this.#ownVersion(id, author, version);
    if (typeof found === "string") return found;
    const [app, stored] = found;
    if (withdrawn === Boolean(stored.withdrawn)) return undefined;
    if (stored === app.latest) return "is_latest" as const;
    stored.withdrawn = withdrawn || undefined;
    this.#shelf.save("withdrawn", app);
    this.#shelf.remember(app.scope, { type: withdrawn ? "withdrawn" : "restored", id, to: version }, author);
    return undefined;
  }

  async patchOverlay(id: string, author: Author, changes: OverlayChanges) {
    const app = this.#ownApp(id, author);
    if (typeof app === "string") return app;
    if (changes.some(([field, value]) => (app.overlay[field] ?? "") !== value)) {
      const { maturity, visibility, successor } = { ...app.overlay, ...Object.fromEntries(changes) };
      app.overlay = classification(maturity, visibility, successor);
      this.#shelf.save("overlay", app);
      this.#shelf.remember(app.scope, { type: "overlay", id, overlay: app.overlay }, author);
    }
    return app.overlay;
  }

  async remove(id: string, author: Author, version: string | undefined) {
    const app = this.#ownApp(id, author);
    if (typeof app === "string") return app;
    const doomed = [...app.versions.values()].filter(
      (stored) => (version ?? stored.version) === stored.version,
    );
    if (doomed.length === 0) return "unknown_version" as const;
    if (version !== undefined && app.versions.size === 1) return "no_versions_remaining" as const;
    for (const stored of doomed) this.#shelf.deleteVersion(app, stored);
    if (version === app.latest.version) {
      const left = highestFirst(app);
      app.latest = left.find(({ withdrawn }) => !withdrawn) ?? (left[0] as MemoryVersion);
    }
    this.#shelf.save("removed", app);
    this.#shelf.remember(app.scope, { type: "removed", id, from: version }, author);
    return doomed.length;
  }

  #ownApp(id: string, { scope }: Author): MemoryApp | Refusal {
    const app = this.#shelf.apps.get(id);
    return app ? (writeRefusal(scope, app.scope) ?? app) : "unknown_app";
  }

  #ownVersion(id: string, author: Author, version: string): [MemoryApp, MemoryVersion] | Refusal {
    const app = this.#ownApp(id, author);
    if (typeof app === "string") return app;
    const stored = app.versions.get(version);
    return stored ? [app, stored] : "unknown_version";
  }
}
