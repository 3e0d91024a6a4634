import semver from "semver";
import { expect, test } from "vitest";
import { RegistryError } from "../../src/core/errors.ts";
import { createRegistry, MemoryDataStore } from "../../src/index.ts";
import { APP, putVersions } from "../../src/testing/fixtures.ts";
import { change, create, entry, fails, onBothStores } from "./harness.ts";

const declare = (id, component, version) => entry(id, {}, { component, version }, "ns.dependency");
const resolutionOf = async (entries) => (await entries.snapshot()).state().resolution;
const pins = async (entries) =>
  (await resolutionOf(entries)).modules.map(({ name, version }) => `${name}@${version}`);

/** The last version in an app's list is its latest. */
function catalog(releases) {
  const release = (version) => ({ version, digest: `digest-${version}` });
  return {
    releases,
    get: async (id) => releases[id] && { latest: release(releases[id].at(-1)) },
    listVersions: async (id) => semver.rsort([...releases[id]]).map(release),
  };
}

onBothStores("resolution", (start) => {
  test("a stored number is exact, and no new pin takes a withdrawn version", async () => {
    const store = new MemoryDataStore();
    await putVersions(store, "1.0.0", "1.0.0+r2", "1.1.0");
    await store.setLatest(APP, "1.0.0+r2");
    await store.setWithdrawn(APP, "1.1.0", true);
    const { entries } = await start({ apps: createRegistry({ store }) });
    for (const range of ["~1.1", "1.1.0"])
      await fails(create(entries, declare("d:a", APP, range)), "CONFLICT");
    await create(entries, declare("d:a", APP, "1.0.0"));
    expect(await pins(entries)).toEqual([`${APP}@1.0.0`]);
  });

  test("a component too long to be an app id is INVALID", async () => {
    const { entries } = await start({ apps: createRegistry() });
    await fails(create(entries, declare("d:a", "a".repeat(300), "*")), "INVALID", { naming: ["d:a"] });
  });

  test("pinned resolution: nothing but a change to its declarations moves an app", async () => {
    const apps = catalog({ a: ["1.0.0", "1.2.0"], b: ["1.0.0"] });
    const { entries, replica } = await start({ apps });
    await create(entries, declare("d:a", "a", "^1.0.0"));
    const pinned = await resolutionOf(entries);
    expect(pinned).toStrictEqual({
      digest: expect.stringMatching(/^sha256:[0-9a-f]{64}$/),
      input_digest: expect.stringMatching(/^sha256:[0-9a-f]{64}$/),
      roots: [{ id: "d:a", component: "a", version: "^1.0.0" }],
      modules: [{ name: "a", version: "1.2.0", digest: "digest-1.2.0" }],
    });
    apps.releases.a.push("2.0.0", "1.3.0");
    await create(entries, entry("x:unrelated"));
    await entries.applyVersion(0);
    expect(await resolutionOf(entries)).toBeUndefined();
    await entries.applyVersion(2);
    expect([await resolutionOf(entries), await resolutionOf(await replica())]).toEqual([pinned, pinned]);
    await fails(create(entries, declare("d:z", "a", "^2.0.0")), "CONFLICT", { naming: ["d:z", '"a"'] });
    expect(await entries.versions()).toHaveLength(3);

    await create(entries, declare("d:b", "b", "*"));
    expect(await pins(entries)).toEqual(["a@1.2.0", "b@1.0.0"]);
    await change(entries, (changes) => changes.update(declare("d:a", "a", "^1.0.0")).delete("d:b"));
    const upgraded = await resolutionOf(entries);
    expect([await pins(entries), upgraded.input_digest]).toEqual([["a@1.3.0"], pinned.input_digest]);
    expect(upgraded.digest).not.toBe(pinned.digest);
    expect((await entries.snapshotAt(4)).state()).not.toHaveProperty("resolution");
    expect((await entries.overlay("o")).state()).not.toHaveProperty("resolution");
    await change(entries, (changes) => changes.delete("d:a"));
    expect(await resolutionOf(await replica())).toBeUndefined();
  });

  test("a resolution outlives the checkpoints after it", async () => {
    const { entries, replica } = await start({ apps: catalog({ a: ["1.0.0"] }) });
    await create(entries, declare("d:a", "a", "*"), entry("x:x"));
    for (let n = 0; n < 8; n++)
      await change(entries, (c) => c.update(entry("x:x", { n }, "x".repeat(50_000))));
    expect(await pins(await replica({}))).toEqual(["a@1.0.0"]);
  });

  test("latest wins if it meets every range, else the highest that does; the earlier declaration is the root", async () => {
    const { entries } = await start({
      apps: catalog({ a: ["1.4.0", "1.5.0", "2.0.0", "1.1.0"], b: ["1.0.0-rc.1"] }),
    });
    await create(entries, declare("d:m", "a", ">=v1.0.0"), declare("d:x", "b", "*"));
    expect(await pins(entries)).toEqual(["a@1.1.0", "b@1.0.0-rc.1"]);
    await create(entries, declare("d:a", "a", "^1.2.0"));
    expect(await resolutionOf(entries)).toMatchObject({
      roots: [{ id: "d:m" }, { id: "d:x" }],
      references: [{ id: "d:a", component: "a", version: "^1.2.0" }],
      modules: [{ version: "1.5.0" }, {}],
    });
  });

  test("a declaration that cannot be resolved names the entry and makes no version", async () => {
    const apps = catalog({ a: ["1.0.0"] });
    const { entries } = await start({ apps });
    for (const [component, version, code] of [
      [undefined, "*", "INVALID"],
      ...[undefined, "", 1, "one", "1 ".repeat(600)].map((range) => ["a", range, "INVALID"]),
      ["unknown", "*", "NOT_FOUND"],
      ["a", "^2", "CONFLICT"],
    ]) {
      await fails(create(entries, declare("d:bad", component, version)), code, { naming: ["d:bad"] });
    }
    apps.get = () => Promise.reject(new RegistryError("unavailable", "down"));
    await fails(create(entries, declare("d:a", "a", "*")), "UNAVAILABLE", { naming: ["d:a", "down"] });
    expect(await entries.versions()).toHaveLength(1);
  });

  test("without apps, declarations are stored unresolved, but no pin is lost", async () => {
    const { entries, replica } = await start();
    await create(entries, declare("d:a", "a", "*"));
    expect(await resolutionOf(entries)).toBeUndefined();
    await create(await replica({ apps: catalog({ a: ["1.0.0"], b: ["2.0.0"] }) }), declare("d:b", "b", "*"));
    await fails(
      change(entries, (changes) => changes.delete("d:a")),
      "INVALID",
      { naming: ["d:a"] },
    );
    await create(entries, entry("x:x"));
    expect(await pins(entries)).toEqual(["a@1.0.0", "b@2.0.0"]);
  });

  test("provenance survives edits: root stays until an update sets it, and rollback restores it", async () => {
    const { entries, replica } = await start();
    const provenance = async (of) => (await of.snapshot()).state().entries[0].registry;
    await create(entries, { ...declare("d:a", "a", "*"), dependency_root: true });
    const fetched = await entries.get("d:a");
    expect(fetched).not.toHaveProperty("dependency_root");
    await change(entries, (changes) => changes.update({ ...fetched, meta: { owner: "x", root: false } }));
    expect(await provenance(entries)).toEqual({ owner: "", root: true });
    await change(entries, (changes) => changes.update({ ...fetched, dependency_root: false }));
    const other = await replica();
    expect(await provenance(other)).toEqual({ owner: "", root: false });
    await entries.applyVersion(1);
    expect(await provenance(other)).toEqual({ owner: "", root: true });
  });
});
