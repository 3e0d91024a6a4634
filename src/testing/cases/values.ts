import assert from "node:assert/strict";
import { digestDescription } from "../../apps/model/digest.ts";
import type { AppDescription } from "../../loader/types.ts";
import { needing } from "../case.ts";
import { APP, appVersion, FRESH, listed, put } from "../fixtures.ts";

const test = needing();

/** Valid JSON that one codec or another alters. */
const AWKWARD_JSON = [
  '{"z":1,"a":2,"empty":[{},[],"",null,false,0]}',
  '{"__proto__":{"polluted":true}}',
  '{"constructor":"c","toJSON":"t"}',
  '["\\ud800","a\\udfff","\\u0000","😀"]',
  '{"\\ud800":1}',
  `"\\ufeff${"long ".repeat(100)}"`,
  "[1e21,9007199254740991,-2147483649,4294967296,0.1,5e-324,1.7976931348623157e308]",
];

/** Changes every part of a value that can be changed. A frozen part is safe already. */
function scribbleOn(value: unknown): void {
  if (typeof value !== "object" || value === null) return;
  for (const [key, member] of Object.entries(value)) {
    scribbleOn(member);
    Reflect.set(value, key, "scribble");
  }
  Reflect.set(value, "added", "scribble");
}

export const valueCases = [
  test("a manifest comes back bit-identical, key order included", async ({ store, replica }) => {
    const reader = await replica();
    for (const [index, json] of AWKWARD_JSON.entries()) {
      const version = appVersion(APP, `1.0.${index}`, { extra: JSON.parse(json) });
      await store.putVersion({ version });
      for (const each of [store, reader]) {
        const stored = await each.getVersion(APP, version.version, FRESH);
        assert.ok(stored);
        assert.equal(JSON.stringify(stored.manifest), JSON.stringify(version.manifest));
        assert.equal(digestDescription(stored), version.digest);
      }
    }
  }),

  test("signature, attestations, triggers, health checks and interfaces are kept", async ({
    store,
    replica,
  }) => {
    const reserved = { signature: { alg: "none", value: "not checked" }, attestations: [{ any: ["shape"] }] };
    const parts: Partial<AppDescription> = {
      auth: [{ key: "token", type: "bearer" }],
      triggers: [{ key: "created", type: "webhook" }],
      health: [{ key: "api", kind: "service" }],
      interfaces: [{ interfaceId: "blob-store@1", methods: {} }],
    };
    const version = { ...appVersion(APP, "1.0.0", reserved, parts), ...reserved };
    await store.putVersion({ version });
    assert.deepEqual(await (await replica()).getVersion(APP, "1.0.0", FRESH), version);
  }),

  test("immutable: changing an argument after a write changes no read", async ({ store }) => {
    const version = appVersion(APP);
    const patch = { maturity: "beta" as const };
    await store.putVersion({ version });
    await store.patchOverlay(APP, patch);
    assert.ok(!Object.isFrozen(version.manifest), "The caller's own object stays the caller's.");
    scribbleOn([version, patch]);
    const app = await store.getLatest(APP);
    assert.deepEqual([app?.latest, app?.overlay], [appVersion(APP), { maturity: "beta" }]);
  }),

  test("immutable: changing a result changes no later read", async ({ store }) => {
    scribbleOn([await put(store, APP), await put(store, APP)]);
    scribbleOn(await store.patchOverlay(APP, { maturity: "beta" }));
    const readAll = () =>
      Promise.all([
        store.getLatest(APP),
        store.getVersion(APP, "1.0.0"),
        store.listVersions(APP),
        store.listLatest({}),
        store.listLatest({ ids: [APP] }),
        store.listSummaries?.({ counts: true }),
        store.resolve?.(APP, "*"),
        store.locate?.(APP, undefined),
      ]);
    const before = JSON.stringify(await readAll());
    scribbleOn(await readAll());
    assert.equal(JSON.stringify(await readAll()), before);
    assert.deepEqual(await store.getVersion(APP, "1.0.0"), appVersion(APP));
    assert.deepEqual(await listed(store, { maturity: "beta", category: "other" }), [APP]);
  }),

  test("a name that objects inherit is no app, version or category", async ({ store }) => {
    await put(store, APP);
    for (const name of ["__proto__", "constructor", "", "*"]) {
      assert.equal(await store.getLatest(name), undefined);
      assert.equal(await store.getVersion(APP, name), undefined);
      assert.deepEqual(await store.listVersions(name), []);
      assert.deepEqual(await listed(store, { ids: [name] }), []);
    }
    assert.deepEqual(await listed(store, { category: "constructor" }), []);
  }),
];
