import { expect, it } from "vitest";
import { createEntryRegistry } from "../../src/entries/index.ts";
import {
  APP,
  FRESH,
  latestOf,
  OTHER,
  outwait,
  put,
  putVersions,
  refused,
} from "../../src/testing/fixtures.ts";
import { createEntry, entryIds, openApps, openEntries, openEntryStore, proxyTo, server } from "./support.ts";

async function deployment(options = {}) {
  const redis = await server();
  const proxy = await proxyTo(redis);
  const own = { url: proxy.url, onError() {}, ...options };
  const [store, entryStore] = [await openApps(own), await openEntryStore(own)];
  const entries = createEntryRegistry({ store: entryStore });
  await putVersions(store, "1.0.0", "2.0.0");
  await createEntry(entries, "app:one");
  return { redis, proxy, store, entryStore, entries };
}

it("close lets each write that has begun finish, and takes no new one", async () => {
  const { redis, proxy, store, entryStore, entries } = await deployment();
  const changes = (await entries.snapshot()).changes().create({ id: "app:two", kind: "item" });
  proxy.delay(150);
  const writes = [
    put(store, OTHER),
    put(store, APP),
    store.setLatest(APP, "1.0.0", { policy: {} }),
    changes.apply(),
  ];
  const closing = Promise.all([store.close(), entryStore.close()]);
  await refused("unavailable", put(store, APP, "3.0.0"));
  await closing;
  expect(await Promise.all(writes)).toMatchObject([
    { registered: true },
    { registered: false },
    undefined,
    { id: 2 },
  ]);
  expect(await latestOf(await openApps({ url: redis.url }))).toBe("1.0.0");
  expect(await entryIds(await openEntries({ url: redis.url }))).toEqual(["app:one", "app:two"]);
});

it("a write that is held up past close cannot land over a later one", async () => {
  const { redis, proxy, store } = await deployment({ timeoutMs: 500 });
  proxy.holdRequests();
  const failure = refused("unavailable", store.setLatest(APP, "1.0.0"));
  await outwait(20);
  await store.close();
  proxy.heal();
  expect(await failure).toContain("cannot land later");
  await outwait(50);
  expect(await latestOf(await openApps({ url: redis.url }), FRESH)).toBe("2.0.0");
});

it("a handler that closes the store does not hang its write", async () => {
  const { entryStore, entries } = await deployment({ timeoutMs: 300 });
  await entries.listen("closer", { add: () => entryStore.close() });
  await refused(
    "UNAVAILABLE",
    (await entries.snapshot()).changes().create({ id: "app:two", kind: "closer" }).apply(),
  );
});
