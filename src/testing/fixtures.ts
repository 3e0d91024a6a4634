import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { digestDescription } from "../apps/model/digest.ts";
import type { AppVersion, DataStore, ListQuery, OwnerScope, Page, ReadOpts } from "../apps/types.ts";
import type { RegistryErrorCode } from "../core/errors.ts";
import { slices } from "../core/slices.ts";
import type { AppDescription, AppManifest } from "../loader/types.ts";

export const APP = "com.example.app";
export const OTHER = "com.example.other";
export const ALL_VISIBILITIES = ["private", "unlisted", "public"] as const;
export const SORTS = ["name", "-name", "recent", "-recent"] as const;
export const FRESH = { fresh: true };
export const ACME = { tenant: "acme" };
export const ANN = { tenant: "acme", subject: "ann" };
export const GLOBEX = { tenant: "globex" };

/** A valid version with its digest. `fields` go into the manifest; `description` replaces the other parts. */
export function appVersion(
  id: string,
  version = "1.0.0",
  fields: Partial<AppManifest> = {},
  description: Partial<AppDescription> = {},
): AppVersion {
  const described: AppDescription = {
    manifest: {
      manifestVersion: "1",
      id,
      name: "sample",
      displayName: id,
      version,
      description: "A sample.",
      categories: ["other"],
      appearance: { icon: { svg: "./icon.svg" } },
      author: { name: "Example" },
      license: "MIT",
      ...fields,
    },
    actions: [{ key: "ping", type: "read", title: "Ping" }],
    auth: [],
    ...description,
  };
  return {
    id,
    version,
    digest: digestDescription(described),
    sourceRef: `file:/apps/${id}`,
    origin: { kind: "local" },
    registeredAt: "2026-01-02T03:04:05.006Z",
    ...described,
  };
}

export function put(
  store: DataStore,
  id: string,
  version?: string,
  { owner, ...fields }: Partial<AppManifest> & { owner?: OwnerScope } = {},
) {
  return store.putVersion({ version: appVersion(id, version, fields), promoteToLatestIfHigher: true, owner });
}

export async function putVersions(store: DataStore, ...versions: string[]): Promise<void> {
  for (const version of versions) await put(store, APP, version);
}

/** Stores `count` apps, many at a time, and gives their ids in ascending order. */
export async function putMany(store: DataStore, count: number, fields: Parameters<typeof put>[3] = {}) {
  const ids = Array.from({ length: count }, (_, index) => `com.example.n${String(index).padStart(5, "0")}`);
  for (const slice of slices(ids, 100)) {
    await Promise.all(slice.map((id) => put(store, id, "1.0.0", fields)));
  }
  return ids;
}

export async function latestOf(store: DataStore, opts?: ReadOpts): Promise<string | undefined> {
  return (await store.getLatest(APP, opts))?.latest.version;
}

export async function versionsOf(store: DataStore, opts?: ReadOpts): Promise<string[]> {
  return (await store.listVersions(APP, opts)).map(({ version }) => version);
}

export function idsOf(page: Page<{ id: string }>): string[] {
  return page.items.map(({ id }) => id);
}

/** The ids on this page and every later one. Only the last page may be short, and never empty. */
export async function listed(store: DataStore, query: ListQuery = {}, opts?: ReadOpts): Promise<string[]> {
  const ids: string[] = [];
  for (let page = await store.listLatest(query, opts); ; ) {
    ids.push(...idsOf(page));
    if (page.nextCursor === undefined) return ids;
    assert.equal(page.items.length, query.limit ?? 50, "A page with a nextCursor is full.");
    assert.equal(new Set(ids).size, ids.length, "No app is listed twice.");
    page = await store.listLatest({ ...query, cursor: page.nextCursor }, opts);
    assert.notEqual(page.items.length, 0, "The last page has no nextCursor.");
  }
}

/** Asserts that the call rejects with this code, and gives the error's message. */
export async function refused(code: RegistryErrorCode, call: PromiseLike<unknown>): Promise<string> {
  const error = await call.then(
    () => assert.fail(`Expected ${code}, but the call succeeded.`),
    (reason) => reason,
  );
  assert.equal(error.code, code, `Expected ${code}, but got ${error.code}: ${error.message}`);
  return error.message;
}

/** Returns once more than `ms` has passed. A timer alone may fire early. */
export async function outwait(ms: number): Promise<void> {
  const until = performance.now() + ms;
  while (performance.now() <= until) await sleep(until - performance.now() + 1);
}

/** Lets a clock that counts milliseconds move on. */
export const tick = () => outwait(2);
