import { expect, test } from "vitest";
import { runNode } from "../support/index.ts";

test("the pinned-apps example loads the old version until the upgrade, and again after the rollback", async () => {
  const { code, stdout, stderr } = await runNode(["examples/pinned-apps.mjs"]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  const loaded = [...stdout.matchAll(/com\.example\.hello (\S+),/g)].map(([, version]) => version);
  expect(loaded).toEqual(["1.0.0", "1.0.0", "1.1.0", "1.0.0"]);
});
