import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import {
  change,
  create,
  createInOverlay,
  entry,
  fails,
  ids,
  onBothStores,
  recorder,
  retrying,
  whileBusy,
} from "./harness.ts";

const conflicts = (write) => fails(write, "CONFLICT", { retryable: true });
const absent = (snapshot, id) => expect(() => snapshot.get(id)).toThrow("no entry");
const declaration = (name) => entry(`deps:${name}`, {}, { component: name, version: "*" }, "ns.dependency");

onBothStores("conflicts", (start) => {
  test("two writers get a version each, unless each read what the other creates", async () => {
    const { entries, replica } = await start();
    const writers = [entries, await replica()];
    async function race(ns, read) {
      const snapshots = await Promise.all(writers.map((writer) => writer.snapshot()));
      const writes = snapshots.map((snapshot, n) => {
        read(snapshot, `${ns}:${1 - n}`);
        return snapshot
          .changes()
          .create(entry(`${ns}:${n}`))
          .apply();
      });
      const outcomes = await Promise.allSettled(writes);
      return outcomes.map(({ value, reason }) => value?.id ?? `${reason.code} ${reason.retryable}`).sort();
    }
    expect(await race("a", () => {})).toEqual([1, 2]);
    expect(await race("b", absent)).toEqual([3, "CONFLICT true"]);
  });

  test("a read conflicts with just the changes that would alter its answer", async () => {
    const { entries, replica } = await start();
    const other = await replica();
    await create(entries, entry("a:x", { on: true }), entry("a:y"), entry("m:mine"));
    const changes = {
      edit: (c) => c.update(entry("a:x", { on: true }, 2)),
      leave: (c) => c.update(entry("a:x")),
      enter: (c) => c.update(entry("a:y", { on: true })),
      remove: (c) => c.delete("a:x"),
      phantom: (c) => c.create(entry("a:z", { on: true })),
      far: (c) => c.create(entry("b:z")),
      same: (c) => c.update(entry("a:x", { on: true })),
    };
    const all = "edit leave enter remove phantom far";
    for (const [read, expected] of [
      [(s) => s.version(), ""],
      [(s) => s.get("a:x"), "edit leave remove"],
      [(s) => absent(s, "a:z"), "phantom"],
      [(s) => s.find({ "meta.on": true, ".name": "x" }), "edit leave remove"],
      [(s) => s.find({ "meta.on": true }), "edit leave enter remove phantom"],
      [(s) => s.namespace("b"), "far"],
      [(s) => s.entries(), all],
      [(s) => s.state(), all],
      [(s) => Array.from({ length: 1001 }, () => s.namespace("none")), all],
    ]) {
      const refused = [];
      for (const [name, build] of Object.entries(changes)) {
        const snapshot = await entries.snapshot();
        read(snapshot);
        await change(other, build);
        const write = snapshot
          .changes()
          .update(entry("m:mine", {}, name))
          .apply();
        await write.catch(() => conflicts(write).then(() => refused.push(name)));
        await other.applyVersion(1);
      }
      expect(refused.join(" "), String(read)).toBe(expected);
    }
  });

  test("expectHead, a head that went back or aside, and a second apply all conflict", async () => {
    const { entries } = await start();
    await create(entries, entry("a:1"));
    const mine = (await entries.snapshot()).changes().update(entry("a:1"));
    await create(entries, entry("a:2"));
    await conflicts(mine.apply({ expectHead: true }));
    await entries.applyVersion(0);
    await conflicts(mine.apply());
    await create(entries, entry("a:1"));
    await conflicts(mine.apply());
    await entries.applyVersion(2);
    expect((await mine.apply()).previous().id).toBe(2);
    await conflicts(mine.apply());
  });

  test("a read of an overlay entry counts, and the other checks are made against the head", async () => {
    const { entries } = await start();
    await create(entries, entry("a:db"));
    const [reader, replacer] = [await entries.snapshot(), await entries.snapshot()];
    absent(reader, "o:x");
    await createInOverlay(entries, "o", entry("o:x"));
    const overlaid = (await entries.overlay("o")).changes().delete("o:x");
    await fails(overlaid.apply({ expectHead: true }), "INVALID");
    await conflicts(reader.changes().delete("a:db").apply());
    await create(entries, entry("a:api", { server: "db" }));
    await fails(replacer.changes().delete("a:db").create(entry("a:db")).apply(), "CONFLICT", {
      naming: ["a:api"],
    });
  });

  test("a declaration conflicts with any other, and with an upgrade; other writes keep the head's pins", async () => {
    const latest = { version: "1.0.0", digest: "d", codeDigest: "files:c" };
    const { entries, replica } = await start({
      apps: { get: async () => ({ latest }), listVersions: async () => [] },
    });
    const other = await replica();
    const meanwhile = [];
    await entries.listen("**", { commit: () => meanwhile.shift()?.() });
    const pins = async () => (await entries.snapshot()).state().resolution.modules;

    meanwhile.push(() => create(other, entry("a:unrelated")));
    await create(entries, declaration("a"));
    expect(await pins()).toEqual([{ name: "a", ...latest }]);
    await create(entries, entry("a:settled"));
    latest.version = "1.1.0";
    meanwhile.push(() => change(other, (c) => c.update(declaration("a"))));
    await conflicts(create(entries, declaration("b")));
    const stale = (await entries.snapshot()).changes().create(declaration("b"));
    meanwhile.push(() => create(other, declaration("c")));
    await create(entries, entry("a:plain"));
    expect((await pins()).map(({ name, version }) => `${name} ${version}`)).toEqual(["a 1.1.0", "c 1.1.0"]);
    await conflicts(stale.apply());
  });

  test.each([
    ["listen", (entries) => entries.get("a:limit"), true],
    ["listen", (entries) => entries.find({ ".ns": "a" }), true],
    ["listen", async (entries) => (await entries.snapshot()).get("a:limit"), true],
    ["listen", (entries) => entries.find({ ".ns": "b" }), false],
    ["observe", (entries) => entries.get("a:limit"), false],
  ])("what a listener reads counts, and it runs once otherwise (%s %#)", async (method, read, isConflict) => {
    const { entries, replica } = await start();
    const other = await replica();
    await create(entries, entry("a:limit"));
    const handler = recorder(async (call) => {
      if (call !== "add m:mine") return;
      await read(entries);
      await change(other, (c) => c.update(entry("a:limit", {}, 2)));
    });
    await entries[method]("**", handler);
    handler.take();
    const write = create(entries, entry("m:mine"));
    await (isConflict ? conflicts(write) : write);
    await expect
      .poll(() => handler.log.filter((call) => call.includes(" ")))
      .toEqual(["add m:mine", ...(isConflict ? ["delete m:mine"] : []), "update a:limit"]);
  });

  test("beside a busy writer, a slow listener runs once, and a large changeset and a rollback land", async () => {
    const { entries, replica } = await start();
    const handler = recorder((call) => call.includes(" ") && sleep(100));
    await entries.listen("slow", handler);
    await whileBusy(await replica(), async () => {
      const version = await create(entries, entry("a:slow", {}, {}, "slow"));
      await create(entries, ...Array.from({ length: 5000 }, (_, n) => entry(`b:${n}`)));
      await retrying(() => entries.applyVersion(version.previous()));
    });
    expect(handler.log.join()).toMatch(/^begin,add a:slow,commit,begin,delete a:slow,commit/);
    expect(await entries.find({ ".kind": "test" })).toEqual([]);
  });

  test("turns come in order, keep others out, and expire; one that has expired makes no commit safe", async () => {
    const { entries, store, replica } = await start();
    await create(entries, entry("a:1"));
    const [other, takeTurn] = [await replica(), vi.spyOn(store, "takeTurn")];
    const held = await store.takeTurn(60_000);
    const write = create(entries, entry("a:2"));
    await expect.poll(() => takeTurn).toHaveBeenCalledTimes(2);
    expect(ids(await other.versions())).toEqual([0, 1]);
    const behind = store.takeTurn(20);
    await held.end();
    const expiring = await behind;
    expect((await other.currentVersion()).id).toBe(2);
    await write;

    const head = await store.head(true);
    expect((await create(other, entry("a:3"))).id).toBe(3);
    const late = { expectedStamp: head.stamp, head, records: [], addsNoEntries: true };
    expect(await store.commit(late, expiring)).toBe(false);
  });

  test("a writer whose turn runs out gets a longer one", async () => {
    const { entries, store, replica } = await start();
    const commit = store.commit.bind(store);
    vi.spyOn(store, "commit").mockImplementation(async (given, turn) => {
      if (JSON.stringify(given.records).includes("a:slow")) await sleep(turn ? 700 : 20);
      return commit(given, turn);
    });
    await whileBusy(await replica(), () => create(entries, entry("a:slow")));
    expect((await entries.get("a:slow")).kind).toBe("test");
  });
});
