import { Redis } from "ioredis";
import { expect, onTestFinished, test, vi } from "vitest";
import { createRegistry } from "../../src/index.ts";
import { ACME, appVersion, put } from "../../src/testing/fixtures.ts";
import { connect } from "../apps/support/stores.ts";
import { redisUrl, uniqueNamespace } from "../support/index.ts";

const HELLO = "com.example.hello";
const ALL = { unscoped: true };

async function filledRegistry() {
  const namespace = uniqueNamespace();
  const store = await connect({ namespace, cache: false, onError() {} });
  await createRegistry({ store }).register("examples/apps/hello");
  await put(store, "com.example.two", "1.0.0", { owner: ACME });
  await put(store, "com.example.two", "2.0.0", { owner: ACME });
  const redis = new Redis(redisUrl());
  onTestFinished(() => redis.disconnect());
  return { namespace, store, redis, key: (name) => `hotshelf:{${namespace}}:apps:${name}` };
}

/** What each read gives on a new store: its answer, or the code of its error. */
async function readEverything(namespace, cache) {
  const reads = [
    (registry) => registry.get(HELLO),
    (registry) => registry.get("com.example.two", ALL),
    (registry) => registry.list({}, ALL),
    (registry) => registry.listSummaries({ sort: "recent", counts: true }, ALL),
    (registry) => registry.list({ ids: [HELLO, "com.example.two"] }, ALL),
    (registry) => registry.listVersions("com.example.two", ALL),
    (registry) => registry.getVersion("com.example.two", "1.0.0", ALL),
    (registry) => registry.load(HELLO),
  ];
  const opening = connect({ namespace, cache, onError() {} }).then((store) => createRegistry({ store }));
  return Promise.all(reads.map((read) => opening.then(read).catch((error) => error.code ?? error)));
}

const PAGES = [2, 3];
/** A repair is a change, which moves an app in the order of recency. */
const withoutTimes = (outcomes) =>
  JSON.stringify(outcomes, (key, value) => {
    if (key === "items") return value.toSorted((a, b) => a.id.localeCompare(b.id));
    return key === "updatedAt" ? undefined : value;
  });

const fieldsOf = async (redis, key) => (await redis.hkeys(key)).filter((field) => field !== "~");
const membersOf = async (redis, key) => (await redis.zrange(key, 0, -1)).filter((member) => member !== "~");

async function eachField(redis, key, change) {
  const fields = await fieldsOf(redis, key);
  const values = await redis.hmgetBuffer(key, ...fields);
  for (const [index, field] of fields.entries()) await redis.hset(key, field, change(values, index));
}

const flip = (at) => (redis, key) =>
  eachField(redis, key, (values, index) => {
    values[index][Math.floor((values[index].length - 1) * at)] ^= 1;
    return values[index];
  });

const HASH_DAMAGE = {
  "an early byte changed": flip(0.15),
  "the last byte changed": flip(1),
  "records emptied": (redis, key) => eachField(redis, key, () => ""),
  "records removed": async (redis, key) => redis.hdel(key, ...(await fieldsOf(redis, key))),
};
const SWAP = {
  "records swapped": (redis, key) => eachField(redis, key, (values, index) => values.at(index - 1)),
};
const SET_DAMAGE = {
  "members removed": async (redis, key) => redis.zrem(key, ...(await membersOf(redis, key))),
  "a stray member": (redis, key) => redis.zadd(key, 0, "\0zzz\0com.example.ghost"),
};
const KEY_DAMAGE = {
  "the key deleted": (redis, key) => redis.del(key),
  "the key overwritten": (redis, key) => redis.set(key, "something else"),
};
const DAMAGE = [
  ...["rows", "versions", "bodies"].map((name) => [name, { ...HASH_DAMAGE, ...SWAP }]),
  ["code", HASH_DAMAGE],
  ...["by-name", "by-recency", "version-order"].map((name) => [name, SET_DAMAGE]),
].flatMap(([name, kinds]) => Object.entries({ ...kinds, ...KEY_DAMAGE }).map((kind) => [name, ...kind]));

test.each(DAMAGE)(
  "%s with %s: verify names it, no read is wrong, and repair ends it",
  async (name, kind, damage) => {
    const { namespace, store, redis, key } = await filledRegistry();
    const sound = await readEverything(namespace, false);
    expect(await store.verify()).toEqual([]);

    await damage(redis, key(name));
    expect((await store.verify()).join("\n")).toMatch(/com\.example\.|hotshelf:\{/);
    for (const cache of [false, true]) {
      for (const [index, outcome] of (await readEverything(namespace, cache)).entries()) {
        // A page may leave a damaged app out.
        if (PAGES.includes(index) && outcome.items)
          expect(sound[index].items).toEqual(expect.arrayContaining(outcome.items));
        else if (outcome !== "storage_error") expect(outcome).toEqual(sound[index]);
      }
    }

    const confirm = vi.fn(() => true);
    const { repaired, dropped, remaining } = await store.repair({ confirm });
    expect([repaired.length > 0, remaining, confirm.mock.calls.flat(2)]).toEqual([true, [], dropped]);
    const isDerived = name !== "bodies" && name !== "code";
    if (kind !== "the key overwritten") expect(dropped.length === 0).toBe(isDerived);
    for (const cache of [false, true]) {
      const outcomes = await readEverything(namespace, cache);
      expect(outcomes).not.toContain("storage_error");
      if (isDerived) expect(withoutTimes(outcomes)).toEqual(withoutTimes(sound));
    }
  },
);

test.each(["head", "log", "rows", "bodies"])(
  "atomic: without its %s key a registry takes no write",
  async (name) => {
    const { store, redis, key } = await filledRegistry();
    await redis.del(key(name));
    const before = await redis.zcard(key("by-name"));
    await expect(put(store, "com.example.new")).rejects.toMatchObject({ code: "storage_error" });
    expect(await redis.zcard(key("by-name"))).toBe(before);
  },
);

test("a write does not reseal a damaged row", async () => {
  const { store, redis, key } = await filledRegistry();
  await flip(0.15)(redis, key("rows"));
  await expect(store.patchOverlay(HELLO, { maturity: "beta" })).rejects.toMatchObject({
    code: "storage_error",
    message: expect.stringContaining(`data of "${HELLO}"`),
  });
});

test("verify names a description that does not match its digest", async () => {
  const { store } = await filledRegistry();
  await store.putVersion({ version: { ...appVersion("com.example.odd"), digest: "0".repeat(64) } });
  expect(await store.verify()).toEqual([
    'The description of "com.example.odd" 1.0.0 does not match its digest.',
  ]);
});

test("verify finds nothing in an empty registry, or in one that is being written", async () => {
  const namespace = uniqueNamespace();
  const [store, writer] = await Promise.all([connect({ namespace, cache: false }), connect({ namespace })]);
  expect(await store.verify()).toEqual([]);
  let writing = true;
  const churn = (async () => {
    for (let step = 0; writing; step++) {
      await put(writer, `com.example.n${step % 7}`, `1.0.${step}`, { displayName: `App ${step}` });
      if (step % 3 === 0) await writer.remove(`com.example.n${step % 7}`, { allVersions: true });
    }
  })();
  for (let round = 0; round < 20; round++) expect(await store.verify()).toEqual([]);
  writing = false;
  await churn;
});

test("a newer storage format is refused, for reads and writes", async () => {
  const { namespace, store, redis, key } = await filledRegistry();
  await redis.set(key("head"), "3 in a layout of its own");
  const newer = { code: "storage_error", message: expect.stringContaining("storage format 3") };
  await expect(connect({ namespace })).rejects.toMatchObject(newer);
  await expect(store.getLatest(HELLO)).rejects.toMatchObject(newer);
  await expect(put(store, "com.example.new")).rejects.toMatchObject(newer);
});

test("removing an app with many versions leaves none of its records behind", async () => {
  const { store, redis, key } = await filledRegistry();
  await Promise.all(Array.from({ length: 450 }, (_, patch) => put(store, HELLO, `2.0.${patch}`)));
  expect(await store.remove(HELLO, { allVersions: true })).toBe(451);
  await store.remove("com.example.two", { allVersions: true, unscoped: true });
  for (const name of ["rows", "versions", "bodies", "code"])
    expect(await fieldsOf(redis, key(name))).toEqual([]);
  for (const name of ["by-name", "by-recency", "version-order", "to-sweep"]) {
    expect(await membersOf(redis, key(name))).toEqual([]);
  }
});
