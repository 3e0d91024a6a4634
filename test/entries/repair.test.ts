import { Redis } from "ioredis";
import { expect, onTestFinished, test, vi } from "vitest";
import { createEntryRegistry } from "../../src/entries/index.ts";
import { redisUrl, uniqueNamespace } from "../support/index.ts";
import { change, connect, create, entry, ids } from "./harness.ts";

/** v1 to v3 add an entry each, v4 forks from v2, and the rest rewrite a large entry until there is a checkpoint. */
async function filledRegistry(rewrites) {
  const options = { url: redisUrl(), namespace: uniqueNamespace(), onError() {} };
  const open = async (cache = true) => {
    const store = await connect({ ...options, cache });
    return Object.assign(createEntryRegistry({ store, onError() {} }), { store });
  };
  const live = await open();
  for (const name of ["one", "two", "three"]) await create(live, entry(`a:${name}`));
  await live.applyVersion(2);
  await create(live, entry("a:large"));
  for (let step = 0; step < rewrites; step++)
    await change(live, (changes) => changes.update(entry("a:large", {}, `${step} `.repeat(10_000))));
  const redis = new Redis(redisUrl());
  onTestFinished(() => redis.disconnect());
  const key = `hotshelf:{${options.namespace}}:entries:records`;
  async function damage(pattern) {
    const fields = (await redis.hkeys(key)).filter((field) => pattern.test(field));
    expect(fields).not.toEqual([]);
    for (const field of fields) await redis.hset(key, field, Buffer.of(0xff, 0xfe));
  }
  const stateOf = async (entries) => (await entries.snapshot()).entries();
  return {
    live,
    open,
    damage,
    stateOf,
    redis,
    key,
    operator: (await open(false)).store,
    before: await stateOf(live),
  };
}

test.each([/^head$/, /^stamp$/, /^fork:/, /^checkpoint:[^:]+$/, /^checkpoint:.+:0$/])(
  "the record %s is derived again, with nothing dropped",
  async (pattern) => {
    const { live, open, damage, stateOf, operator, before } = await filledRegistry(6);
    await damage(pattern);
    expect(await operator.verify()).not.toEqual([]);
    const confirm = vi.fn();
    expect(await operator.repair({ confirm })).toMatchObject({ dropped: [], remaining: [] });
    expect(confirm).not.toHaveBeenCalled();
    for (const entries of [live, await open()])
      expect([await stateOf(entries), (await entries.versions()).length]).toEqual([before, 11]);
  },
);

test("a damaged record of a rollback is dropped, and the others stay", async () => {
  const { live, damage, operator } = await filledRegistry(0);
  await live.applyVersion(1, { by: "bo" });
  await damage(/^rollback:0$/);
  expect(await operator.repair()).toMatchObject({
    dropped: ["The record of 1 of the rollbacks."],
    remaining: [],
  });
  expect(await (await live.history()).rollbacks()).toMatchObject([{ from: 4, to: 1, by: "bo" }]);
});

test("a damaged checkpoint costs no read", async () => {
  const { open, damage, stateOf, before } = await filledRegistry(6);
  await damage(/^checkpoint:/);
  expect(await stateOf(await open())).toEqual(before);
});

test.each([
  ["behind a checkpoint", 6, 2, ["a:large", "a:one", "a:two"]],
  ["on another branch", 1, 3, ["a:large", "a:one", "a:two"]],
  ["that the head needs", 1, 2, ["a:large", "a:one"]],
])(
  "a damaged version %s ends the history, and the entries that can be read stay",
  async (_, rewrites, version, left) => {
    const { live, open, damage, stateOf, operator, before } = await filledRegistry(rewrites);
    await damage(new RegExp(`^version:${version}$`));
    expect((await operator.repair({ confirm: () => false })).remaining).toHaveLength(1);
    const { dropped, remaining } = await operator.repair();
    expect([dropped[0], dropped.length, remaining]).toEqual([
      `The versions v${version} to v${4 + rewrites}.`,
      4 - left.length,
      [],
    ]);
    for (const entries of [live, await open()]) {
      expect(ids(await stateOf(entries))).toEqual(left);
      expect(before).toEqual(expect.arrayContaining(await stateOf(entries)));
    }
    expect((await create(live, entry("a:next"))).id).toBe(version + 1);
    expect(await operator.verify()).toEqual([]);
  },
);

test("a registry that has lost all its records starts again only with leave", async () => {
  const { live, stateOf, operator, redis, key } = await filledRegistry(0);
  await redis.del(key);
  expect((await operator.repair({ confirm: () => false })).remaining).not.toEqual([]);
  expect(await operator.repair()).toMatchObject({
    dropped: expect.arrayContaining(["The versions v1 to v4."]),
    remaining: [],
  });
  expect(await stateOf(live)).toEqual([]);
});

test("the rollbacks outlast a head that is lost together with its log", async () => {
  const { open, damage, operator, redis, key } = await filledRegistry(0);
  await damage(/^head$/);
  await redis.xtrim(key.replace("records", "log"), "MAXLEN", 0);
  expect(await operator.repair()).toMatchObject({ remaining: [] });
  expect(await (await (await open()).history()).rollbacks()).toMatchObject([{ from: 3, to: 2 }]);
});

test("records that are older than the change log fail a write, and are repaired", async () => {
  const { live, stateOf, operator, redis, key } = await filledRegistry(0);
  const backup = await redis.dumpBuffer(key);
  await create(live, entry("a:lost"));
  await redis.restore(key, 0, backup, "REPLACE");
  await expect(create(live, entry("a:next"))).rejects.toMatchObject({ code: "INTERNAL" });
  expect(await operator.repair()).toMatchObject({
    dropped: expect.arrayContaining(["The versions v5 to v5."]),
    remaining: [],
  });
  await create(live, entry("a:next"));
  expect(ids(await stateOf(live))).toEqual(["a:large", "a:next", "a:one", "a:two"]);
});

test("records that are newer than the change log lose nothing in a repair", async () => {
  const { live, open, stateOf, operator, redis, key } = await filledRegistry(0);
  const logKeys = ["head", "log"].map((name) => key.replace(/records$/, name));
  const backups = await Promise.all(logKeys.map((name) => redis.dumpBuffer(name)));
  await create(live, entry("a:kept"));
  for (const [index, name] of logKeys.entries()) await redis.restore(name, 0, backups[index], "REPLACE");
  expect(await operator.repair()).toMatchObject({ dropped: [], remaining: [] });
  expect(ids(await stateOf(await open()))).toContain("a:kept");
});
