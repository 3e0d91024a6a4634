import { expect, test } from "vitest";
import { startNode } from "../support/index.ts";

test("a filter key that would be ignored does not compile", async () => {
  const options = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node".split(" ");
  const { exited } = startNode([
    "node_modules/typescript/bin/tsc",
    ...options,
    "test/entries/filter-types.ts",
  ]);
  expect(await exited).toMatchObject({ code: 0, stdout: "" });
});
