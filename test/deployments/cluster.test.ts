import { setTimeout as sleep } from "node:timers/promises";
import slotOf from "cluster-key-slot";
import { Cluster } from "ioredis";
import { expect, it, onTestFinished } from "vitest";
import { APP, FRESH, latestOf, put, refused } from "../../src/testing/fixtures.ts";
import { setUp } from "../cli/command.ts";
import { until } from "../faults/fleet.ts";
import { ask, untilReplicated } from "../faults/pair.ts";
import { freePort } from "../support/redis-server.ts";
import {
  documentedUser,
  expectBothRegistriesWork,
  expectGuaranteesHold,
  login,
  openApps,
  PASSWORD,
  proxyTo,
  server,
} from "./support.ts";

const SLOT = slotOf("hotshelf");
const SLOTS = 16_384;
const address = ({ port }) => ({ host: "127.0.0.1", port });
const isPrimary = async (node) => (await ask(node, "ROLE"))[0] === "master";

/** Three shards of a primary and a Redis replica. The first holds the default namespace. */
async function startCluster() {
  const args = ["--cluster-enabled", "yes", "--cluster-node-timeout", "1500"];
  const nodes = await Promise.all(Array.from({ length: 6 }, () => server(args)));
  const ids = await Promise.all(nodes.map((node) => ask(node, "CLUSTER", "MYID")));
  const everyNode = (what, holds) =>
    until(what, async () => (await Promise.all(nodes.map(holds))).every(Boolean));
  const slots = Array.from({ length: SLOTS }, (_, offset) => (SLOT + offset) % SLOTS);
  for (const [index, node] of nodes.entries()) {
    await ask(node, "CLUSTER", "SET-CONFIG-EPOCH", index + 1);
    const own = slots.splice(0, Math.ceil(SLOTS / 3));
    if (own.length > 0) await ask(node, "CLUSTER", "ADDSLOTS", ...own);
  }
  for (const [index, node] of nodes.entries()) {
    for (const other of nodes.slice(0, index)) await ask(node, "CLUSTER", "MEET", "127.0.0.1", other.port);
  }
  const known = async (node, pattern) => (await ask(node, "CLUSTER", "NODES")).match(pattern)?.length;
  await everyNode("the nodes have met", async (node) => (await known(node, /master/g)) === 6);
  const shards = [0, 1, 2].map((index) => ({
    primary: nodes[index],
    standby: nodes[index + 3],
    id: ids[index],
  }));
  for (const { standby, id } of shards) await ask(standby, "CLUSTER", "REPLICATE", id);
  for (const { primary } of shards) await untilReplicated(primary);
  await everyNode(
    "the cluster is up",
    async (node) =>
      (await known(node, /slave/g)) === 3 && /state:ok/.test(await ask(node, "CLUSTER", "INFO")),
  );
  return shards;
}

function clusterClient(seed, options = {}) {
  const cluster = new Cluster([address(seed)], options).on("error", () => {});
  onTestFinished(() => cluster.disconnect());
  return cluster;
}

/** One key at a time, so that the registries lie on two nodes for a while. */
async function migrateSlot(from, to, shards) {
  await ask(to.primary, "CLUSTER", "SETSLOT", SLOT, "IMPORTING", from.id);
  await ask(from.primary, "CLUSTER", "SETSLOT", SLOT, "MIGRATING", to.id);
  const keys = await ask(from.primary, "CLUSTER", "GETKEYSINSLOT", SLOT, 100);
  expect(keys.length).toBeGreaterThan(10);
  for (const key of keys) {
    await ask(from.primary, "MIGRATE", "127.0.0.1", to.primary.port, key, 0, 5000);
    await sleep(50);
  }
  for (const { primary } of new Set([to, from, ...shards])) {
    await ask(primary, "CLUSTER", "SETSLOT", SLOT, "NODE", to.id);
  }
}

it("Cluster: no acknowledged write is lost through a slot migration and two failovers under load", async () => {
  const shards = await startCluster();
  const [first, second, third] = shards;
  for (const { primary, standby } of shards) {
    for (const node of [primary, standby]) {
      await documentedUser(node, "writer");
      await documentedUser(node, "reader");
    }
  }
  const redisOptions = { username: "writer", password: PASSWORD };
  const own = clusterClient(third.primary, { redisOptions, enableReadyCheck: false });
  await expectBothRegistriesWork({ client: own, namespace: "prod" });
  expect(await own.exists("hotshelf:{prod}:apps:rows")).toBe(1);

  for (const node of [first.primary, first.standby, second.primary, third.primary]) {
    expect(await latestOf(await openApps(login(node, "reader")))).toBe("2.0.0");
  }
  const { json } = setUp({ url: second.standby.url });
  expect((await json("deploy examples/apps")).changes).toHaveLength(3);
  await documentedUser(first.standby, "reader", "-cluster");
  const blind = openApps(login(first.standby, "reader"));
  expect(await refused("storage_error", blind)).toMatch(/NOPERM.*cluster/);
  const byUrl = await openApps({ url: first.primary.url, cache: false });

  await expectGuaranteesHold({ cluster: shards.map(({ primary }) => address(primary)) }, async (fleet) => {
    await migrateSlot(first, second, shards);
    await fleet.recovered();

    // A planned failover loses nothing, so the checker is not told of it.
    await ask(second.standby, "CLUSTER", "FAILOVER");
    await until("the planned failover is done", () => isPrimary(second.standby));
    await untilReplicated(second.standby);
    await fleet.recovered();

    await fleet.rewind({ kind: "failover" }, async () => {
      await fleet.recovered();
      await second.standby.kill();
      await until("the Redis replica is promoted", () => isPrimary(second.primary));
    });
    // Writes need a Redis replica again.
    await second.standby.restart();
  });
  expect(await byUrl.verify()).toEqual([]);
}, 120_000);

it("Cluster: a store finds the new primary when the only node that it was given has died", async () => {
  const [{ primary, standby }] = await startCluster();
  const store = await openApps({ client: clusterClient(primary), timeoutMs: 1000 });
  const byUrl = await openApps({ url: primary.url, timeoutMs: 1000 });
  await put(store, APP);
  await primary.kill();
  await until("the Redis replica is promoted", () => isPrimary(standby));
  for (const each of [store, byUrl]) await expect.poll(() => latestOf(each, FRESH)).toBe("1.0.0");
  expect(await refused("unavailable", put(store, APP, "2.0.0"))).toContain("hotshelf replicas 0");
}, 120_000);

it("Cluster: the owner's URL works through a tunnel, where its announced address is out of reach", async () => {
  const node = await server([
    "--cluster-enabled",
    "yes",
    "--cluster-announce-port",
    String(await freePort()),
  ]);
  await ask(node, "CLUSTER", "ADDSLOTS", ...Array.from({ length: SLOTS }, (_, slot) => slot));
  await until("the cluster is up", async () => /state:ok/.test(await ask(node, "CLUSTER", "INFO")));
  const tunnel = await proxyTo(node);
  const store = await openApps({ url: tunnel.url, cache: false, timeoutMs: 500 });
  await put(store, APP);
  tunnel.refuse();
  await refused("unavailable", latestOf(store));
  tunnel.heal();
  await expect.poll(() => latestOf(store)).toBe("1.0.0");
});
