import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { createRegistry } from "../../src/index.ts";
import { ACME, idsOf, refused } from "../../src/testing/fixtures.ts";
import { redisUrl, startProxy } from "../support/index.ts";
import { temporaryFolder, writeApp } from "./support/folders.ts";
import { connect, STORES } from "./support/stores.ts";

/** A pack with these entries, in a folder that holds the apps `app.a`, `app.b` and `app.c`. */
function writePack(apps, dir = temporaryFolder()) {
  for (const name of ["a", "b", "c"]) writeApp({ id: `app.${name}` }, join(dir, name));
  writeFileSync(
    join(dir, "w6w-pack.json"),
    JSON.stringify({ kind: "pack", manifestVersion: "1", name: "sample", apps }),
  );
  return dir;
}

const outcomes = ({ results }) =>
  results.map((entry) => (entry.ok ? entry.result.registered : entry.error.code));

describe.each(STORES)("%s", (_, open) => {
  it("pins are checked before the write, a failure stops nothing, and a second run is a no-op", async () => {
    const registry = createRegistry({ store: (await open())[0] });
    const apps = [
      { path: "./a", id: "app.else" },
      { path: "./absent", optional: true },
      { path: "./b", version: "2.0.0" },
      { path: "./c", id: "app.c", version: "1.0.0" },
    ];
    const dir = writePack(apps);
    const progress = [];
    const first = await registry.registerPack(dir, {
      onProgress: ({ done, total }) => progress.push(`${done}/${total}`),
    });
    expect(first).toMatchObject({ pack: { name: "sample" }, registered: 1, failed: 3 });
    expect(first.results.map(({ path, optional }) => [path, optional])).toEqual(
      apps.map(({ path, optional }) => [path, optional]),
    );
    expect(outcomes(first)).toEqual([
      "manifest_id_mismatch",
      "source_error",
      "manifest_version_mismatch",
      true,
    ]);
    expect(progress).toEqual(["1/4", "2/4", "3/4", "4/4"]);
    const page = await registry.list();
    expect(idsOf(page)).toEqual(["app.c"]);
    const second = await registry.registerPack(dir);
    expect([second.registered, outcomes(second).at(-1)]).toEqual([1, false]);
    expect(await registry.list()).toEqual(page);
  });
});

it("paths picks entries, and owner applies to each", async () => {
  const registry = createRegistry({ sources: { ownersMayUseLocal: true } });
  const dir = writePack([{ path: "./a" }, { path: "./b" }, { path: "./c" }]);
  await registry.registerPack(dir, { paths: ["./c", "./a"], owner: ACME });
  expect((await registry.list({}, { caller: ACME })).items).toMatchObject([
    { id: "app.a", owner: ACME },
    { id: "app.c", owner: ACME },
  ]);
});

it("an entry of a pack in a sub-path can be refreshed, and cannot leave the source", async () => {
  const registry = createRegistry();
  const root = temporaryFolder();
  writeApp({ id: "app.outside" }, join(root, "outside"));
  const dir = writePack([{ path: "./a" }, { path: "../../outside" }], join(root, "source/pack"));
  const { results } = await registry.registerPack(`${root}/source#pack`);
  expect(results.map(({ ok }) => ok)).toEqual([true, false]);
  writeApp({ id: "app.a", version: "1.1.0" }, join(dir, "a"));
  expect((await registry.refresh("app.a")).version.version).toBe("1.1.0");
});

it("of two entries that conflict, the first in the file wins", async () => {
  const dir = writePack([{ path: "./slow" }, { path: "./a" }]);
  writeApp({ id: "app.a", description: "First.", reply: "x".repeat(2_000_000) }, join(dir, "slow"));
  expect(outcomes(await createRegistry().registerPack(dir))).toEqual([true, "version_conflict"]);
});

it("a missing or malformed pack file is invalid_query, and is named", async () => {
  for (const dir of [temporaryFolder(), writePack("not a list")]) {
    expect(await refused("invalid_query", createRegistry().registerPack(dir))).toContain("w6w-pack.json");
  }
});

it("a pack from the host's own resolver gives references that the resolver can read again", async () => {
  const dir = writePack([{ path: "./a" }, { path: "../b" }]);
  const registry = createRegistry({
    resolveSource: async (ref) => join(dir, ref.replace("vault:apps#main", "")),
  });
  const { results } = await registry.registerPack("vault:apps#main");
  expect(results).toMatchObject([
    { result: { version: { sourceRef: "vault:apps#main/a" } } },
    { error: { code: "invalid_query" } },
  ]);
  expect(await registry.refresh("app.a")).toMatchObject({ registered: false });
});

it("an outage fails the pack at once, instead of entry by entry", async () => {
  const proxy = await startProxy(Number(new URL(redisUrl()).port));
  onTestFinished(() => proxy.close());
  const registry = createRegistry({ store: await connect({ url: proxy.url, timeoutMs: 1000 }) });
  const pack = writePack([{ path: "./a" }, { path: "./b" }, { path: "./c" }]);
  const installing = registry.registerPack(pack, { onProgress: () => proxy.refuse() });
  expect(await refused("unavailable", installing)).toContain("entry 2 of 3");
});
