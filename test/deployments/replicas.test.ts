import { once } from "node:events";
import { connect } from "node:net";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { APP, FRESH, latestOf, OTHER, put, refused } from "../../src/testing/fixtures.ts";
import { ask, untilReplicated } from "../faults/pair.ts";
import { ageShortage, createEntry, openApps, openEntries, proxyTo, replicated, server } from "./support.ts";

const follow = ({ port }) => server(["--replicaof", "127.0.0.1", String(port)]);

describe.each(["+info", "-info"])("the count of Redis replicas (%s)", (rule) => {
  async function deployment(count) {
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const { primary, standbys } = await replicated(count);
    await ask(primary, "ACL", "SETUSER", "host", "on", "nopass", "~*", "+@all", rule);
    await ask(primary, "SET", "not yet acknowledged by a Redis replica", "");
    const options = { url: `redis://host:any@127.0.0.1:${primary.port}`, timeoutMs: 1000 };
    return { primary, standbys, options, store: await openApps(options) };
  }
  const outcome = rule === "+info" ? "Nothing was written" : "may have landed";

  it("holds for every process, also one that connects while they are away, unless minReplicas is set", async () => {
    const { primary, standbys, options, store } = await deployment(1);
    const entries = await openEntries(options);
    await put(store, APP);
    expect(await ask(standbys[0], "HEXISTS", "hotshelf:{hotshelf}:apps:rows", APP)).toBe(1);

    await standbys[0].kill();
    const messages = await Promise.all([
      refused("unavailable", put(store, APP, "2.0.0")),
      refused("unavailable", put(await openApps(options), APP, "2.0.0")),
      refused("UNAVAILABLE", createEntry(entries, "app:first")),
    ]);
    for (const message of messages) expect(message).toMatch(new RegExp(`hotshelf replicas 0.*${outcome}`));
    expect(await latestOf(store, FRESH)).toBe(rule === "+info" ? "1.0.0" : "2.0.0");
    await put(await openApps({ ...options, minReplicas: 0 }), OTHER);

    await standbys[0].restart();
    await untilReplicated(primary);
    await expect.poll(() => put(store, APP, "3.0.0")).toBeDefined();
  });

  it("covers them all, falls only after a lasting shortage, and never to none unless it is reset", async () => {
    const { primary, standbys, store } = await deployment(2);
    await put(store, APP);
    expect(await store.replicas()).toBe(2);

    await standbys[0].kill();
    for (const version of ["2.0.0", "2.1.0"])
      expect(await refused("unavailable", put(store, APP, version))).toContain("only 1 of the 2");
    await ageShortage(primary, "apps");
    await put(store, APP, "3.0.0");
    expect(await store.replicas()).toBe(1);

    await standbys[1].kill();
    await refused("unavailable", put(store, APP, "4.0.0"));
    await ageShortage(primary, "apps");
    await refused("unavailable", put(store, APP, "4.1.0"));
    expect(await store.replicas(0)).toBe(0);
    await put(store, APP, "5.0.0");
  });

  it("forgets a shortage that has ended", async () => {
    const { primary, standbys, store } = await deployment(2);
    await put(store, APP);
    await standbys[0].kill();
    await refused("unavailable", put(store, APP, "2.0.0"));
    await standbys[0].restart();
    await expect.poll(() => put(store, APP, "3.0.0")).toBeDefined();
    expect(await ask(primary, "GET", "hotshelf:{hotshelf}:apps:head")).toMatch(/ 2 0 0$/);
  });
});

it("a Redis replica that joins is waited for from the next write on", async () => {
  const primary = await server();
  const store = await openApps({ url: primary.url, timeoutMs: 1000 });
  await put(store, APP);
  const replication = await proxyTo(primary);
  await follow(replication);
  await untilReplicated(primary);
  replication.silence();
  expect(await refused("unavailable", put(store, APP, "2.0.0"))).toContain("may have landed");
});

it("a tool that reads the replication stream is not taken for a Redis replica", async () => {
  const primary = await server();
  const tool = connect(primary.port, "127.0.0.1").on("error", () => {});
  onTestFinished(() => void tool.destroy());
  tool.resume().write("SYNC\r\n");
  await once(tool, "data");
  await expect.poll(() => ask(primary, "INFO", "replication")).toContain("state=online");
  const store = await openApps({ url: primary.url });
  await put(store, APP);
  await put(store, OTHER);
  expect(await store.replicas()).toBe(0);
});

it("concurrent writes share their waits", async () => {
  const { primary } = await replicated();
  const store = await openApps({ url: primary.url });
  await Promise.all(Array.from({ length: 300 }, (_, patch) => put(store, APP, `1.0.${patch}`)));
  const [, waits] = /cmdstat_wait:calls=(\d+)/.exec(await ask(primary, "INFO", "commandstats"));
  expect(Number(waits)).toBeLessThan(100);
});

it("a writable Redis replica is not taken for the primary", async () => {
  const { standbys } = await replicated();
  await ask(standbys[0], "CONFIG", "SET", "replica-read-only", "no");
  expect(await refused("unavailable", openApps({ url: standbys[0].url, timeoutMs: 300 }))).toContain(
    "replica",
  );
});
