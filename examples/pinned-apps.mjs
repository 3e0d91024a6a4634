// Entries as a lockfile for apps: declare dependencies, load what is pinned, upgrade, roll back.
// With RedisDataStore and RedisEntryStore in place of the memory stores, every replica shares the pins.
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createRegistry, MemoryDataStore } from "hotshelf";
import { createEntryRegistry, MemoryEntryStore } from "hotshelf/entries";

const apps = createRegistry({ store: new MemoryDataStore() });
const entries = createEntryRegistry({ store: new MemoryEntryStore(), apps });

const folderOf = (name) => fileURLToPath(new URL(`apps/${name}`, import.meta.url));

function dependency(name, version) {
  return { id: `deps:${name}`, kind: "ns.dependency", data: { component: `com.example.${name}`, version } };
}

async function loadPinnedApps(title) {
  const snapshot = await entries.snapshot();
  console.log(`${title} (${snapshot.version()})`);
  for (const { name, version, digest, codeDigest } of snapshot.state().resolution.modules) {
    // With both digests, other content that was registered under the same number is refused.
    const { manifest } = await apps.load(name, { version, digest, codeDigest });
    console.log(`  ${manifest.id} ${manifest.version}, digest ${digest.slice(0, 12)}`);
  }
}

/** Registers a copy of an example app under another version number. */
async function release(name, version) {
  const copy = await mkdtemp(join(tmpdir(), "hotshelf-example-"));
  try {
    await cp(folderOf(name), copy, { recursive: true });
    const packageFile = join(copy, "package.json");
    await writeFile(
      packageFile,
      JSON.stringify({ ...JSON.parse(await readFile(packageFile, "utf8")), version }),
    );
    await apps.register(copy);
  } finally {
    await rm(copy, { recursive: true });
  }
}

await apps.register(folderOf("hello"));
await apps.register(folderOf("weather"));

const declared = await (await entries.snapshot())
  .changes()
  .create(dependency("hello", "^1.0.0"))
  .create(dependency("weather", "^1.0.0"))
  .apply();
await loadPinnedApps("Declare two dependencies");

await release("hello", "1.1.0");
await loadPinnedApps("Release hello 1.1.0, which moves no pin");

await (await entries.snapshot()).changes().update(dependency("hello", "^1.1.0")).apply();
await loadPinnedApps("Upgrade hello");

await entries.applyVersion(declared);
await loadPinnedApps("Roll back");
