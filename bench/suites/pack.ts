import assert from "node:assert/strict";
import { join } from "node:path";
import { type BuildOptions, build } from "esbuild";
import type { Registry } from "hotshelf";
import { packEntryFiles, writePack } from "../data/pack.ts";
import { type Context, slower } from "../harness/context.ts";
import { elapsedMs } from "../harness/race.ts";
import { registryKeys } from "../harness/redis.ts";

export async function run(context: Context): Promise<void> {
  const { packDir, tempDir, scale, effort } = context.settings;
  const count = packDir ? packEntryFiles(packDir).length : scale.packApps;

  await context.case(`registerPack of ${count} apps`, async (name) => {
    const dir = packDir ?? join(tempDir, "pack");
    if (!packDir) writePack(dir, count);
    const entryFiles = packEntryFiles(dir);
    let round = 0;

    /** In an empty namespace. `work` gives how many apps it found new. */
    const timed = (work: (registry: Registry) => Promise<number>) => async () => {
      const { store, registry } = await context.replica({
        namespace: `${context.namespace}-pack-${round++}`,
      });
      const ms = await elapsedMs(async () => assert.equal(await work(registry), count));
      await store.close();
      return ms;
    };
    const register = timed(
      async (registry) =>
        (await registry.registerPack(dir)).results.filter((entry) => entry.ok && entry.result.registered)
          .length,
    );
    async function bundle() {
      for (const file of entryFiles) {
        const options = {
          bundle: true,
          write: false,
          format: "esm",
          external: ["@w6w/types"],
        } satisfies BuildOptions;
        assert(
          (await build({ ...options, entryPoints: [file], logLevel: "silent" })).outputFiles[0]?.contents
            .length,
        );
      }
    }
    await context.compareOneOffs(
      name,
      [
        { name: "hotshelf", once: register },
        { name: "esbuild, one by one", once: () => elapsedMs(bundle), versus: slower(2, "any") },
      ],
      Math.min(effort.rounds, 3),
    );
    await context.profile(name, register);
    for (const call of ["deploy", "plan"] as const) {
      const once = timed(async (registry) => (await registry[call](dir)).changes.length);
      await context.compareOneOffs(
        `${call} of ${count} new apps`,
        [
          { name: call, once },
          { name: "registerPack", once: register, versus: slower(1.15, "any") },
        ],
        Math.min(effort.rounds, 3),
      );
    }

    const redis = await context.redis();
    const namespace = `${context.namespace}-pack-deployed`;
    await (await context.replica({ namespace })).registry.deploy(dir);
    let bytes = 0;
    for (const key of await registryKeys(redis, namespace))
      if (!key.endsWith(":icons")) bytes += Number(await redis.memory("USAGE", key, "SAMPLES", 0));
    // The target is for the real apps, which --pack gives.
    const target = packDir ? ({ atMost: 4.5, apps: "any" } as const) : undefined;
    context.report({
      name: `Redis memory of ${count} apps`,
      figures: [{ label: "with their code, icons aside", value: bytes / 1e6, unit: "MB", target }],
    });
  });
}
