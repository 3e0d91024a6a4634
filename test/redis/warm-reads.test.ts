// A read of an app that is in memory and unchanged never goes to Redis, whatever else its process does.
import { randomBytes } from "node:crypto";
import { expect, it } from "vitest";
import { sha256 } from "../../src/core/hash.ts";
import { createRegistry } from "../../src/index.ts";
import { APP, appVersion, FRESH, OTHER, put, putMany } from "../../src/testing/fixtures.ts";
import { client, openApps, proxyTo, server } from "../deployments/support.ts";
import { untilReplicated } from "../faults/pair.ts";

const LEASE = { maxStalenessMs: 2000 };

async function setUp(options = {}) {
  const redis = await server();
  const proxy = await proxyTo(redis);
  const near = await openApps({ url: redis.url, cache: false });
  await put(near, APP);
  const store = await openApps({ url: proxy.url, cache: LEASE, onError() {}, ...options });
  const registry = createRegistry({ store });
  await registry.get(APP);
  return { redis, proxy, near, store, registry };
}

/** Gives how often the warm app was not at hand while `work` ran. */
async function waitsDuring(registry, work) {
  let waits = 0;
  const look = () => registry.peek(APP) ?? waits++;
  const looking = setInterval(look, 1);
  await work(look).finally(() => clearInterval(looking));
  return waits;
}

it("its own writes, no-ops and refusals keep no read waiting, and are seen at once", async () => {
  const { registry, store, near } = await setUp();
  const waits = await waitsDuring(registry, async (look) => {
    for (let minor = 0; minor < 30; minor++) {
      if (minor % 3 === 0) await put(near, "com.example.third", `1.${minor}.0`);
      for (const write of [
        () => put(store, OTHER, `1.${minor}.0`),
        () => store.setLatest(OTHER, `1.${minor}.0`),
        () => store.setLatest(OTHER, "9.0.0").catch(() => {}),
      ]) {
        await write();
        look();
      }
      expect((await registry.listSummaries({ ids: [OTHER] })).items[0].version).toBe(`1.${minor}.0`);
    }
  });
  expect(waits).toBe(0);
});

it("a new watcher keeps no read waiting", async () => {
  const { registry, proxy } = await setUp();
  proxy.holdReplies();
  const watcher = registry.watch();
  expect(registry.peek(APP).id).toBe(APP);
  await watcher.return();
});

it("a bundle that takes longer than the timeout to arrive is loaded, and keeps no read waiting", async () => {
  const { registry, near, proxy } = await setUp({ timeoutMs: 1500 });
  const bundle = `export default "${randomBytes(1_500_000).toString("base64")}"`;
  const code = {
    bundle,
    sha256: sha256(bundle),
    sourceDigest: "",
    authHooks: [],
    triggerHooks: [],
    checkHasHook: [],
  };
  await near.putVersion({ version: appVersion(OTHER), code });
  await put(near, "com.example.small");
  proxy.throttle(600_000);
  const done = [];
  const waits = await waitsDuring(registry, async () => {
    const loading = registry.load(OTHER, FRESH).then((app) => done.push(app.code.sha256));
    await new Promise((resolve) => setTimeout(resolve, 200));
    done.push((await registry.get("com.example.small", FRESH)).id);
    await loading;
  });
  expect([waits, done]).toEqual([0, ["com.example.small", code.sha256]]);
});

it("a herd of cold reads on a slow link keeps no sync waiting, and Redis holds little of it", async () => {
  const { registry, near, proxy, redis } = await setUp({ timeoutMs: 1500 });
  const ids = await putMany(near, 600, { extra: "x".repeat(10_000) });
  await registry.get(APP, FRESH);
  const admin = client({ port: redis.port });
  await admin.config("RESETSTAT");
  proxy.holdReply("hmget");
  const herd = Promise.all(ids.map((id) => registry.get(id)));
  expect((await registry.get(APP, FRESH)).id).toBe(APP);
  const asked = Number(/cmdstat_hmget:calls=(\d+)/.exec(await admin.info("commandstats"))?.[1] ?? 0);
  expect(asked).toBeLessThan(250);
  proxy.heal();
  expect((await herd).map(({ id }) => id)).toEqual(ids);
});

it("while the mirror is rebuilt, reads are answered from Redis, and none goes back afterwards", async () => {
  const { registry, store, near, proxy, redis } = await setUp({ cache: { maxStalenessMs: 100 } });
  proxy.refuse();
  await putMany(near, 2000);
  await client({ port: redis.port }).xtrim("hotshelf:{hotshelf}:apps:log", "MAXLEN", 1);
  proxy.heal();
  proxy.delay(20);
  let readsMeanwhile = 0;
  for (let minor = 1; store.stats().rebuilds === 0 || !registry.peek(APP); minor++) {
    await put(near, APP, `1.${minor}.0`);
    expect((await registry.get(APP, FRESH)).latest.version).toBe(`1.${minor}.0`);
    if (store.stats().rebuilds === 0) readsMeanwhile++;
    expect((await registry.get(APP)).latest.version).toBe(`1.${minor}.0`);
  }
  expect(readsMeanwhile).toBeGreaterThan(0);
});

it("thousands of writes at once all land, with a distant Redis replica", async () => {
  const primary = await server();
  const way = await proxyTo(primary);
  await server(["--replicaof", "127.0.0.1", String(way.port)]);
  await untilReplicated(primary, 1);
  const store = await openApps({ url: primary.url });
  await put(store, APP);
  way.delay(10);
  await Promise.all(
    Array.from({ length: 3000 }, (_, index) =>
      store.patchOverlay(APP, { successor: `com.example.n${index}` }),
    ),
  );
  expect([store.stats().revision, await store.replicas()]).toEqual([3001, 1]);
});
