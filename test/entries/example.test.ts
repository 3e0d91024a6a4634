import { appendFileSync, cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createEntryRegistry, MemoryEntryStore } from "../../src/entries/index.ts";
import { createRegistry, MemoryDataStore } from "../../src/index.ts";
import { temporaryFolder } from "../apps/support/folders.ts";
import { runNode } from "../support/index.ts";
import { create, entry } from "./harness.ts";

test("the pinned-apps example loads the old version until the upgrade, and again after the rollback", async () => {
  const { code, stdout, stderr } = await runNode(["examples/pinned-apps.mjs"]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  const loaded = [...stdout.matchAll(/com\.example\.hello (\S+),/g)].map(([, version]) => version);
  expect(loaded).toEqual(["1.0.0", "1.0.0", "1.1.0", "1.0.0"]);
});

test("a pin's digests refuse other code that was registered under its number", async () => {
  const apps = createRegistry({ store: new MemoryDataStore() });
  const entries = createEntryRegistry({ store: new MemoryEntryStore(), apps });
  const [dir, component] = [temporaryFolder(), "com.example.hello"];
  cpSync("examples/apps/hello", dir, { recursive: true });
  await apps.register(dir);
  await create(entries, entry("deps:hello", {}, { component, version: "*" }, "ns.dependency"));
  const [{ name, ...pin }] = (await entries.snapshot()).state().resolution.modules;
  await apps.load(name, pin);

  await apps.unregister(name, { allVersions: true });
  appendFileSync(join(dir, "index.ts"), "export const changed = true;\n");
  await apps.register(dir);
  await apps.load(name, { version: pin.version, digest: pin.digest });
  await expect(apps.load(name, pin)).rejects.toMatchObject({ code: "digest_mismatch" });
});
