// `hotshelf serve` on a small heap, under every kind of load at once.
import assert from "node:assert/strict";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Catalog, versionOf } from "../../bench/data/catalog.ts";
import { times } from "../../bench/data/random.ts";
import { forEachConcurrently } from "../../bench/harness/concurrent.ts";
import { RedisDataStore } from "../../src/redis/index.ts";
import { put, putMany } from "../../src/testing/fixtures.ts";
import { startNode, startRedis } from "../support/index.ts";
import { openPaused, readUntil, requestFor, startProbe } from "./clients.ts";

export interface Crowd {
  heapMiB: number;
  /** Real-sized ones, which one client walks. */
  apps: number;
  /** Of nearly 4 MiB each. */
  largeApps: number;
  /** A tenth of them do not read. */
  streams: number;
  registrations: number;
  stalled: number;
}

const REPORT_RSS = "data:text/javascript,process.on('exit',()=>console.log(process.resourceUsage().maxRSS))";
const LARGE_ICON = `data:image/png;base64,${"A".repeat(4_000_000)}`;
const largeId = (index: number) => `app.large-${index}`;

/** Throws if a client that reads gets a wrong answer, or none. */
export async function runCrowd(crowd: Crowd) {
  const redis = await startRedis();
  const store = await RedisDataStore.connect({ url: redis.url, cache: false, timeoutMs: 60_000 });
  const ids = await seed(store, crowd);
  const node = [`--max-old-space-size=${crowd.heapMiB}`, "--import", REPORT_RSS];
  const server = startNode([...node, "dist/cli/main.js", "serve", "--port", "0"], {
    env: { REDIS_URL: redis.url, HOTSHELF_TOKEN: "", HOTSHELF_NAMESPACE: undefined },
    timeoutMs: 0,
  });
  const sockets: Socket[] = [];
  try {
    const url = (await server.nextLine()).replace("Listening on ", "");
    const stopProbe = await startProbe(`${url}/apps/${ids[0]}`);
    const startedAt = performance.now();
    for (let count = 0; count < crowd.streams + crowd.stalled; count++) sockets.push(await openPaused(url));
    const [streams, stalled] = [sockets.slice(0, crowd.streams), sockets.slice(crowd.streams)];
    for (const socket of streams) socket.write(requestFor("/events"));
    const readers = streams.slice(crowd.streams / 10);
    await Promise.all(readers.map((socket) => readUntil(socket, /watching/)));
    for (const [index, socket] of stalled.entries()) socket.write(stallingRequests(index, crowd));

    const reading = Promise.all([walk(url, ids), readLargeApps(url, crowd)]);
    const [streamsReset] = await Promise.all([writeAndFollow(store, readers, crowd, reading), reading]);
    // A client that has stalled can still get its whole answer.
    await Promise.all(stalled.slice(0, 2).map((socket) => readUntil(socket, /"digest":"\w+".*}$/)));
    const seconds = Math.round((performance.now() - startedAt) / 1000);
    const probed = await stopProbe();
    for (const socket of sockets) socket.destroy();
    server.child.kill();
    const peakRssMiB = Math.round(Number(await server.nextLine()) / 1024);
    return { ...probed, peakRssMiB, streamsReset, seconds };
  } catch (error) {
    server.child.kill("SIGKILL");
    throw new Error(`The server's log:\n${(await server.exited).stderr.slice(0, 2000)}`, { cause: error });
  } finally {
    for (const socket of sockets) socket.destroy();
    await store.close();
    await redis.stop();
  }
}

async function seed(store: RedisDataStore, { apps, largeApps }: Crowd): Promise<string[]> {
  const { cards } = new Catalog(apps);
  await forEachConcurrently(cards, (card) => store.putVersion({ version: versionOf(card) }));
  const fields = { appearance: { icon: { url: LARGE_ICON } }, classification: { visibility: "private" } };
  for (let index = 0; index < largeApps; index++) await put(store, largeId(index), "1.0.0", fields as never);
  return cards.map(({ id }) => id);
}

/** By turns: one large version, different large apps and versions, a page of them all, and many pages at once. */
function stallingRequests(index: number, { largeApps }: Crowd): string {
  const large = `/apps/${largeId(Math.floor(index / 5) % largeApps)}`;
  return [
    requestFor(`/apps/${largeId(0)}/versions/1.0.0`),
    requestFor(large),
    requestFor(`${large}/versions/1.0.0`),
    requestFor("/apps?visibility=private&limit=200"),
    requestFor("/apps?limit=200").repeat(1500),
  ][index % 5] as string;
}

async function getJson(url: string) {
  const reply = await fetch(url);
  assert.equal(reply.status, 200, `GET ${url}`);
  return reply.json();
}

async function walk(url: string, ids: string[]): Promise<void> {
  const unseen = new Set(ids);
  for (let cursor = ""; cursor !== undefined; ) {
    const page = await getJson(`${url}/apps?limit=200&cursor=${cursor}`);
    for (const { id } of page.apps) unseen.delete(id);
    cursor = page.nextCursor;
  }
  assert.equal(unseen.size, 0, "The walk missed apps.");
}

async function readLargeApps(url: string, { largeApps }: Crowd): Promise<void> {
  for (const index of times(3, (step) => largeApps - 1 - step)) {
    const { app } = await getJson(`${url}/apps/${largeId(index)}`);
    assert(app.appearance.icon.url === LARGE_ICON, "A large app came damaged.");
  }
}

/** Registers in a burst, and then slowly until `others` are done. Gives the number of readers that got a reset. */
async function writeAndFollow(
  store: RedisDataStore,
  readers: Socket[],
  crowd: Crowd,
  others: Promise<unknown>,
) {
  const texts = readers.map(() => ({ events: 0, isReset: false }));
  const following = readers.map((socket, index) =>
    readUntil(socket, /"app\.last"/, (text) => {
      const seen = texts[index] as (typeof texts)[number];
      seen.events += text.split("}").length - 1;
      seen.isReset ||= text.includes("reset");
    }),
  );
  let isBusy = true;
  const othersDone = others.finally(() => {
    isBusy = false;
  });
  async function write(): Promise<void> {
    await putMany(store, crowd.registrations);
    for (let patch = 0; isBusy; patch++)
      await Promise.all([put(store, "app.busy", `1.0.${patch}`), sleep(100)]);
  }
  const followed = Promise.all(following);
  const writing = Promise.all([write(), othersDone]).then(async () => {
    // A reset may stand for any one of these.
    for (let patch = 0; ; patch++) {
      await put(store, "app.last", `1.0.${patch}`);
      if (await Promise.race([followed, sleep(200)])) return;
    }
  });
  await Promise.all([followed, writing]);
  for (const { events, isReset } of texts)
    assert(isReset || events > crowd.registrations, "A stream has a gap.");
  return texts.filter(({ isReset }) => isReset).length;
}
