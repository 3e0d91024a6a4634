import { expect, test } from "vitest";
import {
  change,
  changeOverlay,
  create,
  createInOverlay,
  entry,
  fails,
  ids,
  needs,
  onBothStores,
  recorder,
  throwsOn,
} from "./harness.ts";

onBothStores("overlays", (start) => {
  test("an overlay entry is read and handled like any other, but is in no version and no replica", async () => {
    const { entries, replica } = await start();
    await create(entries, entry("a:a"), entry("z:z"));
    const handler = recorder();
    await entries.listen("registry.entry", handler);
    const durableChange = (await entries.snapshot()).changes().delete("a:a");
    const connection = entry(
      "data.crm:connection",
      {},
      { endpoint: "https://crm.internal" },
      "registry.entry",
    );
    expect((await createInOverlay(entries, " data-sources:crm ", connection)).id).toBe(1);
    expect(handler.take()).toEqual(["begin", "add data.crm:connection", "commit"]);
    expect(ids((await entries.snapshot()).entries())).toEqual(["a:a", connection.id, "z:z"]);
    expect(ids((await entries.snapshotAt(1)).entries())).toEqual(["a:a", "z:z"]);
    await fails((await replica()).get(connection.id), "NOT_FOUND");

    await durableChange.apply();
    await entries.applyVersion(0);
    expect(await entries.get(connection.id)).toEqual(connection);
    const overlay = await entries.overlay("data-sources:crm");
    expect([overlay.entries(), overlay.generation, overlay.version().id]).toEqual([[connection], 1, 0]);
    await overlay.changes().delete(connection.id).apply();
    await fails(entries.get(connection.id), "NOT_FOUND");
  });

  test("no stale reads: find sees an overlay write though the version has not moved", async () => {
    const { entries } = await start();
    expect(await entries.find({ "meta.type": "app" })).toEqual([]);
    await createInOverlay(entries, "o", entry("a:b", { type: "app" }));
    expect(ids(await entries.find({ "meta.type": "app" }))).toEqual(["a:b"]);
  });

  test("emptied overlay: the generation is not reset, and is each owner's own", async () => {
    const { entries } = await start();
    const [mine, theirs] = [await entries.overlay("me"), await entries.overlay("them")];
    await createInOverlay(entries, "me", entry("a:b"));
    await changeOverlay(entries, "me", (changes) => changes.delete("a:b"));
    await fails(mine.changes().create(entry("a:c")).apply(), "CONFLICT", { retryable: true });
    await theirs.changes().create(entry("a:c")).apply();
    expect(ids(await entries.find({}))).toEqual(["a:c"]);
  });

  test("each restriction has its code, and a refusal changes nothing", async () => {
    const { entries } = await start();
    await create(entries, needs("d:durable", "ns:watched", "group:watched", "d:awaited"));
    await createInOverlay(entries, "them", needs("t:theirs", "m:awaited"));
    await createInOverlay(
      entries,
      "me",
      entry("m:lib", { groups: ["libs"] }),
      needs("m:user", "group:libs", "d:durable"),
    );
    const before = await entries.find({});
    await entries.listen("**", recorder(throwsOn("add m:rejected")));
    for (const owner of ["", "  ", 5, undefined]) await fails(entries.overlay(owner), "INVALID");
    for (const [build, code] of [
      [(c) => c, "INVALID"],
      [(c) => c.delete("m:none"), "NOT_FOUND"],
      [(c) => c.delete("d:durable"), "NOT_FOUND"],
      [(c) => c.update(entry("t:theirs")), "NOT_FOUND"],
      [(c) => c.delete("m:user").create(entry("m:user")), "INVALID"],
      [(c) => c.create(entry("m:x")).create(entry("m:x")), "INVALID"],
      ...["d:durable", "t:theirs", "m:lib"].map((id) => [(c) => c.create(entry(id)), "CONFLICT"]),
      [(c) => c.create({ ...entry("m:x"), dependency_root: true }), "INVALID"],
      [(c) => c.create({ ...entry("m:x"), registry: { owner: "x" } }), "INVALID"],
      [(c) => c.create(entry("m:x", {}, {}, "ns.dependency")), "INVALID"],
      [(c) => c.update(entry("m:user", {}, {}, "other")), "INVALID"],
      [(c) => c.delete("m:lib"), "CONFLICT"],
      [(c) => c.create(needs("m:x", "t:theirs")), "CONFLICT"],
      [(c) => c.create(needs("m:x", "ns:t")), "CONFLICT"],
      ...["m:awaited", "d:awaited", "watched:x"].map((id) => [(c) => c.create(entry(id)), "CONFLICT"]),
      [(c) => c.create(entry("m:x", { groups: "watched" })), "CONFLICT"],
      [(c) => c.create(entry("m:rejected")), "INVALID"],
    ]) {
      await fails(changeOverlay(entries, "me", build), code);
    }
    expect([await entries.find({}), (await entries.overlay("me")).generation]).toEqual([before, 1]);

    const unclaimed = { ...entry("m:user"), dependency_root: false, registry: { owner: "", root: false } };
    await changeOverlay(entries, "me", (changes) => changes.delete("m:lib").update(unclaimed));
    expect((await entries.overlay("me")).entries()).toEqual([entry("m:user")]);
  });

  test("neither a durable change nor a rollback may name, undermine or lean on an overlay entry", async () => {
    const { entries } = await start();
    await create(entries, entry("o:taken"));
    await change(entries, (changes) => changes.delete("o:taken").create(needs("d:leaning", "o:taken")));
    await change(entries, (changes) => changes.delete("d:leaning").create(entry("d:base")));
    await createInOverlay(entries, "o", needs("o:taken", "ns:d"));
    for (const build of [
      (c) => c.update(entry("o:taken")),
      (c) => c.delete("o:taken"),
      (c) => c.delete("d:base"),
      (c) => c.create(needs("d:x", "ns:o")),
    ]) {
      await fails(change(entries, build), "CONFLICT", { naming: ["o:taken"] });
    }
    for (const version of [0, 1, 2]) await fails(entries.applyVersion(version), "CONFLICT");
    expect((await entries.currentVersion()).id).toBe(3);
  });

  test.each([
    ["test", ["update x:y"]],
    ["other", ["delete x:y", "add x:y"]],
  ])("collision: a replica's durable entry of kind %s wins for good", async (kind, calls) => {
    const { entries, replica } = await start();
    const other = await replica();
    await createInOverlay(entries, "o", entry("x:y", {}, "local"));
    const handler = recorder();
    await entries.listen("**", handler);
    handler.take();
    expect((await entries.get("x:y")).data).toBe("local");
    await fails(create(entries, entry("x:y")), "CONFLICT");
    await create(other, entry("x:y", {}, "durable", kind));
    await expect.poll(() => handler.log).toEqual(["begin", ...calls, "commit"]);
    expect((await entries.get("x:y")).data).toBe("durable");
    await other.applyVersion(0);
    const overlay = await entries.overlay("o");
    expect([overlay.entries(), overlay.generation, await entries.find({})]).toEqual([[], 2, []]);
  });

  test("collision: the durable entry also wins when it lands while handlers take the overlay's", async () => {
    const { entries, replica } = await start();
    const other = await replica();
    let release;
    const gate = new Promise((resolve) => {
      release = resolve;
    });
    const handler = recorder((call) => call === "add x:y" && gate);
    await entries.listen("**", handler);
    const write = createInOverlay(entries, "o", entry("x:y", {}, "local"), entry("x:z"));
    await expect.poll(() => handler.log).toContain("add x:y");
    await create(other, entry("x:y", {}, "durable"));
    await entries.snapshot();
    release();
    await write;
    expect(await entries.find({})).toEqual([entry("x:y", {}, "durable"), entry("x:z")]);
    await expect.poll(() => handler.log.slice(4)).toEqual(["begin", "update x:y", "commit"]);
  });
});
