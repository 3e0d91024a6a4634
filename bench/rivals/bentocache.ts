import { BentoCache, bentostore } from "bentocache";
import { memoryDriver } from "bentocache/drivers/memory";
import { redisBusDriver, redisDriver } from "bentocache/drivers/redis";
import type { Context } from "../harness/context.ts";
import { rivalPrefix } from "../harness/redis.ts";

/**
 * bentocache at its fastest: a memory layer that does not serialize and never expires, over Redis, with
 * the bus on. Only the memory layer is filled, so a miss would show as a wrong answer.
 */
export async function fillBentocache<Value>(context: Context, values: readonly (readonly [string, Value])[]) {
  const connection = await context.redis();
  const prefix = rivalPrefix(context.namespace, "bentocache");
  const store = bentostore()
    .useL1Layer(memoryDriver({ maxItems: values.length, serialize: false }))
    .useL2Layer(redisDriver({ connection, prefix }))
    .useBus(redisBusDriver({ connection: connection.options }));
  // The memory layer has no prefix, which saves it building a string for each read.
  const cache = new BentoCache({
    default: prefix,
    prefix: "",
    ttl: null,
    stores: { [prefix]: store },
  }).use();
  for (const [key, value] of values) await cache.set({ key, value, skipL2Write: true, skipBusNotify: true });

  return {
    get: (key: string) => cache.get<Value>({ key }),
    async getMany(keys: readonly string[]) {
      const items: Value[] = [];
      for (const key of keys) items.push(await cache.get<Value>({ key }));
      return { items };
    },
  };
}
