// npm run test:crowd [-- --registrations 100]
import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import { runCrowd } from "./run.ts";

const MAX_GET_MS = 250;

const { values } = parseArgs({ options: { registrations: { type: "string", default: "100" } } });
const registrations = Number(values.registrations);
assert(Number.isInteger(registrations), "--registrations must be a whole number.");

const crowd = { heapMiB: 256, apps: 10_000, largeApps: 60, streams: 1000, registrations, stalled: 300 };
const result = await runCrowd(crowd);
console.log(crowd, result);
assert.equal(result.failedGets, 0, "A warm get failed.");
assert(result.worstGetMs <= MAX_GET_MS, `A warm get took over ${MAX_GET_MS} ms.`);
