import type { RegisteredApp } from "hotshelf";
import { BasicClientSideCache, createClient, RESP_TYPES } from "redis";
import { packr } from "../data/catalog.ts";
import { forEachConcurrently } from "../harness/concurrent.ts";
import { type Context, type Entrant, faster } from "../harness/context.ts";
import { info } from "../harness/redis.ts";
import { idAt, isDescending, PAGE_SIZE, type PlainPage, PlainRedis } from "./plain-redis.ts";

type NodeRedis = Awaited<ReturnType<typeof connect>>;

/**
 * node-redis with client-side caching, on plain Redis's keys, with `ids` and `pages` in its cache.
 * Gives a function that makes a contender of it, or of the reason why it cannot run.
 */
export async function warmNodeRedis(
  context: Context,
  ids: readonly string[],
  pages: readonly PlainPage[] = [],
) {
  const { redis_version: version = "" } = await info(await context.redis(), "server");
  const supported = version.localeCompare("7.4", "en", { numeric: true }) >= 0;
  const client = supported ? await connect(context) : undefined;
  await client?.warm(ids, pages);
  return <Input, Output>(call: (client: NodeRedis, input: Input) => Promise<Output>) => {
    if (!client)
      return `node-redis is left out: its cache needs Redis 7.4, and this server reports ${version}.`;
    return {
      name: "node-redis, client-side cache",
      call: (input) => call(client, input),
      counters: client.counters,
      versus: faster(),
    } satisfies Entrant<Input, Output>;
  };
}

async function connect(context: Context) {
  const keys = await PlainRedis.connect(context);
  // Unbounded, so it need not track recency.
  const cache = new BasicClientSideCache({ ttl: 0, maxEntries: 0, evictPolicy: "FIFO" });
  const client = await createClient({
    url: context.settings.url,
    RESP: 3,
    clientSideCache: cache,
    // It must be the client's default: a mapping given for one command bypasses the cache.
    commandOptions: { typeMapping: { [RESP_TYPES.BLOB_STRING]: Buffer } },
  }).connect();

  const body = (id: string) => client.get(keys.appKey(id));
  const range = ({ sort, after }: PlainPage) =>
    client.zRange(keys.orderKey(sort), `(${after}`, isDescending(sort) ? "-" : "+", {
      BY: "LEX",
      REV: isDescending(sort),
      LIMIT: { offset: 0, count: PAGE_SIZE },
    });
  // Its cache holds replies, so every hit is decoded again.
  const get = async (id: string): Promise<RegisteredApp> =>
    packr.unpack((await body(id)) as unknown as Buffer);
  // An MGET would be cached under its whole list of keys, and so miss for every new list.
  const getMany = async (ids: readonly string[]) => ({ items: await Promise.all(ids.map(get)) });

  return {
    get,
    getMany,
    page: async (page: PlainPage) => getMany((await range(page)).map((position) => idAt(String(position)))),
    counters: () => ({ hits: cache.stats().hitCount, misses: cache.stats().missCount }),
    async warm(ids: readonly string[], pages: readonly PlainPage[]) {
      await forEachConcurrently(ids, body);
      await forEachConcurrently(pages, range);
    },
  };
}
