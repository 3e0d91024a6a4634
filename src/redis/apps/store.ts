import { CatalogStore } from "../../apps/store/catalog-store.ts";
import { Connection } from "../connection.ts";
import { parseStoreOptions, type RedisStoreOptions } from "../options.ts";
import { DirectSource } from "./direct-source.ts";
import { Mirror } from "./mirror.ts";
import { verifyApps } from "./verify.ts";
import { RedisWriter } from "./writer.ts";

/** The app registry's store on Redis. Stores that share a namespace are replicas of one registry. */
export class RedisDataStore extends CatalogStore {
  readonly #connection: Connection;

  /** Resolves once the server is checked and, unless `cache` is false, the mirror is built. */
  static async connect(options: RedisStoreOptions = {}): Promise<RedisDataStore> {
    const cache = parseStoreOptions(options);
    const connection = await Connection.open(cache, "apps");
    if (!cache.cached) return new RedisDataStore(connection, new DirectSource(connection));
    const mirror = new Mirror(connection, cache);
    try {
      await mirror.follower.start();
    } catch (error) {
      mirror.close();
      throw error;
    }
    return new RedisDataStore(connection, mirror);
  }

  private constructor(connection: Connection, source: Mirror | DirectSource) {
    super(
      source,
      new RedisWriter(connection, source instanceof Mirror ? source.follower : connection, source),
    );
    this.#connection = connection;
  }

  /** Checks every record, digest, latest pointer and sorted set. Gives one line for each problem. */
  verify(): Promise<string[]> {
    return verifyApps(this.#connection);
  }
}
