import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import {
  buildDelta,
  createEntryRegistry,
  EntryError,
  MemoryEntryStore,
  parseId,
} from "../../src/entries/index.ts";
import { change, create, onBothStores, recorder } from "./harness.ts";

const seed = 20;
const word = fc.string({ unit: fc.constantFrom("a", "b", ".", "\0"), minLength: 1, maxLength: 2 });
const id = fc.tuple(word, word).map((parts) => parts.join(":"));
const reference = fc.oneof(
  id,
  word,
  word.map((w) => `ns:${w}`),
  word.map((w) => `group:${w}`),
);
const scalar = fc.oneof(word, fc.constantFrom(1, "1", true, null));
const value = fc.oneof(scalar, fc.array(scalar, { maxLength: 3 }));
const meta = fc.record(
  {
    x: value,
    y: value,
    groups: fc.array(word, { maxLength: 2 }),
    depends_on: fc.array(reference, { maxLength: 2 }),
  },
  { requiredKeys: [] },
);
const plain = (given) => JSON.parse(JSON.stringify(given));
const stateOf = (kind, size = { maxLength: 14, size: "max" }) =>
  fc
    .uniqueArray(fc.record({ id, kind, meta, data: fc.jsonValue({ maxDepth: 1 }) }), {
      selector: (e) => e.id,
      ...size,
    })
    .map((list) => plain(list).sort((a, b) => compareIds(a.id, b.id)));

function compareIds(first, second) {
  const [a, b] = [parseId(first), parseId(second)];
  return (a.ns === b.ns ? a.name < b.name : a.ns < b.ns) ? -1 : 1;
}

const queue = (operations) => (changes) =>
  operations.reduce((all, { kind, entry }) => all[kind.slice("entry.".length)](entry), changes);

function dependsOn(a, b) {
  const { ns } = parseId(a.id);
  const addresses = [
    b.id,
    `ns:${parseId(b.id).ns}`,
    ...(b.meta.groups ?? []).map((group) => `group:${group}`),
  ];
  return (
    a.id !== b.id &&
    [...(a.meta.depends_on ?? []), ...(a.meta.groups ?? [])].some((to) =>
      addresses.includes(to.includes(":") ? to : `${ns}:${to}`),
    )
  );
}

test("buildDelta's order is that of a plain model: the lowest id that waits for nothing", () => {
  let compared = 0;
  const property = fc.property(
    stateOf(fc.constantFrom("k", "k", "j")),
    stateOf(fc.constant("k")),
    (from, to) => {
      const actual = buildDelta(from.toReversed(), to);
      const isDelete = ({ kind }) => kind === "entry.delete";
      const old = ({ entry }) => from.find((item) => item.id === entry.id);
      const waitsFor = (op, other) =>
        isDelete(op)
          ? other.kind !== "entry.create" && dependsOn(old(other), op.entry)
          : isDelete(other)
            ? other.entry.id === op.entry.id
            : dependsOn(op.entry, other.entry);
      const left = actual.toSorted((a, b) => compareIds(a.entry.id, b.entry.id));
      const expected = [];
      while (left.length > 0) {
        const free = left.findIndex((op) => !left.some((other) => waitsFor(op, other)));
        if (free < 0) return;
        expected.push(...left.splice(free, 1));
      }
      compared++;
      expect(actual).toEqual(expected);
    },
  );
  fc.assert(property, { seed, numRuns: 600 });
  expect(compared).toBeGreaterThan(300);
});

function matchesPlainly(entry, [key, wanted]) {
  if (key.startsWith(".")) {
    const pattern = wanted.replaceAll(".", "\\.").replaceAll("*", ".*");
    return new RegExp(`^${pattern}$`, "s").test({ ...entry, ...parseId(entry.id) }[key.slice(1)]);
  }
  const held = entry.meta[key.at(-1)];
  if (key[0] === "*") return [held].flat().some((item) => typeof item === "string" && item.includes(wanted));
  if (!Array.isArray(wanted)) return isDeepStrictEqual(held, wanted);
  return Array.isArray(held) && wanted.every((item) => held.includes(item));
}

test("find through the indexes equals a plain scan, after any change", async () => {
  const glob = fc.string({ unit: fc.constantFrom("a", "b", ".", "*", "*", ":", "\0"), maxLength: 4 });
  const conditions = {
    ".kind": glob,
    ".ns": glob,
    ".name": glob,
    ".id": glob,
    "meta.x": value,
    "meta.y": value,
    "*meta.x": word,
  };
  const condition = fc.oneof(
    ...Object.entries(conditions).map(([key, arbitrary]) => fc.tuple(fc.constant(key), arbitrary)),
  );
  const filters = fc.array(fc.array(condition, { minLength: 1, maxLength: 2 }).map(Object.fromEntries), {
    minLength: 40,
  });
  const state = stateOf(fc.constant(""), { minLength: 60, maxLength: 120 }).map((list) =>
    list.map((item) => ({ ...item, kind: parseId(item.id).name })),
  );
  const property = fc.asyncProperty(state, state, filters, async (first, second, searches) => {
    const entries = createEntryRegistry({ store: new MemoryEntryStore() });
    await create(entries, ...first);
    const before = await entries.snapshot();
    await change(entries, queue(buildDelta(first, second)));
    for (const [snapshot, all] of [
      [before, first],
      [await entries.snapshot(), second],
    ]) {
      for (const filter of searches) {
        const expected = all.filter((item) =>
          Object.entries(filter).every((pair) => matchesPlainly(item, pair)),
        );
        expect(snapshot.find(filter)).toEqual(expected);
      }
    }
  });
  await fc.assert(property, { seed, numRuns: 40 });
});

test("any value as a filter gives a list or INVALID", async () => {
  const entries = createEntryRegistry({ store: new MemoryEntryStore() });
  await create(entries, { id: "a:b", kind: "k", meta: { a: "text", b: ["x", 1] } });
  const snapshot = await entries.snapshot();
  const start = fc.constantFrom("", "~", "*", "^", "$");
  const key = fc
    .tuple(start, fc.constantFrom("meta.a", "meta.b", "meta.", ".id", "__proto__"))
    .map((p) => p.join(""));
  const pattern = fc.string({ unit: fc.constantFrom(..."a\\()[]{}*+?|^$.,-19:<=!pP\ud800") });
  const anything = fc.anything({ withBigInt: true, withDate: true, withMap: true, withNullPrototype: true });
  const property = fc.property(
    fc.oneof(anything, fc.dictionary(key, fc.oneof(pattern, pattern, anything))),
    (filter) => {
      try {
        return Array.isArray(snapshot.find(filter));
      } catch (error) {
        return error instanceof EntryError && error.code === "INVALID";
      }
    },
  );
  fc.assert(property, { seed, numRuns: 3000 });
});

onBothStores("properties", (start) => {
  test("applying buildDelta(a, b) to a gives b, and any version of a random tree comes back exactly", async () => {
    const step = fc.record({
      from: fc.option(fc.nat(), { freq: 2 }),
      state: stateOf(fc.constant("k")),
      writer: fc.nat(1),
    });
    const property = fc.asyncProperty(fc.array(step, { minLength: 50, maxLength: 70 }), async (steps) => {
      const { entries, replica } = await start();
      const writers = [entries, await replica()];
      const handled = new Map();
      const track = (call, given) =>
        given && (call.startsWith("delete") ? handled.delete(given.id) : handled.set(given.id, given));
      await entries.listen("**", recorder(track));
      const model = [{ state: [], parent: undefined }];
      let head = 0;
      for (const { from, state, writer } of steps) {
        if (from !== null) head = (await writers[writer].applyVersion(from % model.length)).id;
        // The padding makes checkpoints fall due within so short a history.
        const next = [
          ...state,
          { id: "z:padding", kind: "k", meta: {}, data: `${model.length}`.repeat(6000) },
        ];
        const version = await change(writers[writer], queue(buildDelta(model[head].state, next)));
        expect(await writers[writer].find({})).toEqual(next);
        model.push({ state: next, parent: head });
        head = version.id;
      }
      await expect.poll(() => handled).toEqual(new Map(model[head].state.map((item) => [item.id, item])));
      for (const reader of [entries, await replica()]) {
        const versions = await reader.versions();
        expect(versions.map((version) => version.previous()?.id)).toEqual(model.map(({ parent }) => parent));
        for (const version of versions) {
          expect(version.next()?.id ?? -1).toBe(model.findLastIndex(({ parent }) => parent === version.id));
          expect((await reader.snapshotAt(version)).entries()).toEqual(model[version.id].state);
        }
      }
    });
    await fc.assert(property, { seed, numRuns: 6, endOnFailure: true });
  });
});
