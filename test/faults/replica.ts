// One process of the host. It prints its operations until told "stop", and its final state when told "audit".
// Told "close", it closes its stores under their traffic.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Cluster, Redis } from "ioredis";
import { appTraffic } from "./app-traffic.ts";
import { entryTraffic } from "./entry-traffic.ts";
import { seeded } from "./random.ts";

const { name, slot, seed, sentinel, cluster, ...options } = JSON.parse(process.argv[2]);
if (sentinel) options.client = new Redis({ ...sentinel, lazyConnect: true });
if (cluster) options.client = new Cluster(cluster, { lazyConnect: true });

const random = seeded(seed);
options.onError = () => {};

/** As a process that its supervisor restarts until Redis lets it in. */
async function connect(Store, more = {}) {
  for (;;) {
    const store = await Store.connect({ ...options, ...more }).catch((error) =>
      error.retryable ? undefined : Promise.reject(error),
    );
    console.log(JSON.stringify({ dialled: true }));
    if (store) return store;
    await sleep(50);
  }
}

const setup = { name, slot, connect, random, boundMs: options.cache.maxStalenessMs ?? 0 };
const [apps, entries] = await Promise.all([appTraffic(setup), entryTraffic(setup)]);

let running = true;
// Reads that need only the mirror have loops of their own, so that they go on while the rest wait for Redis.
const steps = [apps, entries].flatMap(({ write, read, readMirror }) => [write, read, readMirror]);
const loops = [...steps, apps.write, apps.read, apps.release].map(async (step) => {
  while (running) {
    await step();
    await sleep(random.below(50));
  }
});

const orders = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const close = () => Promise.all([apps.close(), entries.close()]);
const { value: order } = await orders.next();
running = false;
await Promise.all([...loops, order === "close" && close()]);
if (order === "stop") {
  console.log(JSON.stringify({ stopped: true }));
  await orders.next();
  console.log(JSON.stringify({ states: [await apps.states(), await entries.states()] }));
  await close();
}
