import fc from "fast-check";
import { expect, it } from "vitest";
import { MemoryDataStore } from "../../src/index.ts";
import { RedisDataStore } from "../../src/redis/index.ts";
import { ACME, ALL_VISIBILITIES, ANN, appVersion, GLOBEX, SORTS } from "../../src/testing/fixtures.ts";
import { redisUrl, uniqueNamespace } from "../support/index.ts";
import { ModelStore } from "./support/model-store.ts";
import { CACHE_MODES } from "./support/stores.ts";

const oneOf = fc.constantFrom;
const someOf = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const rarely = (value) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 4 }, value);

// Small pools, so that operations meet. An app mostly keeps its usual owner, so that writes mostly land.
const USUAL_OWNERS = {
  "a.a": {},
  "a.a-b": {},
  "a.a.b": {},
  "a.b": {},
  "b.0": ACME,
  "b.1": ACME,
  "c.c": ANN,
  "d.d": GLOBEX,
};
const id = oneOf(...Object.keys(USUAL_OWNERS));
const owner = oneOf({}, ACME, ANN, GLOBEX, { tenant: "acme😀", subject: "ann" });
const version = oneOf("1.9.0", "1.10.0", "2.0.0-rc.9", "2.0.0-rc.10", "2.0.0+build");
const maturity = oneOf("beta", "stable", "deprecated");
const visibility = oneOf(...ALL_VISIBILITIES);
const category = oneOf("ai", "crm", "__proto__");
const interfaceId = oneOf("blob-store@1", "queue@1");
const letter = fc.oneof(
  { arbitrary: oneOf(..."aAáb -\0\tİıßΣσς\u0301ÿ～\uffff😀한"), weight: 3 },
  fc.string({ unit: "binary", minLength: 1, maxLength: 1 }),
);
const text = (maxLength) => fc.string({ unit: letter, minLength: 1, maxLength });
const ids = fc.array(id, { maxLength: 5 });
const scope = fc.oneof(fc.constant({ unscoped: true }), fc.record({ caller: owner }));
const readOpts = fc
  .tuple(scope, rarely(someOf({ blocked: ids, allowOnly: ids })))
  .map(([opts, policy]) => ({ ...opts, policy }));

const put = fc
  .record({
    id,
    version,
    stranger: rarely(owner),
    promoteToLatestIfHigher: fc.boolean(),
    displayName: fc.oneof(fc.constant("Same"), text(3)),
    categories: fc.array(category, { minLength: 1, maxLength: 3 }),
    classification: rarely(someOf({ maturity, visibility })),
    interfaces: fc.uniqueArray(interfaceId).map((each) => each.map((interfaceId) => ({ interfaceId }))),
  })
  .map(({ id, version, stranger, promoteToLatestIfHigher, interfaces, classification, ...fields }) => ({
    version: appVersion(
      id,
      version,
      { ...fields, ...(classification && { classification }) },
      { interfaces },
    ),
    owner: stranger ?? USUAL_OWNERS[id],
    promoteToLatestIfHigher,
  }));
const removal = fc.tuple(
  scope,
  fc.oneof(fc.record({ version }), fc.record({ version }), fc.constant({ allVersions: true })),
);
const patch = someOf({
  maturity: fc.option(maturity),
  visibility: fc.option(visibility),
  successor: oneOf("z.z", null),
});
const query = fc.record({
  q: rarely(text(2)),
  category: rarely(category),
  interface: rarely(interfaceId),
  maturity: rarely(maturity),
  visibility: rarely(fc.array(visibility, { maxLength: 4 })),
  ids: rarely(ids),
  sort: oneOf(...SORTS),
  limit: oneOf(1, 1, 2, 3, 50),
  counts: fc.boolean(),
});

const call = (method, ...args) =>
  fc.record({ method: oneOf(...[method].flat()), args: fc.tuple(...args), turn: fc.nat(5) });
const putCall = call("putVersion", put);
const operation = fc.oneof(
  { arbitrary: putCall, weight: 3 },
  call("setLatest", id, version, scope),
  call("patchOverlay", id, patch, scope),
  call(
    "remove",
    id,
    removal.map((parts) => Object.assign({}, ...parts)),
  ),
  call(["getLatest", "listVersions"], id, readOpts),
  call("getVersion", id, version, readOpts),
  call("resolve", id, oneOf("*", "^1", "~1.9", ">=2.0.0-0", "^3"), readOpts),
  { arbitrary: call(["listLatest", "listSummaries"], query, readOpts), weight: 6 },
);
const history = fc
  .tuple(
    fc.array(putCall, { maxLength: 20, size: "max" }),
    fc.array(operation, { maxLength: 100, size: "max" }),
  )
  .map((parts) => parts.flat());

const WRITES = ["putVersion", "setLatest", "patchOverlay", "remove"];

/** A call's result without what each store chooses for itself: its times and the text of its cursors. */
async function outcomeOf(store, method, args) {
  const hide = (key, value) =>
    ["registeredAt", "updatedAt", "nextCursor"].includes(key) ? typeof value : value;
  try {
    const result = await store[method](...args);
    return { seen: JSON.parse(JSON.stringify({ result }, hide)), cursor: result?.nextCursor };
  } catch (error) {
    return { seen: { error: error.code ?? error } };
  }
}

async function runHistory(operations, redisStores, tally) {
  const model = new ModelStore();
  const stores = [new MemoryDataStore(), ...redisStores];
  /** Each sort order's last cursors, the model's first. The next page in that order goes on from them. */
  const walks = new Map();
  let lastWriter;

  for (const { method, args, turn } of operations) {
    if (WRITES.includes(method)) {
      const { seen } = await outcomeOf(model, method, args);
      lastWriter = redisStores[turn % redisStores.length];
      for (const store of [stores[0], lastWriter])
        expect((await outcomeOf(store, method, args)).seen).toEqual(seen);
      tally.add(seen.error ?? method);
      continue;
    }
    const { sort } = args[0];
    const [modelCursor, ...cursors] = walks.get(sort) ?? [];
    const read = (store, cursor) => {
      const leading = sort ? [{ ...args[0], cursor }] : args.slice(0, -1);
      return outcomeOf(store, method, [...leading, { ...args.at(-1), fresh: store !== lastWriter }]);
    };
    // A name cursor may come from any store, a recent one only from a store with the same clock.
    const lender = (index) =>
      sort?.endsWith("name")
        ? (index + turn) % stores.length
        : index && 1 + ((index + turn) % redisStores.length);
    const expected = await read(model, modelCursor);
    const outcomes = await Promise.all(stores.map((store, index) => read(store, cursors[lender(index)])));
    expect(outcomes.map(({ seen }) => seen)).toEqual(stores.map(() => expected.seen));
    if (sort)
      walks.set(
        sort,
        [expected, ...outcomes].map(({ cursor }) => cursor),
      );
    if (modelCursor && expected.seen.result.items.length > 0) tally.add(`next page by ${sort}`);
  }
}

it("the memory store and Redis, cached or not, agree with the model on random histories", async () => {
  const tally = new Set();
  const agree = fc.asyncProperty(history, async (operations) => {
    const options = { url: redisUrl(), namespace: uniqueNamespace() };
    const stores = await Promise.all(
      Object.values(CACHE_MODES).map((cache) => RedisDataStore.connect({ ...options, cache })),
    );
    await runHistory(operations, stores, tally).finally(() =>
      Promise.all(stores.map((store) => store.close())),
    );
  });
  await fc.assert(agree, { seed: Number(process.env.SEED ?? 1), numRuns: 60 });

  const refusals = [
    "id_taken",
    "version_conflict",
    "forbidden",
    "unknown_app",
    "unknown_version",
    "no_versions_remaining",
  ];
  expect(tally).toEqual(new Set([...WRITES, ...refusals, ...SORTS.map((sort) => `next page by ${sort}`)]));
});
