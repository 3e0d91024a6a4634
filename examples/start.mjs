// A tour of the app registry: in memory, or on Redis with a second replica if REDIS_URL is set.
import { fileURLToPath } from "node:url";
import { createRegistry, MemoryDataStore, RegistryError } from "hotshelf";
import { RedisDataStore } from "hotshelf/redis";

const HELLO = "com.example.hello";
const url = process.env.REDIS_URL;
const namespace = "hotshelf-example";
const stores = [];

async function openRegistry() {
  const store = url ? await RedisDataStore.connect({ url, namespace }) : new MemoryDataStore();
  if (url) stores.push(store);
  return createRegistry({ store });
}

async function printCatalog(registry) {
  const { items } = await registry.listSummaries();
  for (const { displayName, version, effective, description } of items) {
    console.log(
      `  ${displayName.padEnd(9)}${version.padEnd(7)}${effective.maturity.padEnd(12)}${description}`,
    );
  }
}

async function tour() {
  const registry = await openRegistry();
  const replica = url && (await openRegistry());
  console.log(
    url
      ? `On Redis, in the namespace "${namespace}", with two replicas.`
      : "In memory. Set REDIS_URL to run this on Redis, with two replicas.",
  );

  console.log("\nRegister three apps from their TypeScript source");
  for (const name of ["hello", "notes", "weather"]) {
    const folder = fileURLToPath(new URL(`apps/${name}`, import.meta.url));
    // An earlier run may have left the app behind.
    const id = `com.example.${name}`;
    if (await registry.get(id)) await registry.unregister(id, { allVersions: true });
    const { version } = await registry.register(folder);
    console.log(`  ${version.id} ${version.version}, digest ${version.digest.slice(0, 12)}`);
  }

  console.log("\nList them");
  await printCatalog(registry);

  console.log("\nDeprecate one");
  const changes = replica ? replica.watch() : [];
  await registry.setMaturity("com.example.notes", "deprecated");
  for await (const { type, id } of changes) {
    if (type !== "overlay") continue;
    console.log(`  The second replica hears of a change to ${id}, and lists:`);
    break;
  }
  await printCatalog(replica || registry);

  console.log(
    `\nLoad one${replica ? " on the second replica" : ""}, and run an action from its stored bundle`,
  );
  const { code } = await (replica || registry).load(HELLO, { version: "^1" });
  // This app is our own. A host hands an app that it does not trust to a sandboxed runtime instead.
  const { default: app } = await import(`data:text/javascript,${encodeURIComponent(code.code)}`);
  console.log(`  ${app.actions[0].execute({ name: "world" }).greeting}`);
}

try {
  await tour();
} catch (error) {
  if (!(error instanceof RegistryError)) throw error;
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 1;
} finally {
  await Promise.all(stores.map((store) => store.close()));
}
