import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { createEntryRegistry, MemoryEntryStore } from "../../src/entries/index.ts";
import { createApi } from "../../src/http/index.ts";
import { createRegistry, MemoryDataStore } from "../../src/index.ts";
import { RedisDataStore, RedisEntryStore } from "../../src/redis/index.ts";
import {
  ACME,
  ANN,
  APP,
  appVersion,
  listed,
  OTHER,
  put,
  putVersions,
  refused,
} from "../../src/testing/fixtures.ts";
import { dataStoreSuite } from "../../src/testing/index.ts";
import { redisUrl } from "../support/index.ts";
import { writeApp } from "./support/folders.ts";
import { eightMethodStore, ModelStore } from "./support/model-store.ts";
import { STORES } from "./support/stores.ts";

const SEEDED = { seed: Number(process.env.SEED ?? 1), numRuns: 40 };
/** Keys that some call takes, slips of them, and names that every object inherits. */
const LIKELY_KEYS =
  `caller owner tenant subject tenantId unscoped policy version allVersions versionBump promote
  paths onProgress signal Caller polcy dryRun constructor __proto__ toString hasOwnProperty`.split(/\s+/);

/** `call` gets an object with one key that is not among `known`, and must refuse it by name. */
function refusesUnknownKeys(known, call, code = "invalid_query") {
  const key = fc
    .oneof(fc.constantFrom(...LIKELY_KEYS), fc.stringMatching(/^[\w ]{0,12}$/))
    .filter((each) => !known.split(" ").includes(each));
  const value = fc.oneof(fc.constantFrom(undefined, true, ACME), fc.jsonValue({ maxDepth: 1 }));
  const property = fc.asyncProperty(key, value, async (name, given) => {
    const message = await refused(code, (async () => call({ [name]: given }))());
    expect(message).toContain(`no field "${name}"`);
  });
  return fc.assert(property, SEEDED);
}

const READ = "caller unscoped policy fresh";
const SCOPE = `${READ} by note`;
const REGISTER = "owner policy promote origin by note signal";
const EVERY_STORE = [
  ...STORES,
  ["a host's store", async () => [new ModelStore()]],
  ["a host's store without owners", async () => [eightMethodStore()]],
];

describe.each(EVERY_STORE)("%s", (name, open) => {
  async function filled() {
    const [store] = await open();
    await putVersions(store, "1.0.0", "2.0.0");
    const registry = createRegistry({ store });
    const contents = () => registry.list({}, { unscoped: true, fresh: true });
    return { store, registry, contents, before: await contents() };
  }

  /** Each with the keys that its options may have. */
  const changes = (registry) => [
    [SCOPE, (opts) => registry.setLatest(APP, "1.0.0", opts)],
    [SCOPE, (opts) => registry.setMaturity(APP, "beta", opts)],
    [SCOPE, (opts) => registry.setVisibility(APP, "unlisted", opts)],
    [SCOPE, (opts) => registry.setSuccessor(APP, OTHER, opts)],
    [SCOPE, (opts) => registry.setLifecycle(APP, { maturity: "beta" }, opts)],
    [`${SCOPE} versionBump signal`, (opts) => registry.refresh(APP, opts)],
    [`${SCOPE} version allVersions`, (opts) => registry.unregister(APP, { allVersions: true, ...opts })],
  ];

  const releaseWrites = (registry) => [
    [SCOPE, (opts) => registry.rollback(undefined, opts)],
    [`${SCOPE} dryRun signal`, (opts) => registry.import("no-such-file", opts)],
    ...(name.includes("host")
      ? []
      : [
          [SCOPE, (opts) => registry.setWithdrawn(APP, "1.0.0", true, opts)],
          [SCOPE, (opts) => registry.removeOwner(ACME, opts)],
        ]),
  ];

  function registrations(registry, store) {
    const dir = writeApp({ id: OTHER });
    const putVersion = (opts) => store.putVersion({ version: appVersion(OTHER), ...opts });
    return [
      [REGISTER, (opts) => registry.register(dir, opts)],
      [`${REGISTER} paths onProgress`, (opts) => registry.install(dir, opts)],
      [`${REGISTER} paths onProgress`, (opts) => registry.registerPack("examples/apps", opts)],
      ["owner policy by note signal paths onProgress expect confirm", (opts) => registry.deploy(dir, opts)],
      // A call straight to a host's store does not pass through hotshelf.
      ...(name.includes("host")
        ? []
        : [["version code icons by note owner promoteToLatestIfHigher onlyIfRegistered", putVersion]]),
    ];
  }

  it("every write refuses any unknown key, at any level of its options, and writes nothing", async () => {
    const { store, registry, contents, before } = await filled();
    for (const [known, write] of [
      ...changes(registry),
      ...releaseWrites(registry),
      ...registrations(registry, store),
    ]) {
      const who = known.includes("owner") ? "owner" : "caller";
      await refusesUnknownKeys(known, write);
      await refusesUnknownKeys("tenant subject", (stray) => write({ [who]: stray }));
      await refusesUnknownKeys("tenant subject", (stray) => write({ [who]: { ...ACME, ...stray } }));
      if (known.includes("policy"))
        await refusesUnknownKeys("blocked allowOnly", (policy) => write({ policy }));
    }
    await refusesUnknownKeys("maturity visibility successor", (patch) => registry.setLifecycle(APP, patch));
    expect(await contents()).toEqual(before);
  });

  it("a tenant or subject that is undefined never widens a write", async () => {
    const { store, registry, contents, before } = await filled();
    for (const who of [{ tenant: undefined }, { subject: undefined }, { ...ANN, subject: undefined }, null]) {
      for (const [, write] of [...changes(registry), ...releaseWrites(registry)])
        await refused("invalid_query", write({ caller: who }));
      for (const [, write] of registrations(registry, store))
        await refused("invalid_query", write({ owner: who }));
    }
    expect(await contents()).toEqual(before);
  });

  it.each([undefined, {}, { tenant: "" }])("the caller %o stays global", async (caller) => {
    const { registry } = await filled();
    expect(await registry.unregister(APP, { allVersions: true, caller })).toEqual({ removed: 2 });
  });

  it("isolated: a write cannot reach a global app that its policy hides", async () => {
    const { registry, contents, before } = await filled();
    const policy = { allowOnly: [OTHER] };
    for (const scope of [{}, { caller: ACME }, { unscoped: true }]) {
      for (const [, write] of changes(registry)) await refused("unknown_app", write({ ...scope, policy }));
    }
    await refused("forbidden", registry.register(writeApp({ version: "3.0.0" }), { policy }));
    expect(await contents()).toEqual(before);
    expect(await registry.setMaturity(APP, "beta", { policy: { blocked: [OTHER] } })).toEqual({
      maturity: "beta",
    });
  });

  it("every read refuses any unknown key of its options, its policy or its query", async () => {
    const { registry } = await filled();
    for (const [known, read] of [
      [READ, (opts) => registry.get(APP, opts)],
      [READ, (opts) => registry.getVersion(APP, "1.0.0", opts)],
      [READ, (opts) => registry.listVersions(APP, opts)],
      [READ, (opts) => registry.resolve(APP, "*", opts)],
      [READ, (opts) => registry.list({}, opts)],
      [READ, (opts) => registry.listSummaries({}, opts)],
      [`${READ} version digest codeDigest`, (opts) => registry.load(APP, opts)],
      [`${READ} version dark`, (opts) => registry.getIcon(APP, opts)],
      [`${READ} signal`, (opts) => registry.watch(opts)],
    ]) {
      await refusesUnknownKeys(known, read);
      await refusesUnknownKeys("blocked allowOnly", (policy) => read({ policy }));
      await refused("invalid_query", (async () => read(Promise.resolve({ caller: ACME })))());
    }
    const query = "q category interface maturity visibility ids sort limit cursor counts";
    for (const list of [registry.list, registry.listSummaries]) await refusesUnknownKeys(query, list);
  });
});

it("a policy leaves a tenant's writes to its own apps alone", async () => {
  const store = new MemoryDataStore();
  const registry = createRegistry({ store, sources: { ownersMayUseLocal: true } });
  const policy = { allowOnly: [] };
  await registry.register(writeApp(), { owner: ACME, policy });
  expect(await registry.unregister(APP, { allVersions: true, caller: ACME, policy })).toEqual({ removed: 1 });
});

it("options in an argument too many are refused, and nothing is written", async () => {
  const store = new MemoryDataStore();
  const registry = createRegistry({ store });
  await put(store, APP);
  const [source, scope] = [writeApp({ id: OTHER }), { caller: ACME }];
  for (const call of [
    ...["register", "registerPack", "install"].map(
      (name) => () => registry[name](source, {}, { owner: ACME }),
    ),
    () => registry.refresh(APP, {}, scope),
    () => registry.unregister(APP, { allVersions: true }, scope),
    () => registry.load(APP, {}, { policy: { blocked: [APP] } }),
    () => store.putVersion({ version: appVersion(OTHER) }, { owner: ACME }),
    () => store.remove(APP, { allVersions: true }, scope),
    async () => createApi({ registry, authenticate: () => ({}) }, { importRoot: false }),
  ]) {
    expect(await refused("invalid_query", call())).toMatch(/too many/);
  }
  expect(await listed(store)).toEqual([APP]);
  const entries = () => createEntryRegistry({ store: new MemoryEntryStore() }, { authorize: () => false });
  expect(entries).toThrow(/too many/);
});

it("a handler whose methods are all misnamed is refused", async () => {
  const entries = createEntryRegistry({ store: new MemoryEntryStore() });
  for (const handler of [{ create() {} }, Promise.resolve({ add() {} })]) {
    await expect(entries.listen("**", handler)).rejects.toMatchObject({ code: "INVALID" });
  }
});

it("every constructor refuses any unknown key", async () => {
  const connect = "url client namespace timeoutMs minReplicas cache";
  const registry = createRegistry();
  for (const [known, construct, code] of [
    ["store sources loadCache resolveSource loadAppFn transformManifest now", createRegistry],
    ["maxBytes", (loadCache) => createRegistry({ loadCache })],
    ["timeoutMs", (sources) => createRegistry({ sources })],
    ["none", (options) => new MemoryDataStore(options)],
    [connect, (options) => RedisDataStore.connect({ url: redisUrl(), ...options })],
    ["maxBytes", (cache) => RedisDataStore.connect({ url: redisUrl(), cache })],
    ["signal", (options) => createApi({ registry, authenticate: () => ({}), ...options })],
    ["it", dataStoreSuite],
    ["store apps authorize dependencyPaths onError", createEntryRegistry, "INVALID"],
    ["none", (options) => new MemoryEntryStore(options), "INVALID"],
    [connect, (options) => RedisEntryStore.connect({ url: redisUrl(), ...options }), "INVALID"],
  ]) {
    await refusesUnknownKeys(known, construct, code);
  }
});

it("every write of entries refuses any unknown key, and writes nothing", async () => {
  const entries = createEntryRegistry({ store: new MemoryEntryStore() });
  const create = (snapshot, id) => snapshot.changes().create({ id, kind: "item" });
  await create(await entries.snapshot(), "a:first").apply();
  for (const [known, write] of [
    ["by note expectHead", async (options) => create(await entries.snapshot(), "a:b").apply(options)],
    ["none", async (options) => create(await entries.overlay("o"), "a:b").apply(options)],
    ["by note", (options) => entries.applyVersion(0, options)],
    ["owner exclude dryRun by note", (options) => entries.load("test/cli/shop", { owner: "o", ...options })],
  ]) {
    await refusesUnknownKeys(known, write, "INVALID");
  }
  expect((await entries.find({})).map(({ id }) => id)).toEqual(["a:first"]);
});

it.each([
  ["sources must be an object", () => createRegistry({ sources: null })],
  [
    "sources.ownersMayUseLocal must be true or false",
    () => createRegistry({ sources: { ownersMayUseLocal: "no" } }),
  ],
  ["sources.timeoutMs must be a whole number", () => createRegistry({ sources: { timeoutMs: 0.5 } })],
  [
    "onProgress must be a function, but is 1",
    () => createRegistry().registerPack("examples/apps", { onProgress: 1 }),
  ],
  ["paths[1] must be a string", () => createRegistry().install("examples/apps", { paths: ["./hello", 2] })],
  ["cache.maxBytes must be a whole number", () => RedisDataStore.connect({ cache: { maxBytes: -1 } })],
  ["caller has a subject and no tenant", () => createRegistry().get(APP, { caller: { subject: "ann" } })],
])("a value of the wrong kind is named: %s", async (message, call) => {
  expect(await refused("invalid_query", (async () => call())())).toContain(message);
});

it("a URL in the wrong place never shows its password", async () => {
  const url = "redis://:secret@127.0.0.1";
  for (const call of [
    () => createRegistry(url),
    () => createRegistry({ store: url }),
    () => createEntryRegistry({ store: url }),
    () => new MemoryDataStore(url),
    () => RedisDataStore.connect({ client: url }),
    () => RedisDataStore.connect({ cache: url }),
  ]) {
    await expect((async () => call())()).rejects.toThrow(/but is a string\.$/);
  }
});
