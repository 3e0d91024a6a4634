// npm run test:churn [-- --minutes 10]: registers and unregisters without end, and fails if memory keeps growing.
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Redis } from "ioredis";
import { createRegistry } from "../../src/index.ts";
import { RedisDataStore } from "../../src/redis/index.ts";
import { appVersion } from "../../src/testing/fixtures.ts";
import { repositoryRoot, startRedis } from "../support/index.ts";

const ROUND_MS = 20;
const LIVE_APPS = 200;
const SAMPLES = 30;
/** By then all that is bounded is full. The last to fill is the table of 10,000 shared category lists. */
const WARM_UP_ROUNDS = 11_000;
/** A leak of 100 bytes a round exceeds this in a run of 22,000 rounds. */
const MAX_GROWTH_MIB = 0.5;

const { values } = parseArgs({ options: { minutes: { type: "string", default: "10" } } });
const durationMs = Number(values.minutes) * 60_000;
assert(durationMs > 0, "--minutes must be a positive number.");

const server = await startRedis();
const redis = new Redis(server.url);
const stores = await Promise.all([1, 2].map(() => RedisDataStore.connect({ url: server.url })));
// The load cache keeps removed versions until it is full, so it gets a size that fills early.
const [writer, reader] = stores.map((store) => createRegistry({ store, loadCache: { maxBytes: 2 ** 20 } }));
const folder = join(repositoryRoot, "examples/apps/weather");
const { version: real } = await writer.register(folder);
const { code } = await stores[0].getCode(await stores[0].locate(real.id, undefined));

let events = 0;
const watching = (async () => {
  for await (const _ of reader.watch({ unscoped: true })) events++;
})();

/** Of one length and evenly spread, so that the text index has the same work all through the run. */
const tagOf = (round) => (Math.imul(round, 0x9e3779b1) >>> 0).toString(16).padStart(8, "0");
const idOf = (round) => `com.example.n${tagOf(round)}`;
const unregister = (id) => writer.unregister(id, { allVersions: true, unscoped: true });

/** Ids, tenants, names and categories are never used twice, so whatever is kept for one shows as growth. */
async function churn(round) {
  const [id, tag] = [idOf(round), tagOf(round)];
  const caller = { tenant: `tenant-${tag}` };
  for (const number of ["1.0.0", "1.1.0"]) {
    const fields = { displayName: `App ${tag} ${number}`, categories: [`category-${tag}`] };
    const version = appVersion(id, number, fields, { actions: real.actions, auth: real.auth });
    await stores[0].putVersion({ version, code, owner: caller });
  }
  await reader.load(id, { caller, fresh: true });
  await reader.resolve(id, "~1.0.0", { caller });
  await reader.list({ q: `App ${tag}` }, { caller });
  await reader.listSummaries({ counts: true, sort: "recent" }, { caller });
  if (round >= LIVE_APPS) await unregister(idOf(round - LIVE_APPS));
  if (round % 100 === 0) {
    await unregister(real.id);
    await writer.register(folder);
  }
}

async function sample() {
  // Buffers are freed a turn after the collection that finds them dead.
  for (let pass = 0; pass < 3; pass++) {
    globalThis.gc();
    await sleep(20);
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  const redisBytes = Number(/used_memory:(\d+)/.exec(await redis.info("memory"))[1]);
  return { heap: (heapUsed + arrayBuffers) / 2 ** 20, redis: redisBytes / 2 ** 20 };
}

const samples = [];
const startedAt = performance.now();
let rounds = 0;
while (samples.length < SAMPLES) {
  await Promise.all([churn(rounds++), sleep(ROUND_MS)]);
  if (performance.now() - startedAt < ((samples.length + 1) * durationMs) / SAMPLES) continue;
  const taken = await sample();
  samples.push({ rounds, ...taken });
  console.log(`${rounds} rounds: heap ${taken.heap.toFixed(1)} MiB, Redis ${taken.redis.toFixed(1)} MiB`);
}

for (let round = Math.max(0, rounds - LIVE_APPS); round < rounds; round++) await unregister(idOf(round));
await unregister(real.id);
const left = {};
for (const key of await redis.keys("*")) {
  if (/:(head|log|results|history)$/.test(key)) continue;
  const size = (await redis.type(key)) === "hash" ? await redis.hlen(key) : await redis.zcard(key);
  left[key.split(":").at(-1)] = size - 1;
}
await reader.list({}, { fresh: true });
const { apps, cacheBytes } = stores[1].stats();
await Promise.all(stores.map((store) => store.close()));
await watching;
redis.disconnect();
await server.stop();

console.log(`${events} changes. Left after removing every app:`, { ...left, apps, cacheBytes });
assert.equal(left.bodies, 0, "Bodies are left in Redis.");
assert(Object.values(left).every((count) => count === 0) && apps + cacheBytes === 0, "Data is left.");
const settled = samples.filter((each) => each.rounds > WARM_UP_ROUNDS);
assert(settled.length >= 4, `${rounds} rounds are too few to judge growth. Raise --minutes.`);
const halves = [settled.splice(0, settled.length / 2), settled];
for (const name of ["heap", "redis"]) {
  const [earlier, later] = halves.map((half) => Math.min(...half.map((each) => each[name])));
  console.log(`${name} after the warm-up: at least ${earlier.toFixed(2)} MiB, then ${later.toFixed(2)} MiB`);
  assert(later - earlier < MAX_GROWTH_MIB, `${name} memory does not level off.`);
}
