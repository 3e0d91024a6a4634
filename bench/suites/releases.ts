import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { createRegistry, type LoadedApp } from "hotshelf";
import type { Redis } from "ioredis";
import { assembleApp } from "../../dist/loader/loaded-app.js";
import { type Card, Catalog, codeOf, versionOf } from "../data/catalog.ts";
import type { Context } from "../harness/context.ts";
import { elapsedMs } from "../harness/race.ts";
import { type Figure, median } from "../harness/results.ts";

export async function run(context: Context): Promise<void> {
  const { packApps, releaseApps } = context.settings.scale;
  for (const [count, upgrades] of [
    [packApps, 5],
    [releaseApps, 1],
  ] as const) {
    await context.case(`a release of ${count.toLocaleString("en-US")} apps`, (name) =>
      context.onOwnRedis(name, async () => {
        const figures = await measure(context, count, upgrades);
        if (count === packApps) (figures[0] as Figure).target = { atMost: 25, apps: "any" };
        context.report({
          name,
          figures,
          notes: [
            "Every app gets a new version. The apps are built beforehand, so no time is the bundler's.",
          ],
        });
      }),
    );
  }
}

async function measure(context: Context, count: number, upgrades: number): Promise<Figure[]> {
  const { cards } = new Catalog(count);
  const dir = join(context.settings.tempDir, `release-${count}`);
  const apps = cards.map((_, index) => ({ path: String(index) }));
  for (const { path } of apps) mkdirSync(join(dir, path), { recursive: true });
  writeFileSync(
    join(dir, "w6w-pack.json"),
    JSON.stringify({ kind: "pack", manifestVersion: "1", name: "bench", apps }),
  );

  let minor = 0;
  async function loadAppFn(folder: string): Promise<LoadedApp> {
    const card = cards[Number(basename(folder))] as Card;
    return assembleApp(versionOf(card, `1.${minor}.0`), codeOf(card));
  }
  const namespace = `${context.namespace}-release-${count}`;
  const [writer, follower] = [
    await context.replica({ namespace, cache: false }),
    await context.replica({ namespace }),
  ];
  const registry = createRegistry({ store: writer.store, loadAppFn });
  const redis = await context.redis();
  await registry.deploy(dir);

  const [switches, deploys] = [[], []] as [number[], number[]];
  for (minor = 1; minor <= upgrades; minor++) {
    await redis.slowlog("RESET");
    await redis.config("SET", "slowlog-log-slower-than", 200);
    deploys.push(
      await elapsedMs(async () => assert.equal((await registry.deploy(dir)).changes.length, count)),
    );
    switches.push(await longestCommandMs(redis));
  }
  const rollbackMs = await elapsedMs(() => registry.rollback());
  await follower.registry.list({ ids: [] }, { fresh: true });
  const file = join(dir, "export.gz");
  const exportMs = await elapsedMs(() => registry.export(file));
  const empty = await context.replica({ namespace: `${namespace}-copy`, cache: false });
  const importMs = await elapsedMs(() => empty.registry.import(file));
  return [
    { label: "that the switch holds Redis", value: median(switches), unit: "ms" },
    { label: "for the deploy", value: median(deploys), unit: "ms" },
    { label: "for a rollback", value: rollbackMs, unit: "ms" },
    { label: `to export ${count * (upgrades + 1)} versions`, value: exportMs, unit: "ms" },
    { label: "to import them", value: importMs, unit: "ms" },
    {
      label: "rebuilds on a follower",
      value: follower.store.stats().rebuilds,
      unit: "",
      target: { atMost: 0, apps: "any" },
    },
  ];
}

async function longestCommandMs(redis: Redis): Promise<number> {
  const entries = (await redis.slowlog("GET", 128)) as [id: number, at: number, us: number][];
  return Math.max(0, ...entries.map(([, , us]) => us / 1000));
}
