import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { Redis } from "ioredis";
import { onTestFinished } from "vitest";
import { createEntryRegistry } from "../../src/entries/index.ts";
import { createRegistry } from "../../src/index.ts";
import { RedisEntryStore } from "../../src/redis/index.ts";
import { connect } from "../apps/support/stores.ts";
import { redisUrl, uniqueNamespace } from "../support/index.ts";

/**
 * What users of a format have stored: `keys`, the commands that make each key, with arguments in base64, and
 * what reading it gave. Never write one again: a later format gets a fixture of its own, and must still open these.
 */
export function readFixture(name) {
  return JSON.parse(gunzipSync(readFileSync(new URL(`../fixtures/${name}`, import.meta.url))).toString());
}

export async function openFixture({ keys }, cache) {
  const namespace = uniqueNamespace();
  const redis = new Redis(redisUrl());
  for (const [name, commands] of Object.entries(keys)) {
    for (const [command, ...args] of commands) {
      await redis.call(
        command,
        `hotshelf:{${namespace}}:${name}`,
        ...args.map((arg) => Buffer.from(arg, "base64")),
      );
    }
  }
  redis.disconnect();
  const store = await connect({ namespace, cache });
  const entryStore = await RedisEntryStore.connect({ url: redisUrl(), namespace, cache });
  onTestFinished(() => entryStore.close());
  const apps = createRegistry({ store });
  return { store, entryStore, apps, entries: createEntryRegistry({ store: entryStore, apps }) };
}
