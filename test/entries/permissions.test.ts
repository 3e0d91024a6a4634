import { expect, test } from "vitest";
import { changeOverlay, create, createInOverlay, entry, fails, ids, onBothStores } from "./harness.ts";

onBothStores("permissions", (start) => {
  async function guarded() {
    const denied = new Set();
    const { entries } = await start({
      authorize: (action, resource) => !denied.has(`${action} ${resource}`),
    });
    await create(entries, entry("a:open"), entry("a:secret"));
    await createInOverlay(entries, "o", entry("o:x"));
    return { entries, denied };
  }

  test("isolated: registry.get hides an entry from every read, warm or not, existing or not", async () => {
    const { entries, denied } = await guarded();
    const snapshot = await entries.snapshot();
    await entries.get("a:secret");
    for (const id of ["a:secret", "a:none", "o:x"]) {
      denied.add(`registry.get ${id}`);
      await fails(entries.get(id), "PERMISSION_DENIED");
      await fails(() => snapshot.get(id), "PERMISSION_DENIED");
    }
    const past = await entries.snapshotAt(1);
    for (const list of [
      await entries.find({}),
      past.entries(),
      snapshot.namespace("a"),
      snapshot.state().entries,
    ]) {
      expect(ids(list)).toEqual(["a:open"]);
    }
    expect((await entries.overlay("o")).get("o:x").id).toBe("o:x");
  });

  test("each write has its action", async () => {
    const { entries, denied } = await guarded();
    const inOverlay = (build) => () => changeOverlay(entries, "o", build);
    for (const [permission, write] of [
      ["registry.apply ", () => create(entries, entry("a:new"))],
      ["registry.apply ", () => entries.load(".", { owner: "o" })],
      ["registry.apply_version ", () => entries.applyVersion(0)],
      ["registry.overlay.get o", () => entries.overlay(" o ")],
      ["registry.overlay.apply o", inOverlay((c) => c.delete("o:x"))],
      ["registry.overlay.create.new o:y", inOverlay((c) => c.create(entry("o:y", {}, {}, "new")))],
      ["registry.overlay.update.test o:x", inOverlay((c) => c.update(entry("o:x", {}, {}, "new")))],
      ["registry.overlay.delete.test o:x", inOverlay((c) => c.delete("o:x"))],
    ]) {
      denied.add(permission);
      await fails(write, "PERMISSION_DENIED");
      denied.clear();
    }
  });

  test.each(["listen", "observe"])("isolated: %s needs registry.listen on its pattern", async (method) => {
    const { entries, denied } = await guarded();
    const added = [];
    const handler = { add: ({ id }) => added.push(id) };
    denied.add("registry.listen **");
    await fails(entries[method]("**", handler), "PERMISSION_DENIED");
    await create(entries, entry("a:other", {}, {}, "other"));
    expect(added).toEqual([]);
    await entries[method]("other", handler);
    expect(added).toEqual(["a:other"]);
  });

  test("an open overlay snapshot is checked on each call", async () => {
    const { entries, denied } = await guarded();
    const overlay = await entries.overlay("o");
    const changes = overlay.changes().delete("o:x");
    denied.add("registry.overlay.get o");
    for (const method of ["get", "entries", "namespace", "state", "version", "changes"]) {
      await fails(() => overlay[method]("o:x"), "PERMISSION_DENIED");
    }
    await fails(changes.apply(), "PERMISSION_DENIED");
  });

  test("only true allows", async () => {
    for (const authorize of [async () => true, () => 1, () => JSON.parse("{")]) {
      await fails((await start({ authorize })).entries.get("a:b"), "PERMISSION_DENIED");
    }
  });
});
