import semver from "semver";
// Which spellings are equal is a table, and the conformance suite has its cases.
import { fold } from "../../../src/apps/model/text.ts";
import { RegistryError } from "../../../src/core/errors.ts";

const sortable = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("ς", "σ");
const nameKey = (app) => sortable(app.latest.manifest.displayName).replace(/\p{Cc}/gu, " ");
const ownerOf = (scope) => Object.fromEntries(Object.entries(scope ?? {}).filter(([, value]) => value));
const sameOwner = (a, b) => a.tenant === b.tenant && a.subject === b.subject;
const highestFirst = (app) => [...app.versions.keys()].sort(semver.rcompare);
const compareBytes = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));

function fail(code): never {
  throw new RegistryError(code, code);
}

function inScope({ id, owner }, { caller, unscoped, policy } = {}) {
  if (!owner.tenant) return !policy?.blocked?.includes(id) && (policy?.allowOnly?.includes(id) ?? true);
  return (
    unscoped || (owner.tenant === caller?.tenant && (!owner.subject || owner.subject === caller.subject))
  );
}

function matches({ id, latest: { manifest, interfaces }, effective }, query) {
  return (
    (query.visibility ?? ["public", "unlisted"]).includes(effective.visibility) &&
    (!query.maturity || query.maturity === effective.maturity) &&
    (!query.category || manifest.categories.includes(query.category)) &&
    (!query.interface || interfaces?.some(({ interfaceId }) => interfaceId === query.interface)) &&
    [id, manifest.name, manifest.displayName].some((text) => fold(text).includes(fold(query.q ?? "").trim()))
  );
}

/** The specification as plain loops over a Map. It shares no logic with the stores that it judges. */
export class ModelStore {
  supportsOwners = true;
  #apps = new Map();
  #clock = 0;

  async putVersion({ version, promoteToLatestIfHigher = true, owner }) {
    const { id, version: number } = version;
    const app = this.#apps.get(id) ?? { id, owner: ownerOf(owner), versions: new Map(), overlay: {} };
    if (!sameOwner(app.owner, ownerOf(owner))) fail("id_taken");
    const stored = app.versions.get(number);
    if (stored && stored.digest !== version.digest) fail("version_conflict");
    if (stored) return { version: structuredClone(stored), registered: false, latestAdvanced: false };
    const latestAdvanced = !app.latest || (promoteToLatestIfHigher && semver.gt(number, app.latest));
    if (latestAdvanced) app.latest = number;
    app.versions.set(number, structuredClone(version));
    this.#apps.set(id, app);
    this.#touch(app);
    return { version, registered: true, latestAdvanced };
  }

  async setLatest(id, version, opts) {
    const app = this.#writable(id, opts);
    if (!app.versions.has(version)) fail("unknown_version");
    if (app.latest !== version) this.#touch(app);
    app.latest = version;
  }

  async patchOverlay(id, patch, opts) {
    const app = this.#writable(id, opts);
    for (const [field, value] of Object.entries(patch)) {
      if (app.overlay[field] !== (value ?? undefined)) this.#touch(app);
      if (value) app.overlay[field] = value;
      else delete app.overlay[field];
    }
    return { ...app.overlay };
  }

  async remove(id, opts) {
    const app = this.#writable(id, opts);
    if (opts.allVersions) return this.#apps.delete(id) && app.versions.size;
    if (!app.versions.has(opts.version)) fail("unknown_version");
    if (app.versions.size === 1) fail("no_versions_remaining");
    app.versions.delete(opts.version);
    if (app.latest === opts.version) [app.latest] = highestFirst(app);
    this.#touch(app);
    return 1;
  }

  async getLatest(id, opts) {
    const app = this.#readable(id, opts);
    return app && structuredClone(this.#view(app));
  }

  async getVersion(id, version, opts) {
    return structuredClone(this.#readable(id, opts)?.versions.get(version));
  }

  async listVersions(id, opts) {
    const app = this.#readable(id, opts);
    return app ? highestFirst(app).map((version) => structuredClone(app.versions.get(version))) : [];
  }

  async resolve(id, range, opts) {
    const app = this.#readable(id, opts);
    const version = app && [app.latest, ...highestFirst(app)].find((each) => semver.satisfies(each, range));
    return this.getVersion(id, version, opts);
  }

  async listLatest(query = {}, opts?) {
    const all = this.#matching(query, opts);
    if (query.ids) return { items: structuredClone(all) };
    const { sort = "name", cursor } = query;
    const direction = sort === "name" || sort === "-recent" ? 1 : -1;
    const position = (app) =>
      `${sort}:${sort.endsWith("name") ? nameKey(app) : this.#apps.get(app.id).touch}\0${app.id}`;
    if (cursor !== undefined && !cursor.startsWith(`${sort}:`)) fail("invalid_cursor");
    const rest = all
      .filter((app) => !cursor || direction * compareBytes(position(app), cursor) > 0)
      .sort((a, b) => direction * compareBytes(position(a), position(b)));
    const items = structuredClone(rest.slice(0, Math.min(Math.max(query.limit ?? 50, 1), 200)));
    return items.length < rest.length ? { items, nextCursor: position(items.at(-1)) } : { items };
  }

  async listSummaries(query = {}, opts?) {
    const page = await this.listLatest(query, opts);
    page.items = page.items.map(({ latest, ...state }) => {
      const { version, name, displayName, description, categories } = latest.manifest;
      const interfaces = (latest.interfaces ?? []).map(({ interfaceId }) => interfaceId);
      return { ...state, version, name, displayName, description, categories, interfaces };
    });
    if (!query.counts) return page;
    const all = this.#matching(query, opts);
    const names = all.flatMap(({ latest }) => [...new Set(latest.manifest.categories)]);
    const counts = names.map((name) => [name, names.filter((each) => each === name).length]);
    return { ...page, total: all.length, categories: Object.fromEntries(counts) };
  }

  #matching(query, opts) {
    return [...new Set(query.ids ?? this.#apps.keys())]
      .flatMap((id) => this.#readable(id, opts) ?? [])
      .map((app) => this.#view(app))
      .filter((app) => matches(app, query));
  }

  #view({ id, owner, versions, latest: number, overlay, registeredAt, updatedAt }) {
    const latest = versions.get(number);
    const effective = {
      maturity: "stable",
      visibility: "public",
      ...latest.manifest.classification,
      ...overlay,
    };
    return { id, owner, latest, versionCount: versions.size, overlay, effective, registeredAt, updatedAt };
  }

  #readable(id, opts) {
    const app = this.#apps.get(id);
    return app && inScope(app, opts) ? app : undefined;
  }

  #writable(id, opts) {
    const app = this.#readable(id, opts) ?? fail("unknown_app");
    return opts?.unscoped || sameOwner(app.owner, ownerOf(opts?.caller)) ? app : fail("forbidden");
  }

  #touch(app) {
    app.touch = String(++this.#clock).padStart(9, "0");
    app.updatedAt = new Date().toISOString();
    app.registeredAt ??= app.updatedAt;
  }
}

/** A host's own store, as the RFC first had it: eight methods, and no notion of owners. */
export function eightMethodStore() {
  const model = new ModelStore();
  return {
    putVersion: ({ version, promoteToLatestIfHigher }) =>
      model.putVersion({ version, promoteToLatestIfHigher }),
    setLatest: (id, version) => model.setLatest(id, version),
    getLatest: (id) => model.getLatest(id),
    getVersion: (id, version) => model.getVersion(id, version),
    listLatest: (query) => model.listLatest(query),
    listVersions: (id) => model.listVersions(id),
    remove: (id, { version, allVersions }) => model.remove(id, { version, allVersions }),
    patchOverlay: (id, patch) => model.patchOverlay(id, patch),
  };
}
