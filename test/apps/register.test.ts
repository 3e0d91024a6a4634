import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, it } from "vitest";
import {
  createRegistry,
  digestDescription,
  MAX_IDS_PER_QUERY,
  MAX_PAGE_SIZE,
  mayUseHostCapabilities,
  RegistryError,
} from "../../src/index.ts";
import {
  ACME,
  ANN,
  APP,
  GLOBEX,
  idsOf,
  listed,
  OTHER,
  putMany,
  refused,
} from "../../src/testing/fixtures.ts";
import { hostLoadedApp, ping, temporaryFolder, writeApp } from "./support/folders.ts";
import { eightMethodStore } from "./support/model-store.ts";
import { STORES } from "./support/stores.ts";

const sources = { ownersMayUseLocal: true };

it("the digest is the sha-256 of canonical JSON, over manifest, actions and auth alone", () => {
  const manifest = { b: [2, 1, { z: null, y: "é" }], a: 1e21, gone: undefined, 10: 0, 9: 0 };
  const canonical =
    '{"actions":[],"auth":[],"manifest":{"10":0,"9":0,"a":1e+21,"b":[2,1,{"y":"é","z":null}]}}';
  expect(digestDescription({ manifest, actions: [], auth: [], triggers: [{ key: "t" }] })).toBe(
    createHash("sha256").update(canonical).digest("hex"),
  );
});

it("the RFC's limits are exported", () => {
  expect([MAX_PAGE_SIZE, MAX_IDS_PER_QUERY]).toEqual([200, 100]);
});

describe.each(STORES)("%s", (_, open) => {
  const openRegistry = async (options?) => createRegistry({ store: (await open())[0], ...options });

  it("register stores a local version under its digest and absolute path, once", async () => {
    const registry = await openRegistry({ now: () => new Date("2020-02-02T02:02:02Z") });
    const dir = writeApp();
    const first = await registry.register(`file:${relative(".", dir)}`);
    expect(first).toMatchObject({ registered: true, latestAdvanced: true, codeChanged: false });
    expect(first.version).toMatchObject({
      id: APP,
      version: "1.0.0",
      digest: digestDescription(first.version),
      registeredAt: "2020-02-02T02:02:02.000Z",
      actions: [{ key: "ping" }],
    });
    expect(first.version.origin).toEqual({ kind: "local" });
    expect(first.version.sourceRef.replace(/^file:/, "")).toBe(dir);
    expect(await registry.register(writeApp())).toEqual({
      ...first,
      registered: false,
      latestAdvanced: false,
    });
    await refused("version_conflict", registry.register(writeApp({ description: "Changed." })));
    expect(await registry.listVersions(APP)).toEqual([first.version]);
  });

  it("other code under the same description is reported and not stored", async () => {
    const registry = await openRegistry();
    await registry.register(writeApp());
    expect(await registry.register(writeApp({ reply: "changed" }))).toMatchObject({
      registered: false,
      codeChanged: true,
    });
    expect(await ping(await registry.load(APP))).toBe("pong");
  });

  it("a version is staged, promoted, given a lifecycle and removed", async () => {
    const registry = await openRegistry();
    await registry.register(writeApp());
    const staged = await registry.register(writeApp({ version: "2.0.0" }), { promote: false });
    expect(staged.latestAdvanced).toBe(false);
    await registry.setLatest(APP, "2.0.0");
    expect((await registry.get(APP)).latest).toEqual(staged.version);
    await registry.setMaturity(APP, "deprecated");
    await registry.setSuccessor(APP, OTHER);
    expect(await registry.setVisibility(APP, "private")).toEqual({
      maturity: "deprecated",
      successor: OTHER,
      visibility: "private",
    });
    expect(await registry.setMaturity(APP, null)).toEqual({ successor: OTHER, visibility: "private" });
    expect(await registry.list()).toEqual({ items: [] });
    expect((await registry.load(APP)).manifest.version).toBe("2.0.0");
    await refused("invalid_query", registry.unregister(APP, {}));
    expect(await registry.unregister(APP, { version: "2.0.0" })).toEqual({ removed: 1 });
    await refused("no_versions_remaining", registry.unregister(APP, { version: "1.0.0" }));
    expect(await registry.unregister(APP, { allVersions: true })).toEqual({ removed: 1 });
  });

  it("isolated: every operation of the registry carries the caller's scope", async () => {
    const registry = await openRegistry({ sources });
    const dir = writeApp();
    await registry.register(dir, { owner: ACME });
    await refused("id_taken", registry.register(dir));
    const reads = async (opts) => [
      await registry.get(APP, opts),
      await registry.getVersion(APP, "1.0.0", opts),
      await registry.resolve(APP, "*", opts),
      ...(await registry.listVersions(APP, opts)),
      ...(await registry.list({}, opts)).items,
      ...(await registry.listSummaries({}, opts)).items,
    ];
    expect(await reads({ caller: ANN })).toMatchObject(Array(6).fill({ id: APP }));
    expect(await reads({ caller: GLOBEX })).toEqual([undefined, undefined, undefined]);
    const writes = (opts) => [
      () => registry.setLatest(APP, "1.0.0", opts),
      () => registry.setMaturity(APP, "beta", opts),
      () => registry.setVisibility(APP, "private", opts),
      () => registry.setSuccessor(APP, OTHER, opts),
      () => registry.refresh(APP, opts),
      () => registry.unregister(APP, { allVersions: true, ...opts }),
    ];
    for (const write of writes({ caller: GLOBEX })) await refused("unknown_app", write());
    for (const write of writes({ caller: ANN })) await refused("forbidden", write());
    for (const write of writes({ caller: ACME })) await write();
    expect(await registry.get(APP, { unscoped: true })).toBeUndefined();
  });

  it("watch and stats follow a registration on another replica", async () => {
    const [store, replica] = await open();
    const { revision } = replica.stats();
    const watcher = createRegistry({ store: replica, sources }).watch({ caller: ACME });
    await createRegistry({ store, sources }).register(writeApp(), { owner: ACME });
    expect((await watcher.next()).value).toEqual({ type: "registered", id: APP });
    expect(replica.stats()).toMatchObject({ revision: revision + 1, rebuilds: 0 });
    await watcher.return();
  });
});

it.each(["federated", { kind: "federated", upstream: "elsewhere" }])(
  "origin %j is refused",
  async (origin) => {
    const registry = createRegistry();
    await refused("unsupported_origin", registry.register(writeApp(), { origin }));
    expect(await registry.get(APP)).toBeUndefined();
  },
);

it("files saved with a byte-order mark and CRLF are the same app with the same code", async () => {
  const registry = createRegistry();
  await registry.register(writeApp());
  const dir = writeApp();
  for (const path of [join(dir, "package.json"), join(dir, "index.ts")]) {
    writeFileSync(path, `\ufeff${readFileSync(path, "utf8").replaceAll("\n", "\r\n")}`);
  }
  expect(await registry.register(dir)).toMatchObject({ registered: false, codeChanged: false });
});

it.each([
  ["package.json", "{", /package\.json/],
  ["index.ts", "export default {", /index\.ts/],
  ["index.ts", 'throw new Error("no luck")', /no luck/],
])("a broken %s is named, and nothing is written", async (file, text, cause) => {
  const registry = createRegistry();
  const dir = writeApp();
  writeFileSync(join(dir, file), text);
  const error = await registry.register(dir).catch((reason) => reason);
  expect(error).toBeInstanceOf(RegistryError);
  expect(error).toMatchObject({
    code: "invalid_app",
    retryable: false,
    message: expect.stringMatching(cause),
  });
  expect(await registry.list()).toEqual({ items: [] });
});

it("a missing folder is a source_error that names it", async () => {
  const registration = createRegistry().register(join(temporaryFolder(), "absent"));
  expect(await refused("source_error", registration)).toContain("absent");
});

it("an owner may not read the host's disk unless the host allows it", async () => {
  const [store] = await STORES[0][1]();
  const [strict, lenient] = [createRegistry({ store }), createRegistry({ store, sources })];
  const dir = writeApp();
  const denied = {
    code: "forbidden",
    message: expect.stringContaining("ownersMayUseLocal"),
  };
  for (const ref of [dir, `file:${dir}`, `${dir}-absent`]) {
    await expect(strict.register(ref, { owner: ACME })).rejects.toMatchObject(denied);
    await expect(strict.registerPack(ref, { owner: ANN })).rejects.toMatchObject(denied);
  }
  await lenient.register(dir, { owner: ACME });
  for (const opts of [{ caller: ACME }, { unscoped: true }])
    await expect(strict.refresh(APP, opts)).rejects.toMatchObject(denied);
  expect(await ping(await strict.load(APP, { caller: ACME }))).toBe("pong");
});

it("only a global app may use the host's capabilities", async () => {
  const registry = createRegistry({ sources });
  for (const [index, owner] of [{}, ACME, ANN].entries())
    await registry.register(writeApp({ id: `app.n${index}` }), { owner });
  const { items } = await registry.list({}, { caller: ANN });
  expect(items.map((app) => mayUseHostCapabilities(app))).toEqual([true, false, false]);
});

it("transformManifest decides what is digested, stored and loaded", async () => {
  const transformManifest = async ({ loadedApp, manifest }) => ({
    ...manifest,
    signature: [...loadedApp.actions.keys()],
  });
  const registry = createRegistry({ transformManifest });
  const { version } = await registry.register(writeApp());
  expect([version.manifest.signature, version.digest]).toEqual([["ping"], digestDescription(version)]);
  expect((await registry.load(APP)).manifest).toEqual(version.manifest);
});

it("resolveSource and loadAppFn replace the built-in loader", async () => {
  const registry = createRegistry({
    resolveSource: async (ref) => `/resolved/${ref}`,
    loadAppFn: async (dir) => hostLoadedApp(dir),
  });
  expect((await registry.register("vault:app")).version.sourceRef).toBe("vault:app");
  expect((await registry.load(APP)).code.dir).toBe("/resolved/vault:app");
});

describe("on a store with only the RFC's eight methods", () => {
  it("global apps register, list, resolve and load", async () => {
    const registry = createRegistry({ store: eightMethodStore() });
    for (const version of ["1.0.0", "2.0.0"]) await registry.register(writeApp({ version, reply: version }));
    expect(idsOf(await registry.list())).toEqual([APP]);
    expect(await registry.listSummaries({ counts: true })).toMatchObject({
      items: [{ version: "2.0.0" }],
      total: 1,
      categories: { other: 1 },
    });
    expect((await registry.resolve(APP, "^1")).version).toBe("1.0.0");
    expect(await ping(await registry.load(APP, { version: "^1" }))).toBe("1.0.0");
    expect(await ping(await registry.load(APP))).toBe("2.0.0");
  });

  it("an owner is refused, and never becomes a global app", async () => {
    const registry = createRegistry({ store: eightMethodStore(), sources });
    await refused("invalid_query", registry.register(writeApp(), { owner: ACME }));
    expect(await registry.get(APP)).toBeUndefined();
  });

  it("a tenant cannot change a global app", async () => {
    const registry = createRegistry({ store: eightMethodStore() });
    await registry.register(writeApp());
    await refused("forbidden", registry.setMaturity(APP, "beta", { caller: ACME }));
    await refused("forbidden", registry.unregister(APP, { allVersions: true, caller: ACME }));
  });

  it("a policy is applied for it, before paging", async () => {
    const store = eightMethodStore();
    const ids = await putMany(store, 6);
    const registry = createRegistry({ store });
    const opts = { policy: { blocked: [ids[0], ids[1], ids[3], ids[5]] } };
    expect(await registry.get(ids[0], opts)).toBeUndefined();
    await refused("unknown_app", registry.load(ids[0], opts));
    expect(await listed({ listLatest: registry.list }, { limit: 1 }, opts)).toEqual([ids[2], ids[4]]);
  });
});

it("a misspelt scope never acts as the global one", async () => {
  const registry = createRegistry();
  const dir = writeApp();
  for (const opts of [
    { owner: { tenantId: "acme" } },
    { owner: { tenant: "acme", user: "u" } },
    { caller: ACME },
    ACME,
  ]) {
    await refused("invalid_query", registry.register(dir, opts));
  }
  await registry.register(dir);
  await refused(
    "invalid_query",
    registry.unregister(APP, { allVersions: true, caller: { tenantId: "acme" } }),
  );
  expect(await registry.get(APP)).toBeDefined();
});
