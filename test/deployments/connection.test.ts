import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { parseStoreOptions } from "../../src/redis/options.ts";
import { Connection } from "../../src/redis/transport/connection.ts";
import { APP, latestOf, put, refused } from "../../src/testing/fixtures.ts";
import { ask } from "../faults/pair.ts";
import { openApps, proxyTo, replicated, server } from "./support.ts";

it("a busy store reconnects after an outage, though its older calls keep running out of time", async () => {
  const proxy = await proxyTo(await server());
  const store = await openApps({ url: proxy.url, cache: false, timeoutMs: 1000 });
  await put(store, APP);
  proxy.refuse();
  const outcomes = [];
  const traffic = setInterval(
    () =>
      latestOf(store)
        .catch(({ code }) => code)
        .then((each) => outcomes.push(each)),
    5,
  );
  onTestFinished(() => clearInterval(traffic));
  await expect.poll(() => outcomes).toContain("unavailable");
  await sleep(500);
  proxy.heal();
  await expect.poll(() => outcomes.at(-1)).toBe("1.0.0");
});

it("a write whose primary is demoted before WAIT is unavailable, not refused", async () => {
  const { primary, standbys } = await replicated();
  const proxy = await proxyTo(primary);
  const store = await openApps({ url: proxy.url, cache: false, timeoutMs: 2000 });
  await put(store, APP);
  const held = proxy.holdReply(APP);
  const failure = refused("unavailable", put(store, APP, "2.0.0"));
  await held;
  await ask(standbys[0], "REPLICAOF", "NO", "ONE");
  await ask(primary, "REPLICAOF", "127.0.0.1", standbys[0].port);
  proxy.heal();
  expect(await failure).toContain("may have landed");
});

it("a store leaves a demoted primary that refuses to serve stale data", async () => {
  const [demoted, promoted] = [await server(["--replica-serve-stale-data", "no"]), await server()];
  await put(await openApps({ url: promoted.url }), APP);
  const proxy = await proxyTo(demoted);
  const store = await openApps({ url: proxy.url, cache: false });
  await ask(promoted, "ACL", "SETUSER", "default", "-psync", "-sync");
  await ask(demoted, "REPLICAOF", "127.0.0.1", promoted.port);
  proxy.redirect(promoted.port);
  expect(await latestOf(store)).toBe("1.0.0");
});

it("once: a write whose repeat is refused does not claim that it never landed", async () => {
  const redis = await server();
  const proxy = await proxyTo(redis);
  await ask(redis, "ACL", "SETUSER", "host", "on", ">first", "~*", "+@all");
  const store = await openApps({
    url: `redis://host:first@127.0.0.1:${proxy.port}`,
    cache: false,
    timeoutMs: 1000,
  });
  await put(store, APP);
  await ask(redis, "ACL", "SETUSER", "host", "resetpass", ">second");
  void proxy.loseReply(APP);
  expect(await refused("unavailable", put(store, APP, "2.0.0"))).toMatch(/WRONGPASS.*may have landed/);
  expect(await latestOf(await openApps({ url: redis.url }))).toBe("2.0.0");
});

it("a connection that works through a long queue is not taken for silent", async () => {
  const connection = new Connection(
    parseStoreOptions({ url: (await server()).url, timeoutMs: 4000 }),
    "apps",
  );
  onTestFinished(() => connection.close());
  let sends = 0;
  const slow = (client) => client.blpop(`nothing${sends++}`, 0.25);
  await Promise.all(Array.from({ length: 9 }, () => connection.command(slow)));
  expect(sends).toBe(9);
});

it("a reply that came while the event loop was blocked still counts", async () => {
  const store = await openApps({ url: (await server()).url, cache: false, timeoutMs: 1000 });
  await put(store, APP);
  await latestOf(store);
  await nextTurn();
  const read = latestOf(store);
  await new Promise((resolve) => process.nextTick(resolve));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1100);
  expect(await read).toBe("1.0.0");
});

it("a write that has failed does not land when it reaches Redis later", async () => {
  const redis = await server();
  const proxy = await proxyTo(redis);
  const store = await openApps({ url: proxy.url, cache: false, timeoutMs: 1000 });
  await put(store, APP);
  await ask(redis, "CONFIG", "RESETSTAT");
  proxy.holdRequests();
  await refused("unavailable", put(store, APP, "2.0.0"));
  proxy.heal();
  await expect.poll(() => ask(redis, "INFO", "commandstats")).toContain("cmdstat_evalsha");
  expect(await latestOf(store)).toBe("1.0.0");
});
