import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { bytesOf, makePosition } from "../../src/apps/model/position.ts";
import { cursorAfter } from "../../src/apps/query/cursor.ts";
import { ORDERS } from "../../src/apps/query/order.ts";
import { ACME, idsOf, listed, put, putMany, SORTS } from "../../src/testing/fixtures.ts";
import { STORES } from "./support/stores.ts";

const edit = fc.record({
  at: fc.nat(),
  drop: fc.nat(3),
  insert: fc.string({ unit: "binary-ascii", maxLength: 3 }),
});

function applyEdit(text, { at, drop, insert }) {
  const start = at % (text.length + 1);
  return text.slice(0, start) + insert + text.slice(start + drop);
}

describe.each(STORES)("%s", (_, open) => {
  it.each(SORTS)(
    "isolated: a mangled %s cursor is refused or is a position in the caller's own list",
    async (sort) => {
      const [store] = await open();
      await putMany(store, 6);
      await put(store, "com.example.n00003x", "1.0.0", { owner: ACME });
      const all = await listed(store, { sort });
      const { nextCursor } = await store.listLatest({ sort, limit: 3 });
      const order = ORDERS.get(sort);
      const position = bytesOf(nextCursor).toString().slice(0, -1);
      const mangled = fc.oneof(
        fc.string({ unit: "binary", minLength: 1 }),
        fc.json().map((json) => Buffer.from(json).toString("base64url")),
        edit.map((each) => applyEdit(nextCursor, each)),
        // These have a valid checksum, so they reach the index.
        edit.map((each) => cursorAfter(order, makePosition(applyEdit(position, each)))),
        fc.uint8Array().map((bytes) => cursorAfter(order, makePosition(String.fromCharCode(...bytes)))),
      );
      const harmless = fc.asyncProperty(mangled, async (cursor) => {
        const page = await store.listLatest({ sort, cursor }).catch((error) => {
          expect(error).toMatchObject({ name: "RegistryError", code: "invalid_cursor" });
        });
        if (page) expect(idsOf(page)).toEqual(all.slice(all.length - page.items.length));
      });
      await fc.assert(harmless, { seed: 1, numRuns: 300 });
    },
  );

  it("a cursor that was cut short, or is huge, or is no string, is refused", async () => {
    const [store] = await open();
    await putMany(store, 2);
    const { nextCursor } = await store.listLatest({ limit: 1 });
    const cut = Array.from(nextCursor.slice(1), (_, index) => nextCursor.slice(0, index + 1));
    for (const cursor of [...cut, "A".repeat(10_000_000), 7, {}]) {
      await expect(store.listLatest({ cursor })).rejects.toMatchObject({
        code: expect.stringMatching(/^invalid_/),
      });
    }
  });
});
