import { beforeAll, expect, it } from "vitest";
import { redisUrl, runNode } from "../support/index.ts";

let measured;

beforeAll(async () => {
  const program = ["--expose-gc", "--import", "tsx", "test/apps/support/measure-caches.ts", redisUrl()];
  const { stdout, stderr } = await runNode(program, { timeoutMs: 170_000 });
  expect(stderr).toBe("");
  measured = JSON.parse(stdout);
});

it("the caches count real apps within 1.5 times their memory", () => {
  for (const share of ["bodies", "read whole", "loaded"].map((use) => measured.shares[`real, ${use}`])) {
    expect(share).toBeGreaterThan(1 / 1.5);
    expect(share).toBeLessThan(1.5);
  }
});

it("the caches count no app at under half its memory", () => {
  const kinds = Object.entries(measured.shares);
  expect(kinds.length).toBeGreaterThan(10);
  expect(kinds.filter(([, share]) => !(share > 0.5))).toEqual([]);
});

it("what the caches evict is freed", () => {
  expect(measured.bounds).toBeGreaterThan(0.8);
});

it("odd names and labels cost the index under 150 KB an app", () => {
  expect(measured.index).toBeLessThan(150_000);
});
