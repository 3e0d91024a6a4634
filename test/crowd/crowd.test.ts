import { expect, it } from "vitest";
import { runCrowd } from "./run.ts";

// `npm run test:crowd` is the full size, and holds the target for latency.
it("serve outlasts a walk, event streams and stalled clients that would not fit in its heap", async () => {
  const crowd = { heapMiB: 96, apps: 1600, largeApps: 3, streams: 50, registrations: 200, stalled: 15 };
  expect(await runCrowd(crowd)).toMatchObject({ failedGets: 0 });
});
