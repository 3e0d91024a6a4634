import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterEach, expect, test, vi } from "vitest";
import { createRegistry } from "../../src/index.ts";
import { listen, tarEntry } from "./archives.ts";
import { appFiles, folderWith, packFiles } from "./folders.ts";

const REASON = new Error("No longer wanted");
const ID = "com.acme.demo";
const never = () => new Promise(() => {});

afterEach(() => vi.unstubAllEnvs());

test.each(["register", "registerPack", "install", "refresh"])(
  "%s does no work on a signal that is already aborted",
  async (method) => {
    const resolved = [];
    const app = folderWith(appFiles());
    const registry = createRegistry({ resolveSource: async (ref) => resolved.push(ref) && app });
    await registry.register("first");
    await expect(registry[method](ID, { signal: AbortSignal.abort(REASON) })).rejects.toBe(REASON);
    expect(resolved).toEqual(["first"]);
  },
);

test("a signal that never aborts changes nothing", async () => {
  const registry = createRegistry();
  const { signal } = new AbortController();
  const app = folderWith(appFiles());
  await registry.install(app, { signal });
  writeFileSync(join(app, "index.ts"), "export default { actions: [] };");
  expect(await registry.refresh(ID, { signal })).toMatchObject({ registered: true });
});

test.each(["resolveSource", "loadAppFn", "transformManifest"])(
  "an abort does not wait for the host's %s",
  async (hook) => {
    const stopping = new AbortController();
    const registry = createRegistry({ [hook]: () => stopping.abort(REASON) ?? never() });
    await expect(registry.register(folderWith(appFiles()), { signal: stopping.signal })).rejects.toBe(REASON);
  },
);

test("an aborted pack rejects as a whole, and stores nothing further", async () => {
  const registry = createRegistry();
  const stopping = new AbortController();
  const installing = registry.install(folderWith(packFiles(Array(4).fill(undefined))), {
    signal: stopping.signal,
    onProgress: ({ done }) => done === 2 && stopping.abort(REASON),
  });
  await expect(installing).rejects.toBe(REASON);
  expect((await registry.list()).items.map(({ id }) => id).sort()).toEqual(["app.n0", "app.n1"]);
});

test("a pack of entries that fail at once leaves room for an abort", async () => {
  const apps = Array(20_000).fill({ path: "absent" });
  const pack = folderWith({ "w6w-pack.json": { kind: "pack", manifestVersion: "1", name: "p", apps } });
  const installing = createRegistry().install(pack, { signal: AbortSignal.timeout(1) });
  await expect(installing).rejects.toMatchObject({ name: "TimeoutError" });
});

test("a tenant has four downloads at a time, and an abort closes them and removes their folders", async () => {
  const downloads = folderWith({});
  vi.stubEnv("TMPDIR", downloads);
  const open = new Set();
  const gitlabUrl = await listen((_, response) => {
    open.add(response.on("close", () => open.delete(response)));
    response.write(gzipSync(tarEntry({ path: "top/begun", text: "a" })));
  });
  const registry = createRegistry({ sources: { gitlabUrl } });
  const stopping = new AbortController();
  const imports = [...Array(6).fill("acme"), "globex"].map((tenant, user) =>
    registry
      .install("gitlab:acme/apps", { owner: { tenant, subject: `user${user}` }, signal: stopping.signal })
      .catch((reason) => reason),
  );
  const begun = () => readdirSync(downloads, { recursive: true }).filter((name) => name.endsWith("begun"));
  await expect.poll(() => begun().length).toBeGreaterThanOrEqual(5);
  expect(readdirSync(downloads)).toHaveLength(5);

  stopping.abort(REASON);
  for (const outcome of await Promise.all(imports)) expect(outcome).toBe(REASON);
  expect(readdirSync(downloads)).toEqual([]);
  await expect.poll(() => open.size).toBe(0);
});
