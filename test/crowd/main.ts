// npm run test:crowd
import assert from "node:assert/strict";
import { runCrowd } from "./run.ts";

const MAX_GET_MS = 250;

const crowd = { heapMiB: 256, apps: 10_000, largeApps: 60, streams: 1000, registrations: 3000, stalled: 300 };
const result = await runCrowd(crowd);
console.log(crowd, result);
assert.equal(result.failedGets, 0, "A warm get failed.");
assert(result.worstGetMs <= MAX_GET_MS, `A warm get took over ${MAX_GET_MS} ms.`);
