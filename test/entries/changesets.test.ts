import { expect, test } from "vitest";
import { change, create, entry, fails, ids, needs, onBothStores, recorder } from "./harness.ts";

const MIB = 2 ** 20;
const nested = (depth, core = 1) => (depth === 0 ? core : [nested(depth - 1, core)]);

onBothStores("changesets", (start) => {
  test("create, update and delete make one version, and an update merges nothing", async () => {
    const { entries } = await start();
    await create(entries, entry("test:existing", { old: 1 }, { old: 1 }), entry("test:old_entry"));
    const added = entry("test:new_entry", { type: "test" }, { config: "value" });
    const updated = entry("test:existing", { updated: true }, { new_value: true });
    const changes = (await entries.snapshot())
      .changes()
      .create(added)
      .update(updated)
      .delete("test:old_entry");
    expect(changes.ops()).toMatchObject([
      { kind: "entry.create", entry: added },
      { kind: "entry.update", entry: updated },
      { kind: "entry.delete", entry: { id: "test:old_entry" } },
    ]);
    expect((await changes.apply()).id).toBe(2);
    expect(await entries.find({})).toEqual([updated, added]);
    await fails(changes.apply(), "CONFLICT", { retryable: true });
    expect((await change(entries, (again) => again.update(updated))).id).toBe(3);
  });

  test("delete takes every form of id, and repeats become one operation", async () => {
    const { entries } = await start();
    const snapshot = await entries.snapshot();
    const targets = (given) =>
      ids(
        snapshot
          .changes()
          .delete(given)
          .ops()
          .map((op) => op.entry),
      );
    expect(targets({ id: "test:old_entry", ns: "x", name: "y" })).toEqual(["test:old_entry"]);
    expect(targets({ ns: "test", name: "old_entry" })).toEqual(["test:old_entry"]);
    expect(targets(["test:a", { ns: "test", name: "b" }, ["test:c", "test:a"]])).toEqual([
      "test:a",
      "test:b",
      "test:c",
    ]);
    let doubled = ["a:b"];
    for (let level = 0; level < 60; level++) doubled = [doubled, doubled];
    expect(targets(doubled)).toEqual(["a:b"]);
  });

  test("a malformed argument throws at once and queues nothing", async () => {
    const { entries } = await start();
    const changes = (await entries.snapshot()).changes();
    const loop = ["a:b"];
    loop.push(loop);
    for (const target of [[], ["a:b", [[]]], loop, {}, { ns: "a" }, 5, null, "solo", nested(65, "a:b")]) {
      await fails(() => changes.delete(target), "INVALID");
    }
    const badIds = [undefined, "solo", "a:", ":b", { ns: "a:b", name: "c" }].map((id) => ({ id }));
    const badData = [() => {}, 1n, Number.NaN, loop, [undefined], new Date(0)].map((data) => ({ data }));
    const others = [{ kind: "" }, { kind: 1 }, { meta: [] }, { meta: null }, { dependency_root: "yes" }];
    for (const fault of [...badIds, ...badData, ...others]) {
      await fails(() => changes.create({ ...entry("a:b"), ...fault }), "INVALID");
    }
    await fails(() => changes.update(null), "INVALID");
    expect(changes.ops()).toEqual([]);
    await fails(changes.apply(), "INVALID");
  });

  test("atomic: a refused changeset changes nothing, and the earliest check names the fault", async () => {
    const { entries } = await start();
    await create(entries, entry("a:old"), entry("a:other"));
    const rekinded = entry("a:other", {}, {}, "other");
    for (const [build, code] of [
      [(c) => c.create(entry("a:old")), "CONFLICT"],
      [(c) => c.create(entry("a:x")).create(entry("a:x")), "CONFLICT"],
      [(c) => c.update(entry("a:none")), "NOT_FOUND"],
      [(c) => c.delete("a:none"), "NOT_FOUND"],
      [(c) => c.delete("a:old").delete("a:old"), "NOT_FOUND"],
      [(c) => c.update(entry("a:old")).delete("a:old"), "NOT_FOUND"],
      [(c) => c.update(rekinded), "INVALID"],
      [(c) => c.update(rekinded).update(entry("a:none")), "NOT_FOUND"],
      [(c) => c.create({ ...entry("a:x"), dependency_root: true }), "INVALID"],
    ]) {
      await fails(
        change(entries, (changes) => build(changes.create(entry("a:fine")))),
        code,
      );
    }
    expect(ids(await entries.find({}))).toEqual(["a:old", "a:other"]);
    expect(ids(await entries.versions())).toEqual([0, 1]);
  });

  test("operations on one id run as delete, create, then updates in call order", async () => {
    const { entries } = await start();
    await create(entries, entry("a:x", {}, 0));
    const seen = [];
    await entries.listen(
      "**",
      recorder((call, given) => given && seen.push(`${call} ${given.data}`)),
    );
    const version = (data) => entry("a:x", {}, data, "new");
    await change(entries, (c) => c.update(version(2)).create(version(1)).update(version(3)).delete("a:x"));
    expect(seen.slice(1)).toEqual(["delete a:x 0", "add a:x 1", "update a:x 2", "update a:x 3"]);
    expect(await entries.get("a:x")).toEqual(version(3));
  });

  test("a rollback makes a stale snapshot current again", async () => {
    const { entries, replica } = await start();
    await create(entries, entry("a:1"));
    const changes = (await entries.snapshot()).changes().create(entry("a:2"));
    const fine = (await entries.snapshotAt(1)).changes().create(entry("a:3"));
    const other = await replica();
    await create(other, entry("a:2"));
    await fails(changes.apply(), "CONFLICT", { retryable: true });
    await other.applyVersion(1);
    expect((await fine.apply()).id).toBe(3);
  });

  test("replacement: changes a kind, and is refused while a dependent is left behind", async () => {
    const { entries } = await start();
    await create(entries, entry("app:db", {}, {}, "db.old"));
    const replace = (c) => c.delete("app:db").create(entry("app:db", {}, {}, "db.new"));
    await change(entries, replace);
    expect((await entries.get("app:db")).kind).toBe("db.new");
    await entries.applyVersion(1);
    expect((await entries.get("app:db")).kind).toBe("db.old");

    await create(entries, needs("app:api", "db"));
    const handler = recorder();
    await entries.listen("**", handler);
    handler.take();
    await fails(change(entries, replace), "CONFLICT", { naming: ["app:api", "app:db"] });
    await fails(
      change(entries, (c) => replace(c).update(needs("app:api", "db"))),
      "CONFLICT",
      { naming: ["cycle"] },
    );
    expect(handler.take()).toEqual([]);
    await change(entries, (c) => replace(c).delete("app:api").create(needs("app:api", "db")));
    expect(handler.take().slice(1, -1)).toEqual([
      "delete app:api",
      "delete app:db",
      "add app:db",
      "add app:api",
    ]);
  });

  test("a cycle that a replacement only leads into, and a delete of a dependency, are accepted", async () => {
    const { entries } = await start();
    await create(entries, entry("a:db"));
    await change(entries, (c) =>
      c
        .delete("a:db")
        .create(entry("a:db"))
        .create(needs("a:x", "y", "db"))
        .create(needs("a:y", "x")),
    );
    await change(entries, (c) => c.delete("a:db"));
    expect(ids(await entries.find({}))).toEqual(["a:x", "a:y"]);
  });

  test("limits: 64 levels and 4 MiB an entry are stored, and more is refused", async () => {
    const { entries, replica } = await start();
    const room = 4 * MIB - JSON.stringify(entry("a:big", {}, "")).length;
    const largest = [entry("a:big", {}, "x".repeat(room)), entry("a:deep", {}, nested(64))];
    await create(entries, ...largest);
    expect(await (await replica()).find({})).toEqual(largest);
    for (const data of ["x".repeat(room + 1), "é".repeat(room / 2 + 1), nested(65)]) {
      await fails(create(entries, entry("a:two", {}, data)), "INVALID", { naming: ["a:two"] });
    }
  });

  test("limits: a changeset takes 200,000 operations or 64 MiB, and no more", async () => {
    const { entries } = await start();
    const snapshot = await entries.snapshot();
    const long = snapshot.changes().delete(Array.from({ length: 199_999 }, (_, n) => `a:${n}`));
    await fails(() => long.delete(["b:1", "b:2"]), "INVALID", { naming: ["200000"] });
    expect(long.delete("b:1").ops()).toHaveLength(200_000);

    const heavy = snapshot.changes();
    const data = "x".repeat(4 * MIB - 100);
    for (let n = 0; n < 16; n++) heavy.create(entry(`a:${n}`, {}, data));
    await fails(() => heavy.create(entry("a:last", {}, "x".repeat(2000))), "INVALID", { naming: ["64 MiB"] });
    expect(heavy.ops()).toHaveLength(16);
  });
});
