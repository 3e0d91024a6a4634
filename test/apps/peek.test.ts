import { describe, expect, it } from "vitest";
import { createRegistry, MemoryDataStore } from "../../src/index.ts";
import { ACME, APP, FRESH, GLOBEX, OTHER, put } from "../../src/testing/fixtures.ts";
import { openApps, proxyTo, server } from "../deployments/support.ts";
import { ping, writeApp } from "./support/folders.ts";
import { connect } from "./support/stores.ts";

const sources = { ownersMayUseLocal: true };

describe.each([
  ["memory", async () => new MemoryDataStore()],
  ["Redis", () => connect({ cache: { maxStalenessMs: 60_000 } })],
])("%s", (_name, open) => {
  it("peek and peekLoaded give what get and load do, under the same scope and policy", async () => {
    const store = await open();
    const registry = createRegistry({ store, sources });
    await registry.register(writeApp());
    await registry.register(writeApp({ id: OTHER }), { owner: ACME });
    expect(registry.peekLoaded(APP)).toBeUndefined();
    for (const [peek, read] of [
      [registry.peek, registry.get],
      [registry.peekLoaded, registry.load],
    ]) {
      for (const [id, opts] of [
        [APP],
        [APP, { caller: GLOBEX }],
        [OTHER, { caller: ACME }],
        [OTHER, { unscoped: true }],
      ]) {
        const result = await read(id, opts);
        const { hits } = store.stats();
        expect(peek(id, opts)).toBe(result);
        expect(store.stats().hits).toBe(hits + 1);
      }
      const hidden = [
        [OTHER],
        [OTHER, { caller: GLOBEX }],
        [APP, { policy: { blocked: [APP] } }],
        [APP, FRESH],
        ["com.example.none"],
        ["__proto__"],
      ];
      for (const [id, opts] of hidden) expect(peek(id, opts)).toBeUndefined();
      for (const opts of [{ tenant: "acme" }, { caller: { subject: "ann" } }, { policy: { blockd: [] } }])
        expect(() => peek(APP, opts)).toThrow(expect.objectContaining({ code: "invalid_query" }));
    }
  });

  it("peekLoaded follows each range, and every write", async () => {
    const registry = createRegistry({ store: await open() });
    for (const version of ["1.0.0", "1.1.0", "2.0.0"]) await registry.register(writeApp({ version }));
    const hot = async (version) =>
      (registry.peekLoaded(APP, { version }) ?? (await registry.load(APP, { version }))).manifest.version;
    const all = async () => [
      await hot("^1"),
      await hot("^1"),
      await hot(undefined),
      await hot("1.0.0"),
      await hot("^1"),
    ];
    expect([await all(), await all()]).toEqual(Array(2).fill(["1.1.0", "1.1.0", "2.0.0", "1.0.0", "1.1.0"]));
    await registry.setWithdrawn(APP, "1.1.0", true);
    expect(await hot("^1")).toBe("1.0.0");
    await registry.unregister(APP, { allVersions: true });
    await registry.register(writeApp({ id: OTHER, reply: "takes its slot" }));
    expect([
      registry.peekLoaded(APP, { version: "^1" }),
      registry.peekLoaded(OTHER, { version: "^1" }),
    ]).toEqual([undefined, undefined]);
    expect(await ping(await registry.load(OTHER, { version: "^1" }))).toBe("takes its slot");
  });
});

it("bounded staleness: neither answers once the lease has run out", async () => {
  const proxy = await proxyTo(await server());
  const registry = createRegistry({
    store: await openApps({ url: proxy.url, cache: { maxStalenessMs: 300 }, onError() {} }),
  });
  await registry.register(writeApp());
  await expect.poll(async () => (await registry.load(APP)) === registry.peekLoaded(APP)).toBe(true);
  proxy.silence();
  // No timer runs meanwhile.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 301);
  expect([registry.peek(APP), registry.peekLoaded(APP)]).toEqual([undefined, undefined]);
});

it("they give undefined without a mirror, and where a host's code answers the read", async () => {
  class Guarded extends MemoryDataStore {
    getLatest(id, opts) {
      return super.getLatest(id, opts);
    }
  }
  const inner = new MemoryDataStore();
  const own = { putVersion: (input) => inner.putVersion(input), getLatest: (id) => inner.getLatest(id) };
  for (const store of [await connect({ cache: false }), new Guarded(), own]) {
    await put(store, APP);
    const registry = createRegistry({ store });
    expect((await registry.get(APP)).id).toBe(APP);
    expect([registry.peek(APP), registry.peekLoaded(APP)]).toEqual([undefined, undefined]);
  }
});
