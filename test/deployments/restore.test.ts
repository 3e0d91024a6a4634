import { cp, mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { APP, appVersion, latestOf, listed, OTHER, outwait, put } from "../../src/testing/fixtures.ts";
import { ask, untilAppendOnlyFileIsWritten } from "../faults/pair.ts";
import { client, createEntry, entryIds, openApps, openEntries, proxyTo, server } from "./support.ts";

const MAX_STALENESS_MS = 100;

it.each([
  ["an RDB dump", [], (redis) => ask(redis, "SAVE")],
  ["an append-only file", ["--appendonly", "yes", "--appendfsync", "always"], untilAppendOnlyFileIsWritten],
])("monotonic: live replicas follow a restore of %s, though revisions repeat", async (_, args, settle) => {
  const redis = await server(args);
  const proxy = await proxyTo(redis);
  const open = (url) => {
    const options = { url, cache: { maxStalenessMs: MAX_STALENESS_MS } };
    return Promise.all([openApps(options), openEntries(options)]);
  };
  const [[store, entries], [cutOff, cutOffEntries]] = [await open(redis.url), await open(proxy.url)];
  await put(store, APP);
  await createEntry(entries, "app:kept");

  const backup = await mkdtemp(join(tmpdir(), "hotshelf-backup-"));
  onTestFinished(() => rm(backup, { recursive: true }));
  await settle(redis);
  await cp(redis.dir, backup, { recursive: true });

  await put(store, APP, "2.0.0", { description: "Lost" });
  await put(store, OTHER);
  const lost = await createEntry(entries, "app:lost");
  await expect.poll(() => listed(cutOff)).toEqual([APP, OTHER]);
  const before = await cutOffEntries.snapshot();
  const watcher = cutOff.watch();
  proxy.refuse();

  await redis.kill();
  for (const name of await readdir(redis.dir)) await rm(join(redis.dir, name), { recursive: true });
  await cp(backup, redis.dir, { recursive: true });
  await redis.restart();
  await outwait(MAX_STALENESS_MS);
  expect([await listed(store), await latestOf(store)]).toEqual([[APP], "1.0.0"]);
  expect(await entryIds(entries)).toEqual(["app:kept"]);

  // The replica that was cut off finds the same revisions and version numbers, with other content.
  const { version } = await put(store, APP, "2.0.0", { description: "New" });
  await store.patchOverlay(APP, { maturity: "beta" });
  expect((await createEntry(entries, "app:new")).id).toBe(lost.id);
  proxy.heal();
  expect((await cutOff.listLatest()).items).toMatchObject([
    { latest: version, overlay: { maturity: "beta" } },
  ]);
  expect((await watcher.next()).value).toEqual({ type: "reset" });
  expect(await entryIds(cutOffEntries)).toEqual(["app:kept", "app:new"]);
  await expect(before.changes().delete("app:kept").apply()).rejects.toMatchObject({ code: "CONFLICT" });
  expect(await cutOff.verify()).toEqual([]);
});

it("immutable: a version that is lost and comes back during a load is not taken for one without code", async () => {
  const redis = await server();
  const proxy = await proxyTo(redis);
  const store = await openApps({ url: proxy.url });
  const code = { bundle: "export default {};" };
  const { version } = await store.putVersion({ version: appVersion(APP), code });
  await latestOf(store);
  const ref = await store.locate(APP, undefined);

  // What a load meets when a failover drops a write, and the writer sends it again.
  const admin = client({ port: redis.port });
  const field = ["hotshelf:{hotshelf}:apps:code", ref.writeId] as const;
  const record = await admin.hgetBuffer(...field);
  await admin.hdel(...field);
  const held = proxy.holdReply(ref.writeId);
  const loading = store.getCode(ref);
  await held;
  await admin.hset(...field, record);
  proxy.heal();
  expect(await loading).toEqual({ version, code });
});

it("a head that is lost and comes back during a commit is a lost race, not damage", async () => {
  const redis = await server();
  const proxy = await proxyTo(redis);
  const entries = await openEntries({ url: proxy.url });
  await createEntry(entries, "app:one");

  // What a commit meets when a failover drops the one before it, and its writer sends that again.
  const field = ["hotshelf:{hotshelf}:entries:records", "stamp"] as const;
  const stamp = await ask(redis, "HGET", ...field);
  await ask(redis, "HSET", ...field, "earlier");
  const held = proxy.holdReply("app:two");
  const write = createEntry(entries, "app:two");
  await held;
  await ask(redis, "HSET", ...field, stamp);
  proxy.heal();
  expect((await write).id).toBe(2);
});
