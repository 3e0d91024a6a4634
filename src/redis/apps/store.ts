import type { Backend } from "../../apps/catalog/backend.ts";
import { CatalogStore } from "../../apps/catalog/store.ts";
import { appKeys, typedAppKeys } from "../format/keys.ts";
import { parseStoreOptions, type RedisStoreOptions, type StoreSettings } from "../options.ts";
import { Inspection, type RepairOptions, type RepairResult } from "../repair.ts";
import { Connection } from "../transport/connection.ts";
import { inspectServer } from "../transport/server-checks.ts";
import { type WriteObserver, WriteOnce } from "../transport/write-once.ts";
import { Upkeep } from "../upkeep.ts";
import { DirectBackend } from "./direct.ts";
import { Fetcher } from "./fetcher.ts";
import { RedisLedger } from "./ledger.ts";
import { AppMirror } from "./mirror.ts";
import { RedisAppWriter } from "./writer.ts";

/** The app registry's store on Redis. Stores that share a namespace are replicas of one registry. */
export class RedisDataStore extends CatalogStore {
  readonly #inspection: Inspection;
  readonly #upkeep: Upkeep;

  /** Resolves once the server is checked and, unless `cache` is false, the mirror is built. */
  static async connect(options: RedisStoreOptions = {}): Promise<RedisDataStore> {
    const settings = parseStoreOptions(options);
    const connection = new Connection(settings, "apps");
    const mirror = settings.cached ? new AppMirror(connection, settings) : undefined;
    const backend = mirror ?? new DirectBackend(connection, settings);
    try {
      await inspectServer(connection);
      await mirror?.follower.start();
      return new RedisDataStore(connection, settings, backend, mirror?.follower);
    } catch (error) {
      backend.close();
      throw error;
    }
  }

  private constructor(
    connection: Connection,
    settings: StoreSettings,
    backend: Backend,
    observer?: WriteObserver,
  ) {
    const writes = new WriteOnce(
      connection,
      Object.values(appKeys(settings.namespace)),
      settings.minReplicas,
      observer,
    );
    const upkeep = new Upkeep(connection, typedAppKeys(settings.namespace), writes);
    const fetcher = new Fetcher(connection, settings);
    const writer = new RedisAppWriter(writes, backend, fetcher);
    const ledger = new RedisLedger({
      connection,
      keys: appKeys(settings.namespace),
      fetcher,
      writes,
      writer,
    });
    super(backend, writer, ledger, (write) => upkeep.keepOpenFor(write));
    // Imported on first use, since few replicas ever verify.
    const audit = async () => (await import("./audit.ts")).auditApps(connection, fetcher, writes);
    this.#inspection = new Inspection(connection, typedAppKeys(settings.namespace), audit);
    this.#upkeep = upkeep;
  }

  /** Checks every record, digest, latest pointer and sorted set. Gives one line for each problem. */
  verify(): Promise<string[]> {
    return this.#inspection.verify();
  }

  /** Rebuilds what can be derived, drops what cannot, and ends the outage of a vanished registry. */
  repair(options?: RepairOptions): Promise<RepairResult> {
    return this.#inspection.repair(options);
  }

  /**
   * Runs `fill`, such as an import, and then ends the outage of a vanished registry, which this store must not have
   * seen. There, `check` runs first, and may throw to leave all as it is.
   */
  refill<Result>(
    fill: () => Promise<Result>,
    check: () => Promise<unknown> = async () => {},
  ): Promise<Result> {
    return this.#inspection.refill(fill, check);
  }

  /** Moves a registry that 0.1.0 wrote to format 2, which 0.1.0 refuses. Gives false if there was nothing to do. */
  migrate(): Promise<boolean> {
    return this.#upkeep.migrate();
  }

  /** How many Redis replicas writes wait for. A `count` resets it, though not to fewer than are there. */
  replicas(count?: number): Promise<number> {
    return this.#upkeep.replicas(count);
  }

  /** Lets the writes under way finish first. */
  override async close(): Promise<void> {
    await this.#upkeep.drain();
    await super.close();
  }
}
