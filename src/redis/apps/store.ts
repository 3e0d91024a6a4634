import type { AppWriter, Backend } from "../../apps/catalog/backend.ts";
import { CatalogStore } from "../../apps/catalog/store.ts";
import { appKeys } from "../format/keys.ts";
import { parseStoreOptions, type RedisStoreOptions } from "../options.ts";
import { Connection } from "../transport/connection.ts";
import { inspectServer } from "../transport/server-checks.ts";
import { WriteOnce } from "../transport/write-once.ts";
import { DirectBackend } from "./direct.ts";
import { Fetcher } from "./fetcher.ts";
import { AppMirror } from "./mirror.ts";
import { verifyApps } from "./verify.ts";
import { RedisAppWriter } from "./writer.ts";

/** The app registry's store on Redis. Stores that share a namespace are replicas of one registry. */
export class RedisDataStore extends CatalogStore {
  readonly #verify: () => Promise<string[]>;

  /** Resolves once the server is checked and, unless `cache` is false, the mirror is built. */
  static async connect(options: RedisStoreOptions = {}): Promise<RedisDataStore> {
    const settings = parseStoreOptions(options);
    const connection = new Connection(settings, "apps");
    const keys = appKeys(settings.namespace);
    const fetcher = new Fetcher(connection, keys);
    const mirror = settings.cached ? new AppMirror(connection, fetcher, settings) : undefined;
    const backend = mirror ?? new DirectBackend(connection, fetcher, settings);
    try {
      const usualReplicas = await inspectServer(connection);
      await mirror?.follower.start();
      const writes = new WriteOnce(
        connection,
        Object.values(keys),
        settings.minReplicas ?? usualReplicas,
        mirror?.follower,
      );
      return new RedisDataStore(backend, new RedisAppWriter(writes, backend), () =>
        verifyApps(connection, keys),
      );
    } catch (error) {
      backend.close();
      throw error;
    }
  }

  private constructor(backend: Backend, writer: AppWriter, verify: () => Promise<string[]>) {
    super(backend, writer);
    this.#verify = verify;
  }

  /** Checks every record, digest, latest pointer and sorted set. Gives one line for each problem. */
  verify(): Promise<string[]> {
    return this.#verify();
  }
}
