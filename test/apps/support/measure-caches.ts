// Run with --expose-gc and a Redis URL. Prints what a replica really holds, beside what it counts.
import { Catalog, codeOf, versionOf } from "../../../bench/data/catalog.ts";
import { Random, times } from "../../../bench/data/random.ts";
import { heldBytes } from "../../../bench/harness/heap.ts";
import { CACHE_ENTRY, memoryOf } from "../../../dist/core/memory.js";
import { createRegistry } from "../../../dist/index.js";
import { RedisDataStore } from "../../../dist/redis/index.js";
import { appVersion } from "../../../dist/testing/fixtures.js";
import { uniqueNamespace } from "../../support/shared-redis.ts";

const random = new Random(1);
// Enough apps to outweigh what the runtime frees meanwhile, such as old bytecode.
const catalog = new Catalog(247);
const plainCode = codeOf({ ...catalog.cards[0], template: { actions: [], auth: [] } });
let serial = 0;
const unique = () => `k${(serial++).toString(36)}`;
const keyed = (keys) => Object.fromEntries(keys.map((key) => [key, 0]));
const nested = (levels) => (levels === 0 ? 0 : { in: [nested(levels - 1)] });
const app = (extra, description = {}) => ({
  version: appVersion(`app.${unique()}`, "1.0.0", { extra }, description),
  code: plainCode,
});
const four =
  (extra, description = () => ({})) =>
  () =>
    times(4, () => app(extra(), description()));

const KINDS = {
  real: () => catalog.cards.map((card) => ({ version: versionOf(card), code: codeOf(card) })),
  tiny: () => times(400, () => app(0)),
  "empty objects": four(() => times(10_000, () => ({}))),
  "empty arrays": four(() => times(10_000, () => [])),
  "objects with a key of their own": four(() => times(2000, () => keyed([unique()]))),
  "objects with 30 keys of their own": four(() => times(100, () => keyed(times(30, unique)))),
  "a last key of their own": four(() => times(500, () => keyed([..."abcdefghijklmno", unique()]))),
  "keys in every order": four(() => times(500, () => keyed(random.sample([..."abcdefghijkl"])))),
  "one key, after thousands of others": four(() => {
    const last = unique();
    return times(12_000, (index) => keyed([index < 2000 ? unique() : last]));
  }),
  "many keys": four(() => keyed(times(10_000, unique))),
  "the same 30 keys": four(() => times(500, () => keyed(times(30, (index) => `k${index}`)))),
  "numbered keys": four(() => times(100, () => keyed([1000]))),
  doubles: four(() => times(20_000, (index) => index + 0.5)),
  "two-byte text": four(() => times(2000, () => `${unique()}語`.padEnd(200, "x"))),
  "short two-byte text": four(() => times(10_000, () => `${unique()}語`.padEnd(23, "x"))),
  "long strings": four(() => "x".repeat(1_000_000)),
  "deep nesting": four(() => times(200, () => nested(28))),
  "views on long keys": four(() => times(3000, () => ({ ["k".repeat(250)]: unique().padEnd(14) }))),
  "Maps and Sets": four(
    () => 0,
    () => ({ triggers: times(2000, () => ({ key: unique() })) }),
  ),
};

const ALSO_LOADED = ["real", "tiny", "Maps and Sets"];

const url = process.argv[2];

/** `fill` gives what its cache counts. */
async function share(options, fill, loadCache = {}) {
  const store = await RedisDataStore.connect({ url, ...options });
  const registry = createRegistry({ store, loadCache });
  const before = await heldBytes();
  const counted = await fill(registry, store);
  const held = (await heldBytes()) - before;
  await registry.get("app.none");
  await store.close();
  return Number((counted / held).toFixed(2));
}

async function seed(namespace, make) {
  const store = await RedisDataStore.connect({ url, namespace, cache: false });
  const apps = make();
  await Promise.all(apps.map((each) => store.putVersion(each)));
  await store.close();
  return apps.map(({ version }) => version.id);
}

const shares = {};
// The first turn pays for compiled code, and the second replaces its figures.
for (const [kind, make] of [["real", KINDS.real], ...Object.entries(KINDS)]) {
  const namespace = uniqueNamespace();
  const ids = await seed(namespace, make);
  shares[`${kind}, bodies`] = await share({ namespace }, async (registry, store) => {
    for (const id of ids) await registry.get(id);
    return store.stats().cacheBytes;
  });
  if (kind === "real") {
    shares["real, read whole"] = await share({ namespace }, async (registry, store) => {
      for (const id of ids) JSON.stringify(await registry.get(id));
      return store.stats().cacheBytes;
    });
  }
  if (!ALSO_LOADED.includes(kind)) continue;
  shares[`${kind}, loaded`] = await share({ namespace, cache: { maxBytes: 1 } }, async (registry) => {
    let counted = 0;
    for (const id of ids) counted += CACHE_ENTRY + memoryOf(await registry.load(id));
    return counted;
  });
}

const oddName = (length) => String.fromCharCode(...times(length, () => 0x4e00 + random.below(20_000)));
const ODD_APPS = 400;

/** For apps whose names and labels are as many, as long and as unlike as the index takes. */
async function indexBytesPerApp() {
  const namespace = uniqueNamespace();
  await seed(namespace, () =>
    times(ODD_APPS, () => {
      const fields = { name: oddName(500), displayName: oddName(500), categories: times(32, unique) };
      const interfaces = times(32, () => ({ interfaceId: unique() }));
      return { version: appVersion(`app.${unique()}`, "1.0.0", fields, { interfaces }) };
    }),
  );
  const before = await heldBytes();
  const store = await RedisDataStore.connect({ url, namespace });
  const held = (await heldBytes()) - before;
  await store.close();
  return Math.round(held / ODD_APPS);
}

/** Both bounds as a share of what is held, after five times as much has gone through the caches. */
async function boundsShare() {
  const namespace = uniqueNamespace();
  const ids = await seed(namespace, () => times(100, () => app(times(2000, () => ({})))));
  const maxBytes = 3_000_000;
  return share(
    { namespace, cache: { maxBytes } },
    async (registry) => {
      for (const id of ids) await registry.load(id);
      for (const id of ids) await registry.get(id);
      return 2 * maxBytes;
    },
    { maxBytes },
  );
}

console.log(JSON.stringify({ shares, bounds: await boundsShare(), index: await indexBytesPerApp() }));
