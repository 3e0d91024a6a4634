import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { checkSizes, copyAppData } from "../../src/apps/model/validate.ts";
import { sha256 } from "../../src/core/hash.ts";
import { createRegistry, MemoryDataStore } from "../../src/index.ts";
import { APP, appVersion, listed, refused } from "../../src/testing/fixtures.ts";
import { uniqueNamespace } from "../support/index.ts";
import { writeApp } from "./support/folders.ts";
import { eightMethodStore } from "./support/model-store.ts";
import { connect } from "./support/stores.ts";

vi.mock("../../src/apps/model/validate.ts", { spy: true });

const categories = Array.from({ length: 4000 }, (_, index) => `c${index}`);
const emptyObjects = Array.from({ length: 60_000 }, () => ({}));
const hooks = { authHooks: [], triggerHooks: [], checkHasHook: [] };
const code = { bundle: "", sha256: sha256(""), sourceDigest: "", ...hooks };

it("the loader refuses too many values or categories, on a host's own store too", async () => {
  const registry = createRegistry({ store: eightMethodStore() });
  const dir = writeApp();
  const action = `{ key: "a", type: "read", title: "A", execute() {}, params: Array(60_000).fill({}) }`;
  writeFileSync(join(dir, "index.ts"), `export default { actions: [${action}] };`);
  expect(await refused("too_large", registry.register(dir))).toContain("more than 50000 values");
  const crowded = registry.register(writeApp({ categories }));
  expect(await refused("too_large", crowded)).toContain("more than 32 categories");
});

it("the data beside an app's code is limited too", async () => {
  const input = { version: appVersion(APP), code: { ...code, ownPorts: emptyObjects } };
  await refused("too_large", new MemoryDataStore().putVersion(input));
});

it("an app that was stored before the limits still opens", async () => {
  const namespace = uniqueNamespace();
  const version = appVersion(APP, "1.0.0", {
    categories,
    displayName: "n".repeat(3000),
    extra: emptyObjects,
  });
  vi.mocked(copyAppData).mockReturnValueOnce(version);
  vi.mocked(checkSizes).mockReturnValueOnce();
  await (await connect({ namespace })).putVersion({ version, code });
  const store = await connect({ namespace });
  expect(await listed(store, { category: "c3999", q: "nnn" })).toEqual([APP]);
  expect((await createRegistry({ store }).load(APP)).manifest.extra).toHaveLength(60_000);
});

it("such an app also loads from its source, where no code is stored", async () => {
  const registry = createRegistry({ store: eightMethodStore() });
  vi.mocked(checkSizes).mockReturnValueOnce();
  await registry.register(writeApp({ categories }));
  expect((await registry.load(APP)).manifest.categories).toHaveLength(4000);
});
