import { Redis } from "ioredis";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { ACME, APP, FRESH, latestOf, listed, put, refused } from "../../src/testing/fixtures.ts";
import { connect } from "../apps/support/stores.ts";
import { redisUrl, uniqueNamespace } from "../support/index.ts";

const BAD = "com.acme.bad";
const OWNER = { caller: ACME };
const STRANGER = { caller: { tenant: "globex" } };
const GOOD = Array.from({ length: 6 }, (_, index) => `com.acme.${"ac"[index % 2]}${index}`).sort();

/** Six global apps, and among them a tenant's with two versions, rolled back and overridden. */
async function filledRegistry() {
  const namespace = uniqueNamespace();
  const onError = vi.fn();
  const open = (cache) => connect({ namespace, cache, onError });
  const store = await open(false);
  for (const id of GOOD) await put(store, id, "1.0.0", { displayName: id });
  for (const version of ["1.0.0", "2.0.0"]) await put(store, BAD, version, { displayName: BAD, owner: ACME });
  await store.setLatest(BAD, "1.0.0", OWNER);
  await store.patchOverlay(BAD, { maturity: "beta" }, OWNER);
  const { writeId } = await store.locate(BAD, undefined, OWNER);
  const redis = new Redis(redisUrl());
  onTestFinished(() => redis.disconnect());
  const key = (name) => `hotshelf:{${namespace}}:apps:${name}`;
  async function flip(name, field, at) {
    const record = await redis.hgetBuffer(key(name), field);
    record[at] ^= 1;
    await redis.hset(key(name), field, record);
  }
  const damage = {
    "a flipped bit in the row's owner": () => flip("rows", BAD, 8 + BAD.length + 2),
    "a lost row": () => redis.hdel(key("rows"), BAD),
    "a flipped bit in the body": () => flip("bodies", writeId, 40),
    "a lost body": () => redis.hdel(key("bodies"), writeId),
  };
  return { store, open, onError, redis, key, damage };
}

async function walk(store, sort) {
  const ids = [];
  for (let page = {}; ids.length === 0 || page.nextCursor; ids.push(...page.items.map(({ id }) => id)))
    page = await store.listLatest({ sort, limit: 2, cursor: page.nextCursor }, OWNER);
  return ids.sort();
}

const KINDS = ["a flipped bit in the row's owner", "a lost row", "a flipped bit in the body", "a lost body"];

describe.each(KINDS.flatMap((kind) => [true, false].map((cache) => [kind, cache])))(
  "%s (cache: %s)",
  (kind, cache) => {
    async function damaged() {
      const registry = await filledRegistry();
      await registry.damage[kind]();
      return { ...registry, replica: await registry.open(cache) };
    }

    it("costs that app alone, is reported once, and shows only to its owner", async () => {
      const { replica, onError } = await damaged();
      for (const sort of ["name", "-name", "recent", "-recent"])
        expect(await walk(replica, sort)).toEqual(GOOD);
      expect((await replica.getLatest(GOOD[0])).id).toBe(GOOD[0]);
      expect(await replica.getLatest(APP, OWNER)).toBeUndefined();
      await put(replica, APP);

      const reads = (opts) => [
        () => replica.getLatest(BAD, opts),
        () => replica.resolve(BAD, "^1", opts),
        () => replica.listVersions(BAD, opts),
        () => replica.listLatest({ ids: [BAD] }, opts),
      ];
      for (const read of reads(OWNER)) expect(await refused("storage_error", read())).toContain(BAD);
      expect(await Promise.all(reads(STRANGER).map((read) => read()))).toEqual([
        undefined,
        undefined,
        [],
        { items: [] },
      ]);
      await refused("unknown_app", replica.remove(BAD, { allVersions: true, ...STRANGER }));
      await refused("id_taken", put(replica, BAD));
      const reports = onError.mock.calls.filter(([{ message }]) => message.includes(BAD));
      expect(reports).toMatchObject([[{ code: "storage_error" }]]);
    });

    it("can be removed, and registered again", async () => {
      const { store, replica } = await damaged();
      expect(await store.remove(BAD, { allVersions: true, policy: {}, ...OWNER })).toBe(2);
      expect([await replica.getLatest(BAD, { ...OWNER, ...FRESH }), await store.verify()]).toEqual([
        undefined,
        [],
      ]);
      await put(replica, BAD);
      expect(await replica.listVersions(BAD)).toHaveLength(1);
    });

    it("is repaired on every replica, and nothing is dropped without leave", async () => {
      const { store, replica } = await damaged();
      const isDerived = kind.includes("row");
      const confirm = vi.fn(() => false);
      expect((await store.repair({ confirm })).remaining).toHaveLength(isDerived ? 0 : 1);
      expect(confirm.mock.calls.flat(2).join()).toMatch(
        isDerived ? /^$/ : /version "com.acme.bad" 1.0.0.*goes to 2.0.0/,
      );
      expect((await store.repair()).remaining).toEqual([]);
      expect(await replica.getLatest(BAD, { ...OWNER, ...FRESH })).toMatchObject({
        owner: ACME,
        overlay: { maturity: "beta" },
        versionCount: isDerived ? 2 : 1,
        latest: { version: isDerived ? "1.0.0" : "2.0.0" },
      });
    });
  },
);

it("a row that the change log no longer holds is made from the versions, at a stated cost", async () => {
  const { store, redis, key, damage } = await filledRegistry();
  await damage["a lost row"]();
  await redis.xtrim(key("log"), "MAXLEN", 0);
  expect((await store.repair()).dropped.join()).toMatch(/overrides.*latest pointer/);
  expect(await store.getLatest(BAD, OWNER)).toMatchObject({
    owner: ACME,
    versionCount: 2,
    latest: { version: "2.0.0" },
  });
});

it("a mirror holds an app that has lost its place in the name order", async () => {
  const { open, onError, redis, key } = await filledRegistry();
  await redis.zrem(key("by-name"), `\x02\0${GOOD[1]}\0${GOOD[1]}`);
  expect(await listed(await open(true))).toEqual(GOOD);
  expect(onError).toHaveBeenCalledOnce();
});

it.each(["head", "log", "results", "to-sweep"])(
  "a lost key %s is made again, with nothing dropped",
  async (name) => {
    const { open, redis, key } = await filledRegistry();
    const live = await open(true);
    await redis.del(key(name));
    expect(await (await open(false)).repair()).toMatchObject({
      repaired: [expect.stringContaining(name)],
      dropped: [],
      remaining: [],
    });
    await put(live, APP);
    expect([await latestOf(live), await walk(live, "name")]).toEqual(["1.0.0", [...GOOD, BAD, APP].sort()]);
  },
);

it("a repair leaves an app alone that is written while it asks", async () => {
  const { store, damage } = await filledRegistry();
  await damage["a lost body"]();
  const confirm = () => put(store, BAD, "3.0.0", { owner: ACME }).then(() => true);
  expect(await store.repair({ confirm })).toMatchObject({ repaired: [], dropped: [] });
  expect((await store.getLatest(BAD, OWNER)).versionCount).toBe(3);
});

it.each([true, false])("a list of version summaries reads no body (cache: %s)", async (cache) => {
  const { store, open, redis, key } = await filledRegistry();
  const versions = await store.listVersions(BAD, OWNER);
  await redis.del(key("bodies"));
  const replica = await open(cache);
  expect(await replica.listVersionSummaries(BAD, OWNER)).toEqual(
    versions.map(({ id, version, digest, sourceRef, registeredAt }) => ({
      id,
      version,
      digest,
      sourceRef,
      registeredAt,
    })),
  );
  expect(await replica.listVersionSummaries(GOOD[0])).toHaveLength(1);
  expect(await replica.listVersionSummaries(BAD, STRANGER)).toEqual([]);
});
