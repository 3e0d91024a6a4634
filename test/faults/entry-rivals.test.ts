import { expect, it, onTestFinished, vi } from "vitest";
import { createEntryRegistry, MemoryEntryStore } from "../../src/entries/index.ts";
import { ReadSet } from "../../src/entries/model/read-set.ts";
import { check } from "./check.ts";
import { contend, rivalsIn } from "./entry-rivals.ts";

it.each([
  ["write skew", "addId"],
  ["phantom", "addList"],
])("serializable: the checker finds a %s in a registry that forgets such reads", async (anomaly, method) => {
  async function violations() {
    const registry = createEntryRegistry({ store: new MemoryEntryStore() });
    const setup = { registry, random: { pick: () => anomaly, below: () => 1 }, record: (_, call) => call() };
    await Promise.allSettled([0, 1].map((slot) => contend({ ...setup, slot })));
    const read = { name: "find", store: "s", start: 0, end: 1, outcome: "ok" };
    return check({ operations: [{ ...read, rivals: rivalsIn(await registry.find({})) }], rewinds: [] });
  }
  expect(await violations()).toEqual([]);
  const forgetting = vi.spyOn(ReadSet.prototype, method).mockImplementation(() => {});
  onTestFinished(() => forgetting.mockRestore());
  expect(await violations()).toMatchObject([{ guarantee: "serializable" }]);
});
