import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { Redis } from "ioredis";
import { expect, onTestFinished, test } from "vitest";
import { createEntryRegistry } from "../../src/entries/index.ts";
import { createRegistry } from "../../src/index.ts";
import { RedisEntryStore } from "../../src/redis/index.ts";
import { put } from "../../src/testing/fixtures.ts";
import { connect } from "../apps/support/stores.ts";
import { redisUrl, uniqueNamespace } from "../support/index.ts";
import { readWhole } from "./read-whole.ts";

// What users of format 1 have stored: the commands that make each key, with arguments in base64, and what
// reading it gave. Never write it again: a later format gets a fixture of its own, and must still open this.
const { keys, expected } = JSON.parse(
  gunzipSync(readFileSync(new URL("../fixtures/format-1.json.gz", import.meta.url))).toString(),
);

async function openFixture(cache) {
  const namespace = uniqueNamespace();
  const redis = new Redis(redisUrl());
  for (const [name, commands] of Object.entries(keys)) {
    for (const [command, ...args] of commands) {
      await redis.call(
        command,
        `hotshelf:{${namespace}}:${name}`,
        ...args.map((arg) => Buffer.from(arg, "base64")),
      );
    }
  }
  redis.disconnect();
  const store = await connect({ namespace, cache });
  const entryStore = await RedisEntryStore.connect({ url: redisUrl(), namespace, cache });
  onTestFinished(() => entryStore.close());
  const apps = createRegistry({ store });
  return { store, entryStore, apps, entries: createEntryRegistry({ store: entryStore, apps }) };
}

test.each([true, false])("storage format 1 opens whole (cache: %s)", async (cache) => {
  const { store, entryStore, apps, entries } = await openFixture(cache);
  expect(expected.orders.name.map(({ id }) => id.split(".").at(-1))).toEqual([
    "many",
    "hello",
    "tenant",
    "user",
  ]);
  expect(expected.history.map(({ parent }) => parent)).toEqual([undefined, 0, 1, 1, 3, 4, 5]);
  const summaries = await apps.listVersionSummaries("com.example.many");
  expect(await apps.listVersions("com.example.many")).toMatchObject(summaries);
  expect(await readWhole(apps, entries)).toEqual(expected);
  expect((await apps.load("com.example.hello")).code.code).toContain("export");
  expect([...(await store.verify()), ...(await entryStore.verify())]).toEqual([]);
});

test("storage format 1 takes writes only once it is migrated, in order with the old", async () => {
  const { store, entryStore, apps, entries } = await openFixture(true);
  await expect(put(store, "com.example.new")).rejects.toThrow("hotshelf migrate");
  await expect(entries.applyVersion(1)).rejects.toThrow("hotshelf migrate");
  await Promise.all([store.repair(), entryStore.repair()]);
  for (const isDone of [true, false])
    expect([await store.migrate(), await entryStore.migrate()]).toEqual([isDone, isDone]);
  expect(await readWhole(apps, entries)).toEqual(expected);
  expect(store.stats().rebuilds).toBe(0);

  expect(await put(store, "com.example.many", "1.9.0")).toMatchObject({ latestAdvanced: false });
  await apps.unregister("com.example.many", { version: "1.10.0" });
  expect((await apps.get("com.example.many")).latest.version).toBe("2.0.0-rc.10+build");
  expect((await (await entries.snapshot()).changes().delete("app:db").apply()).id).toBe(7);
  expect(await store.verify()).toEqual([]);
});
