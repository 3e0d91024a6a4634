// A tour of the app registry: in memory, or on Redis with a second replica if REDIS_URL is set.
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRegistry, MemoryDataStore, RegistryError } from "hotshelf";
import { RedisDataStore } from "hotshelf/redis";

const HELLO = "com.example.hello";
const url = process.env.REDIS_URL;
const namespace = "hotshelf-example";
const stores = [];
const pack = mkdtempSync(join(tmpdir(), "hotshelf-tour-"));

async function openRegistry() {
  const store = url ? await RedisDataStore.connect({ url, namespace }) : new MemoryDataStore();
  if (url) stores.push(store);
  return createRegistry({ store });
}

function printChanges({ changes }) {
  for (const { type, id, from, to, risks } of changes) {
    console.log(`  ${type.padEnd(9)}${id.padEnd(21)}${[from, to].filter(Boolean).join(" → ")}`);
    for (const { message } of risks) console.log(`           ! ${message}`);
  }
}

function edit(file, change) {
  writeFileSync(join(pack, file), change(readFileSync(join(pack, file), "utf8")));
}

async function greet(registry) {
  const opts = { version: "^1", fresh: true };
  const { code, manifest } = await registry.load(HELLO, opts);
  // This app is our own. examples/host runs apps as a runtime would.
  const { default: app } = await import(`data:text/javascript,${encodeURIComponent(code.code)}`);
  const names = (await registry.listSummaries()).items.map(({ displayName }) => displayName);
  console.log(
    `  Listed: ${names.join(", ")}. Hello ${manifest.version} says: ${app.actions[0].execute({ name: "world" }).greeting}`,
  );
}

async function tour() {
  const registry = await openRegistry();
  const replica = url ? await openRegistry() : registry;
  console.log(
    url
      ? `On Redis, in the namespace "${namespace}", with two replicas.`
      : "In memory. Set REDIS_URL to run this on Redis, with two replicas.",
  );

  // An earlier run may have left these behind.
  for (const id of [HELLO, "com.example.notes", "com.example.weather"]) {
    if (await registry.get(id)) await registry.unregister(id, { allVersions: true });
  }

  console.log("\nDeploy a pack of three apps from their TypeScript source");
  cpSync(new URL("apps", import.meta.url), pack, { recursive: true });
  printChanges(await registry.deploy(pack));
  await greet(replica);

  console.log("\nChange the code of one, let it reach a new host, drop another, and plan");
  edit("hello/index.ts", (text) => text.replace("Hello, ", "Howdy, "));
  edit("hello/package.json", (text) => text.replace('"allow": [', '"allow": ["api.example.com"'));
  edit("w6w-pack.json", (text) =>
    JSON.stringify(JSON.parse(text), (key, value) =>
      key === "apps" ? value.filter(({ path }) => !path.includes("notes")) : value,
    ),
  );
  const plan = await registry.plan(pack);
  printChanges(plan);

  console.log("\nDeploy exactly that plan");
  await registry.deploy(pack, { expect: plan.digest, by: "the tour" });
  await greet(replica);

  console.log("\nRoll it back");
  printChanges(await registry.rollback());
  await greet(replica);
}

try {
  await tour();
} catch (error) {
  if (!(error instanceof RegistryError)) throw error;
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 1;
} finally {
  rmSync(pack, { recursive: true });
  await Promise.all(stores.map((store) => store.close()));
}
