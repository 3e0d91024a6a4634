import { expect, it } from "vitest";
import { redisUrl, runNode, uniqueNamespace } from "../support/index.ts";

const HEAVY =
  /node_modules\/(esbuild|[^/]*quickjs[^/]*|tar|undici|jsonc-parser|leven|hono|@hono|commander|sorted-btree)\//;

/** Runs a program, and gives the URL of each module that it imported and "worker" for each thread. */
async function loadedBy(program, namespace) {
  const hooks = `
    import { writeSync } from "node:fs";
    export function load(url, context, next) {
      writeSync(1, url + "\\n");
      return next(url, context);
    }`;
  const source = `
    import { createRequire, register } from "node:module";
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hooks)}`)});
    await new Promise(setImmediate);
    process.on("worker", () => console.log("worker"));
    const { createRegistry } = await import("hotshelf");
    const { RedisDataStore } = await import("hotshelf/redis");
    const store = await RedisDataStore.connect(${JSON.stringify({ url: redisUrl(), namespace })});
    const registry = createRegistry({ store });
    ${program}
    await store.close();
    console.log(Object.keys(createRequire(import.meta.url).cache).join("\\n"));`;
  const { code, stdout, stderr } = await runNode(source);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return stdout.split("\n");
}

it("a replica that reads and loads pulls in no bundler, sandbox, archive, HTTP or entry code", async () => {
  const namespace = uniqueNamespace();
  expect(await loadedBy('await registry.register("examples/apps/hello");', namespace)).toContain("worker");

  const reading = `
    const [{ id }] = (await registry.list()).items;
    await registry.get(id);
    await registry.load(id, { version: "^1" });`;
  const loaded = await loadedBy(reading, namespace);
  expect(loaded).toContainEqual(expect.stringMatching(/^file:.*node_modules\/ioredis\//));
  expect(loaded.filter((url) => url === "worker" || HEAVY.test(url))).toEqual([]);
});
