import { expect, it } from "vitest";
import { createEntryRegistry, MemoryEntryStore } from "../../src/entries/index.ts";
import { indexKeysOf } from "../../src/entries/model/index-keys.ts";
import { parseNode } from "../../src/entries/model/node.ts";
import { PathTree } from "../../src/entries/model/references.ts";

const numbers = (length) => Array.from({ length }, (_, index) => index);

it.each([
  ["50000 values", { meta: { tags: numbers(50_000) } }],
  ["50000 values", { data: numbers(50_000).map(() => ({})) }],
  ["255 characters", { id: `${"n".repeat(256)}:a` }],
])("an entry is refused past %s", async (limit, fields) => {
  const changes = (await createEntryRegistry({ store: new MemoryEntryStore() }).snapshot()).changes();
  expect(() => changes.create({ id: "a:a", kind: "k", ...fields })).toThrow(
    expect.objectContaining({ code: "INVALID", message: expect.stringContaining(limit) }),
  );
});

it("a long meta field is not repeated in the index for each of its values, and is still found", async () => {
  const [field, twin] = ["a", "b"].map((end) => "f".repeat(10_000) + end);
  const entry = { id: "a:a", kind: "k", meta: { [field]: numbers(100) } };
  expect([...indexKeysOf(parseNode(entry, PathTree.default))].join("").length).toBeLessThan(20_000);
  const entries = createEntryRegistry({ store: new MemoryEntryStore() });
  await (await entries.snapshot())
    .changes()
    .create(entry)
    .create({ id: "a:b", kind: "k", meta: { [twin]: 7 } })
    .apply();
  expect((await entries.find({ [`meta.${twin}`]: 7 })).map(({ id }) => id)).toEqual(["a:b"]);
});
