import { Cluster, Redis } from "ioredis";
import { expect, onTestFinished, test } from "vitest";
import { createEntryRegistry } from "../../src/entries/index.ts";
import { redisUrl, startNode, startProxy, startRedis, uniqueNamespace } from "../support/index.ts";
import {
  change,
  connect,
  create,
  createInOverlay,
  entry,
  fails,
  ids,
  recorder,
  retrying,
  whileBusy,
} from "./harness.ts";

/** A namespace on the shared server or, for tests that harm the server, on one of its own. */
async function deployment({ isPrivate = false } = {}) {
  const server = isPrivate ? await startRedis() : undefined;
  const url = server?.url ?? redisUrl();
  const namespace = uniqueNamespace();
  const admin = new Redis(url, { retryStrategy: () => 20 }).on("error", () => {});
  const proxy = await startProxy(Number(new URL(url).port));
  onTestFinished(async () => {
    admin.disconnect();
    await proxy.close();
    await server?.stop();
  });
  async function open(options = {}) {
    const store = await connect({ url, namespace, ...options });
    return Object.assign(createEntryRegistry({ store }), { store });
  }
  return { server, admin, proxy, open, records: `hotshelf:{${namespace}}:entries:records` };
}

const update = (entries, data) => change(entries, (changes) => changes.update(entry("a:x", {}, data)));

test("four processes that increment one entry lose no update", async () => {
  const options = { url: redisUrl(), namespace: uniqueNamespace() };
  const entries = createEntryRegistry({ store: await connect(options) });
  await create(entries, entry("a:x", {}, 0));
  const program = `
    import { createEntryRegistry } from "./src/entries/index.ts";
    import { RedisEntryStore } from "./src/redis/entries/store.ts";
    const store = await RedisEntryStore.connect(${JSON.stringify(options)});
    const entries = createEntryRegistry({ store });
    console.log("ready");
    await new Promise((resolve) => entries.listen("start", { add: resolve }));
    for (let done = 0; done < 100; ) {
      const snapshot = await entries.snapshot();
      const counter = snapshot.get("a:x");
      await snapshot.changes().update({ ...counter, data: counter.data + 1 }).apply().then(
        () => done++,
        (error) => { if (error.code !== "CONFLICT" || !error.retryable) throw error; },
      );
    }
    await store.close();`;
  const workers = [1, 2, 3, 4].map(() =>
    startNode(["--import=tsx", "--input-type=module", "--eval", program]),
  );
  await Promise.all(workers.map((worker) => worker.nextLine()));
  await create(entries, entry("a:go", {}, {}, "start"));
  for (const worker of workers) expect(await worker.exited).toMatchObject({ code: 0, stderr: "" });
  const snapshot = await entries.snapshot();
  expect([snapshot.get("a:x").data, snapshot.version().id]).toEqual([400, 402]);
});

test("a distant writer gets a turn beside a busy one, for a change and for a rollback", async () => {
  const { proxy, open } = await deployment();
  const [near, far] = [await open(), await open({ url: proxy.url })];
  await create(near, entry("a:x"));
  proxy.delay(25);
  await whileBusy(near, async () => {
    await create(far, entry("a:far"));
    expect(ids(await near.find({ ".name": "far" }))).toEqual(["a:far"]);
    await retrying(() => far.applyVersion(1));
    expect(await near.find({ ".name": "far" })).toEqual([]);
  });
});

test("a line of writers that is damaged, or from another clock, holds up nobody and leaves nothing", async () => {
  const { admin, open, records } = await deployment();
  const entries = await open();
  await create(entries, entry("a:x"));
  for (const line of ["\xff 1;;", `gone ${(Date.now() + 86_400_000) * 1000} 1;`]) {
    await admin.hset(records, "turns", line);
    await update(entries, line);
    await entries.applyVersion(1);
    expect(await admin.hexists(records, "turns")).toBe(0);
  }
});

test("once: a commit whose reply is lost makes one version and reports it", async () => {
  const { proxy, open } = await deployment();
  const entries = await open({ url: proxy.url });
  const lost = proxy.loseReply("version:1");
  expect((await create(entries, entry("a:x"))).id).toBe(1);
  await lost;
  expect(ids(await entries.versions())).toEqual([0, 1]);
});

test("a write of unknown outcome is undone for handlers, which then get it from the head", async () => {
  const { proxy, open } = await deployment();
  const entries = await open({ url: proxy.url, timeoutMs: 500 });
  await create(entries, entry("a:first", {}, {}, "other"));
  const handler = recorder((call) => handler.log.length === 3 && call === "commit" && proxy.holdReplies());
  await entries.listen("test", handler);
  await fails(create(entries, entry("a:x")), "UNAVAILABLE", { naming: ["may have landed"] });
  proxy.heal();
  await expect
    .poll(() => handler.log.filter((call) => call.includes(" ")))
    .toEqual(["add a:x", "delete a:x", "add a:x"]);
});

test("bounded staleness: a replica that is cut off fails, never answers from the past, and recovers", async () => {
  const { proxy, open } = await deployment();
  const writer = await open();
  await create(writer, entry("a:x", {}, 1));
  const reader = await open({ url: proxy.url, timeoutMs: 500, cache: { maxStalenessMs: 50 } });
  const pending = (await reader.snapshot()).changes().delete("a:x");
  await reader.get("a:x");
  proxy.silence();
  await update(writer, 2);
  await new Promise((resolve) => setTimeout(resolve, 60));
  const calls = [reader.get("a:x"), reader.get("a:none"), reader.find({}), pending.apply(), pending.apply()];
  await Promise.all(calls.map((call) => fails(call, "UNAVAILABLE")));
  proxy.heal();
  await expect.poll(async () => (await reader.get("a:x")).data).toBe(2);
});

test("bounded staleness: without a cache, every read sees the last write", async () => {
  const { open } = await deployment();
  const [writer, reader] = [await open(), await open({ cache: false })];
  await create(writer, entry("a:x"));
  for (let n = 0; n < 30; n++) {
    await update(writer, n);
    expect((await reader.get("a:x")).data).toBe(n);
  }
});

test("an overlay entry is dropped even if its id was durable only while the replica was away", async () => {
  const { proxy, open } = await deployment();
  const [writer, away] = [await open(), await open({ url: proxy.url })];
  await createInOverlay(away, "o", entry("a:x"));
  proxy.silence();
  await create(writer, entry("a:x"));
  await change(writer, (changes) => changes.delete("a:x"));
  proxy.heal();
  expect((await away.snapshot()).entries()).toEqual([]);
});

test("monotonic: after a flush and a repair, a replica and its handlers match Redis again", async () => {
  const { admin, open } = await deployment({ isPrivate: true });
  const entries = await open();
  const handler = recorder();
  await entries.listen("**", handler);
  await create(entries, entry("a:x"));
  await admin.flushall();
  await entries.store.repair();
  await expect.poll(() => handler.log).toContain("delete a:x");
  expect([await entries.find({}), ids(await entries.versions())]).toEqual([[], [0]]);
  expect((await create(entries, entry("a:y"))).id).toBe(1);
});

test("monotonic: after a restore, reused version numbers are not taken for the old ones", async () => {
  const { server, admin, proxy, open } = await deployment({ isPrivate: true });
  const entries = await open({ url: proxy.url });
  await create(entries, entry("a:1"));
  await admin.save();
  await create(entries, entry("lost:2"));
  await entries.applyVersion(1);
  await create(entries, entry("lost:3"));
  const stale = (await entries.snapshot()).changes().delete("a:1");
  proxy.refuse();
  await server.restart();
  const other = await open();
  for (const id of ["a:2", "a:3"]) await create(other, entry(id));
  proxy.heal();
  await fails(stale.apply(), "CONFLICT", { retryable: true });
  expect(ids(await entries.find({}))).toEqual(["a:1", "a:2", "a:3"]);
  expect(ids((await entries.snapshotAt(2)).entries())).toEqual(["a:1", "a:2"]);
  expect((await entries.currentVersion()).previous().id).toBe(2);
  await create(other, entry("a:4"));
  await fails(stale.apply(), "CONFLICT", { retryable: true });
});

test("atomic: a full server refuses new entries whole, and still serves reads, deletes and rollbacks", async () => {
  const { admin, open } = await deployment({ isPrivate: true });
  const entries = await open();
  await create(entries, entry("a:x"), entry("a:y"));
  await admin.config("SET", "maxmemory", "1");
  await fails(create(entries, entry("a:z")), "INTERNAL", { naming: ["full"] });
  expect((await change(entries, (changes) => changes.delete("a:x"))).id).toBe(2);
  await entries.applyVersion(1);
  expect(ids(await (await open()).find({}))).toEqual(["a:x", "a:y"]);
  expect(await entries.store.verify()).toEqual([]);
});

test("damage to any record is INTERNAL or harmless, never a wrong answer, and verify names it", async () => {
  const { admin, open, records } = await deployment();
  const writer = await open();
  const content = (n) => ["a:x", "a:y"].map((id) => entry(id, {}, `${n}`.repeat(70_000)));
  await create(writer, ...content(1));
  for (const n of [2, 3, 4, 5]) {
    if (n === 3) await writer.applyVersion(1);
    await change(writer, (changes) => content(n).reduce((all, item) => all.update(item), changes));
  }
  expect(await writer.store.verify()).toEqual([]);
  const stored = await admin.hgetallBuffer(records);
  delete stored["~"];
  const kinds = new Set(Object.keys(stored).map((name) => name.split(":")[0]));
  expect([...kinds].sort()).toEqual([
    "changes",
    "checkpoint",
    "fork",
    "head",
    "rollback",
    "stamp",
    "version",
  ]);

  for (const [name, intact] of Object.entries(stored)) {
    const flipped = Buffer.from(intact);
    flipped[flipped.length - 1] ^= 1;
    const misplaced = stored[name === "version:1" ? "version:2" : "version:1"];
    for (const damage of [flipped, misplaced, undefined]) {
      await (damage ? admin.hset(records, name, damage) : admin.hdel(records, name));
      const isUnfinishedCheckpoint = !damage && /^checkpoint:[^:]+$/.test(name);
      expect(await writer.store.verify()).toEqual(
        isUnfinishedCheckpoint ? [] : [expect.stringContaining(`"${name}"`)],
      );
      let reader;
      try {
        reader = await open();
        for (const n of [5, 4, 3, 2, 1]) expect((await reader.snapshotAt(n)).entries()).toEqual(content(n));
      } catch (error) {
        await fails(Promise.reject(error), "INTERNAL");
      }
      await reader?.store.close();
    }
    await admin.hset(records, name, intact);
  }
});

test("a lost key or a damaged stamp is INTERNAL, not an empty registry or an endless conflict", async () => {
  const { admin, open, records } = await deployment();
  const entries = await open();
  await create(entries, entry("a:x"));
  await admin.hset(records, "stamp", "other");
  await fails(update(entries, 1), "INTERNAL");
  await admin.del(records);
  await fails(open(), "INTERNAL");
});

test("on Cluster, commits, checkpoints and replicas work through a host's own client", async () => {
  const server = await startRedis({
    args: ["--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1"],
  });
  const admin = new Redis(server.url);
  onTestFinished(() => {
    admin.disconnect();
    return server.stop();
  });
  await admin.cluster("ADDSLOTS", ...Array.from({ length: 16_384 }, (_, slot) => slot));
  await expect.poll(() => admin.cluster("INFO")).toContain("cluster_state:ok");
  const client = new Cluster([{ host: "127.0.0.1", port: server.port }]);
  onTestFinished(() => client.disconnect());
  const store = await connect({ client });
  const entries = createEntryRegistry({ store });
  await create(entries, entry("a:x"));
  for (let n = 2; n <= 6; n++) await update(entries, `${n}`.repeat(50_000));
  const replica = createEntryRegistry({ store: await connect({ client }) });
  expect((await replica.snapshotAt(5)).get("a:x").data).toBe("5".repeat(50_000));
  expect(await store.verify()).toEqual([]);
});

test("a bad option is INVALID, and a closed store refuses reads", async () => {
  const { open } = await deployment();
  await fails(open({ namespace: "{x}" }), "INVALID");
  const entries = await open();
  await create(entries, entry("a:x"));
  await entries.get("a:x");
  await entries.store.close();
  await fails(entries.get("a:x"), "UNAVAILABLE", { retryable: false });
});
