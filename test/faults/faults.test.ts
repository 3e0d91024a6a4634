import { expect, it } from "vitest";
import { check } from "./check.ts";
import { KINDS, runFaults } from "./run.ts";

it.each(Object.entries(KINDS))(
  "%s: both registries keep the eight guarantees through one fault of each kind",
  async (_, kinds) => {
    const history = await runFaults({ seed: 1, operations: 1000, faults: kinds.length, kinds });
    expect(check(history).slice(0, 5)).toEqual([]);
    const outcomes = history.operations.filter(({ writes }) => writes).map(({ outcome }) => outcome);
    expect(outcomes).toEqual(expect.arrayContaining(["ok", "refused", "unwritten", "unknown"]));
  },
  180_000,
);
