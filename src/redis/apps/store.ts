import type { AppWriter, Backend } from "../../apps/catalog/backend.ts";
import { CatalogStore } from "../../apps/catalog/store.ts";
import { appKeys } from "../format/keys.ts";
import { parseStoreOptions, type RedisStoreOptions } from "../options.ts";
import { Connection } from "../transport/connection.ts";
import { inspectServer } from "../transport/server-checks.ts";
import { WriteOnce } from "../transport/write-once.ts";
import { DirectBackend } from "./direct.ts";
import { AppMirror } from "./mirror.ts";
import { RedisAppWriter } from "./writer.ts";

/** The app registry's store on Redis. Stores that share a namespace are replicas of one registry. */
export class RedisDataStore extends CatalogStore {
  readonly #verify: () => Promise<string[]>;

  /** Resolves once the server is checked and, unless `cache` is false, the mirror is built. */
  static async connect(options: RedisStoreOptions = {}): Promise<RedisDataStore> {
    const settings = parseStoreOptions(options);
    const connection = new Connection(settings, "apps");
    const mirror = settings.cached ? new AppMirror(connection, settings) : undefined;
    const backend = mirror ?? new DirectBackend(connection, settings);
    try {
      const minReplicas = await inspectServer(connection, settings);
      await mirror?.follower.start();
      const keys = Object.values(appKeys(settings.namespace));
      const writer = new RedisAppWriter(
        new WriteOnce(connection, keys, minReplicas, mirror?.follower),
        backend,
      );
      // Imported on first use, since few replicas ever verify.
      const verify = async () => (await import("./verify.ts")).verifyApps(connection, settings.namespace);
      return new RedisDataStore(backend, writer, verify);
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
