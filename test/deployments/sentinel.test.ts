import { expect, it, onTestFinished } from "vitest";
import { APP, FRESH, latestOf, outwait, put, refused } from "../../src/testing/fixtures.ts";
import { setUp } from "../cli/command.ts";
import { ask } from "../faults/pair.ts";
import { SentinelSet } from "../faults/sentinel-set.ts";
import { ageShortage, client, expectBothRegistriesWork, expectGuaranteesHold, openApps } from "./support.ts";

async function startSet() {
  const set = new SentinelSet();
  onTestFinished(() => set.stop());
  return set.start();
}

const through = (options) => ({
  client: client({ ...options, lazyConnect: true }),
  timeoutMs: 1000,
  onError() {},
});

it("Sentinel: no acknowledged write is lost when the primary and a sentinel die under load", async () => {
  const set = await startSet();
  await expectBothRegistriesWork({ client: client(set.client()), namespace: "quiet" });
  const url = `redis+sentinel://${set.sentinels.map(({ port }) => `127.0.0.1:${port}`)}/registry`;
  const { json } = setUp({ url });
  await json("deploy examples/apps");
  const byUrl = await openApps({ url, namespace: "quiet", onError() {} });

  await expectGuaranteesHold({ sentinel: set.client() }, async (fleet) => {
    const old = await set.primary();
    await fleet.rewind({ kind: "failover" }, async () => {
      await old.kill();
      await ageShortage(await set.untilReplaced(old), "apps", "entries");
      await fleet.recovered();
    });
    await set.sentinels[0].kill();
    expect(await ask(await set.primary(), "CLIENT", "KILL", "TYPE", "normal")).toBeGreaterThan(0);
  });
  expect(await latestOf(byUrl, FRESH)).toBe("2.0.0");
  expect((await json("list")).items).toHaveLength(3);
}, 120_000);

it("Sentinel: reads outlast the loss of the sentinels or of the Redis replicas, but not of both", async () => {
  const set = await startSet();
  const [primary, ...standbys] = set.nodes;
  const stores = [
    await openApps(through(set.client(true))),
    await openApps({ ...through(set.client(true)), cache: false }),
  ];
  await put(stores[0], APP);
  const readAll = async () => {
    await outwait(500);
    return Promise.all(stores.map((store) => latestOf(store, FRESH).catch((error) => error.code)));
  };

  for (const { front } of set.sentinels) front.refuse();
  await ask(primary, "CLIENT", "KILL", "TYPE", "normal");
  expect(await readAll()).toEqual(["1.0.0", "1.0.0"]);
  await put(stores[0], APP, "2.0.0");

  await standbys[0].kill();
  expect(await readAll()).toEqual(["unavailable", "unavailable"]);
  set.sentinels[0].front.heal();
  expect(await readAll()).toEqual(["unavailable", "unavailable"]);
  set.sentinels[1].front.heal();
  await standbys[1].kill();
  expect(await readAll()).toEqual(["2.0.0", "2.0.0"]);
}, 120_000);

it("Sentinel: the one sentinel that a host lists is not believed once it has lost the others", async () => {
  const set = await startSet();
  const { name, sentinels } = set.client();
  const store = await openApps(through({ name, sentinels: [sentinels[0]] }));
  await put(store, APP);
  await set.nodes[1].kill();
  await outwait(500);
  expect(await latestOf(store, FRESH)).toBe("1.0.0");
  expect(await refused("unavailable", put(store, APP, "2.0.0"))).toContain("Nothing was written");

  await Promise.all(set.sentinels.slice(1).map((each) => each.kill()));
  await expect.poll(() => latestOf(store, FRESH).catch((error) => error.message)).toContain("most sentinels");
  await ageShortage(set.nodes[0], "apps");
  await refused("unavailable", put(store, APP, "2.0.0"));
}, 120_000);
