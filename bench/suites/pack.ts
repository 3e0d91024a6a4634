import assert from "node:assert/strict";
import { join } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { packEntryFiles, writePack } from "../data/pack.ts";
import { type Context, slower } from "../harness/context.ts";
import { elapsedMs } from "../harness/race.ts";

export async function run(context: Context): Promise<void> {
  const { packDir, tempDir, scale, effort } = context.settings;
  const count = packDir ? packEntryFiles(packDir).length : scale.packApps;

  await context.case(`registerPack of ${count} apps`, async (name) => {
    const dir = packDir ?? join(tempDir, "pack");
    if (!packDir) writePack(dir, count);
    const entryFiles = packEntryFiles(dir);
    let round = 0;

    async function register() {
      const { store, registry } = await context.replica({
        namespace: `${context.namespace}-pack-${round++}`,
      });
      const ms = await elapsedMs(async () => {
        const { results } = await registry.registerPack(dir);
        const unregistered = results.filter((entry) => !(entry.ok && entry.result.registered));
        assert.deepEqual([results.length, unregistered], [count, []]);
      });
      await store.close();
      return ms;
    }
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
  });
}
