import { expect, test } from "vitest";
import { createEntryRegistry } from "../../src/entries/index.ts";
import { createRegistry } from "../../src/index.ts";
import { APP, FRESH, versionsOf } from "../../src/testing/fixtures.ts";
import { client, entryIds, openApps, openEntryStore, server } from "../deployments/support.ts";
import { readFixture } from "./format-fixtures.ts";

// What eight writes of release 0.1.0 did to Redis, as its append-only file had them, with arguments in base64.
const WRITES = readFixture("format-1-writes.json.gz");

test("an upgraded replica follows what 0.1.0 writes, and goes on through the migration without a rebuild", async () => {
  const redis = await server();
  const admin = client({ port: redis.port });
  const replay = async (writes) => {
    for (const commands of writes) {
      const calls = commands.map(([command, key, ...args]) => [
        "call",
        command,
        `hotshelf:{hotshelf}:${key}`,
        ...args.map((arg) => Buffer.from(arg, "base64")),
      ]);
      expect((await admin.multi(calls).exec()).filter(([error]) => error)).toEqual([]);
    }
  };
  await replay(WRITES.slice(0, 2));
  const [store, entryStore] = [await openApps({ url: redis.url }), await openEntryStore({ url: redis.url })];
  const [apps, entries] = [createRegistry({ store }), createEntryRegistry({ store: entryStore })];
  expect([await versionsOf(store), await entryIds(entries)]).toEqual([["1.0.0"], ["app:one"]]);
  const watcher = apps.watch();

  await replay(WRITES.slice(2));
  for (const type of ["registered", "registered", "latest", "overlay", "removed"])
    expect((await watcher.next()).value).toEqual({ type, id: APP });
  expect(await apps.get(APP, FRESH)).toMatchObject({
    latest: { version: "2.0.0" },
    overlay: { maturity: "beta" },
  });
  await expect.poll(() => entryIds(entries)).toEqual(["app:one", "app:two"]);
  expect([await apps.history(), await apps.releases()]).toEqual([{ items: [] }, { items: [] }]);
  await expect(apps.deploy("examples/apps")).rejects.toThrow("hotshelf migrate");

  await Promise.all([store.migrate(), entryStore.migrate()]);
  // Release 0.1.0 refuses a tip that starts with another number than 1.
  expect(await admin.get("hotshelf:{hotshelf}:apps:head")).toMatch(/^2 /);
  await apps.setWithdrawn(APP, "3.0.0", true);
  expect(await apps.resolve(APP, "^3")).toBeUndefined();
  expect(await apps.deploy("examples/apps")).toMatchObject({ id: 1 });
  expect([await store.verify(), store.stats().rebuilds]).toEqual([[], 0]);
});
