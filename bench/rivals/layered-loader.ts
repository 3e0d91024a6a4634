import { createNotificationPair, Loader, RedisCache } from "layered-loader";
import type { Context } from "../harness/context.ts";
import { rivalPrefix } from "../harness/redis.ts";

const TTL_MS = 3_600_000;
/** Its docs leave the choice to a measurement. Neither of these reorders its entries on a read. */
const CACHE_TYPES = ["fifo-object", "fifo-map"] as const;

/**
 * layered-loader as its docs advise for several nodes: a memory tier with a TTL, over Redis, with invalidations on
 * a channel. It gives a loader for each of its fastest memory tiers. Only those are filled, so a miss would show as a wrong answer.
 */
export function fillLayeredLoaders<Value extends object>(
  context: Context,
  values: readonly (readonly [string, Value])[],
) {
  const prefix = rivalPrefix(context.namespace, "layered-loader");
  return Promise.all(
    CACHE_TYPES.map(async (cacheType) => {
      const [redis, consumerRedis, publisherRedis] = [
        await context.redis(),
        await context.redis(),
        await context.redis(),
      ];
      const { consumer, publisher } = createNotificationPair<Value>({
        channel: prefix,
        consumerRedis,
        publisherRedis,
      });
      const loader = new Loader<Value>({
        inMemoryCache: { cacheType, ttlInMsecs: TTL_MS, maxItems: values.length },
        asyncCache: new RedisCache<Value>(redis, { prefix, ttlInMsecs: TTL_MS, json: true }),
        notificationConsumer: consumer,
        notificationPublisher: publisher,
      });
      await loader.init();
      for (const [key, value] of values) loader.applyRemoteValue(key, value);
      return { name: `layered-loader, ${cacheType}`, loader };
    }),
  );
}
