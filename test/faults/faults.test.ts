import { expect, it } from "vitest";
import { check } from "./check.ts";
import { FAULTS } from "./faults.ts";
import { runFaults } from "./run.ts";

it("both registries keep the eight guarantees through one fault of each kind", async () => {
  const history = await runFaults({ seed: 1, operations: 2000, faults: Object.keys(FAULTS).length });
  expect(check(history).slice(0, 5)).toEqual([]);
  const writes = history.operations.filter((operation) => operation.writes);
  expect(writes.map(({ outcome }) => outcome)).toEqual(expect.arrayContaining(["ok", "refused", "unknown"]));
}, 180_000);
