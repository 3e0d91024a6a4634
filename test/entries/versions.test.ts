import { expect, test, vi } from "vitest";
import { createEntryRegistry } from "../../src/entries/index.ts";
import { change, create, entry, fails, ids, onBothStores } from "./harness.ts";

const bump = (entries, n) => change(entries, (changes) => changes.update(entry("a:counter", {}, n)));

onBothStores("versions", (start) => {
  test("a new store is at version 0, which is empty and has no neighbours", async () => {
    const { entries } = await start();
    const version = await entries.currentVersion();
    expect([version.id, String(version), version.previous(), version.next()]).toEqual([
      0,
      "v0",
      undefined,
      undefined,
    ]);
    expect((await entries.snapshotAt(0)).entries()).toEqual([]);
    await create(entries, entry("a:b"));
    expect(version.next().id).toBe(1);
  });

  test("history and snapshotAt give any version, and refuse others", async () => {
    const { entries } = await start();
    for (let n = 1; n <= 6; n++) await create(entries, entry(`a:${n}`));
    const history = await entries.history();
    expect(ids(await history.versions())).toEqual([0, 1, 2, 3, 4, 5, 6]);
    const snapshot = await history.snapshotAt(await history.getVersion(5));
    expect([snapshot.version().id, snapshot.entries().length]).toEqual([5, 5]);
    for (const call of [history.getVersion, history.snapshotAt, (id) => entries.applyVersion(id)]) {
      await fails(call(7), "NOT_FOUND");
      for (const id of [-1, 1.5, "1", Number.NaN, undefined, null]) await fails(call(id), "INVALID");
    }
    await entries.applyVersion((await entries.currentVersion()).previous());
    expect((await entries.currentVersion()).id).toBe(5);
    expect(await entries.versions()).toHaveLength(7);
  });

  test("branch: an apply after a rollback and a restart leaves the older branch reachable", async () => {
    const { entries, replica } = await start();
    await create(entries, entry("a:1"));
    const v2 = await create(entries, entry("a:2"));
    await entries.applyVersion(1);
    const restarted = await replica();
    const v3 = await create(restarted, entry("a:3"));
    expect([v3.id, v3.previous().id, v3.previous().next().id]).toEqual([3, 1, 3]);
    await restarted.applyVersion(v2);
    expect(ids(await restarted.find({}))).toEqual(["a:1", "a:2"]);
    const versions = await (await replica()).versions();
    expect(versions.map((version) => version.next()?.id)).toEqual([1, 3, undefined, undefined]);
  });

  test("a version says when, who and why, on every replica and by every way to it", async () => {
    const { entries, replica } = await start();
    const startedAt = new Date().toISOString();
    const changes = (await entries.snapshot()).changes().create(entry("a:1"));
    for (const options of [{ by: 5 }, { note: "x".repeat(1001) }, { author: "ann" }]) {
      await fails(changes.apply(options), "INVALID");
    }
    const first = await changes.apply({ by: "ann", note: "add one" });
    expect({ ...first }).toEqual({
      id: 1,
      at: expect.toSatisfy((at) => at >= startedAt),
      by: "ann",
      note: "add one",
    });
    const second = await create(entries, entry("a:2"));
    const other = await replica();
    const all = await other.versions();
    expect(all.map((version) => ({ ...version }))).toEqual([
      { id: 0 },
      { ...first },
      { id: 2, at: second.at },
    ]);
    const ways = [
      all[2].previous(),
      await (await other.history()).getVersion(1),
      (await other.snapshotAt(1)).version(),
    ];
    for (const version of [...ways, await other.applyVersion(1), await entries.currentVersion()]) {
      expect(version).toEqual(first);
    }
    await fails(() => second.previous().by, "INVALID", { naming: ["getVersion"] });
  });

  test("a rollback that moves the head is recorded, and stays so", async () => {
    const { entries, replica } = await start();
    await create(entries, entry("a:1"));
    await entries.applyVersion(0, { by: "bo", note: "too soon" });
    await entries.applyVersion(0, { note: "moves nothing" });
    await create(entries, entry("a:2"));
    await entries.applyVersion(1);
    expect(await (await (await replica()).history()).rollbacks()).toEqual([
      { from: 1, to: 0, at: expect.any(String), by: "bo", note: "too soon" },
      { from: 2, to: 1, at: expect.any(String) },
    ]);
  });

  test("checkpoints: start-up and snapshotAt read a bounded part of a long history", async () => {
    const { entries, store } = await start();
    await create(entries, entry("a:counter", {}, 1), entry("a:fixed"));
    for (let n = 2; n <= 700; n++) await bump(entries, n);
    const read = vi.spyOn(store, "read");
    const restarted = createEntryRegistry({ store });
    for (const version of [700, 650, 333, 128, 1]) {
      read.mockClear();
      const snapshot = await restarted.snapshotAt(version);
      expect(snapshot.entries()).toEqual([entry("a:counter", {}, version), entry("a:fixed")]);
      expect(read.mock.calls.flat(2).length).toBeLessThan(150);
    }
  });

  test("checkpoints: one that cannot be written is reported, and readers do without it", async () => {
    const reported = [];
    const { entries, store, replica } = await start({ onError: (error) => reported.push(error.message) });
    vi.spyOn(store, "attach").mockRejectedValue(new Error("no room"));
    await create(entries, entry("a:counter", {}, 1), entry("a:fixed"));
    for (let n = 2; n <= 200; n++) await bump(entries, n);
    expect(reported).toContain("no room");
    expect(await (await replica()).find({})).toEqual([entry("a:counter", {}, 200), entry("a:fixed")]);
  });

  test("checkpoints: they never outgrow the history, even when every branch is due one", async () => {
    const { entries, store } = await start();
    const attach = vi.spyOn(store, "attach");
    const commit = vi.spyOn(store, "commit");
    await create(entries, entry("a:counter"), entry("a:ballast", {}, "x".repeat(20_000)));
    let last;
    while (attach.mock.calls.length === 0) last = await bump(entries, 0);
    for (let n = 0; n < 50; n++) {
      await entries.applyVersion(last.previous());
      await bump(entries, 0);
    }
    const size = (spy) => JSON.stringify(spy.mock.calls).length;
    expect(size(attach)).toBeLessThan(size(commit));
  });

  test("a version and a checkpoint of many slices come back whole", async () => {
    const { entries, store, replica } = await start();
    const attach = vi.spyOn(store, "attach");
    const all = (round) =>
      Array.from({ length: 100 }, (_, n) => entry(`a:${n + 100}`, { round }, "x".repeat(9000)));
    await create(entries, ...all(1));
    for (const round of [2, 3, 4])
      await change(entries, (c) => all(round).reduce((to, e) => to.update(e), c));
    expect(attach.mock.calls.length).toBeGreaterThan(5);
    const other = await replica();
    for (const round of [4, 1, 3, 2]) expect((await other.snapshotAt(round)).entries()).toEqual(all(round));
  });
});
