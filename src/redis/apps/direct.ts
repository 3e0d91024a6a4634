import type { Backend } from "../../apps/catalog/backend.ts";
import { ChangeFeed } from "../../apps/catalog/change-feed.ts";
import type { RowFinder } from "../../apps/catalog/tier.ts";
import type { Viewer } from "../../apps/model/viewer.ts";
import { decodeChange } from "../format/apps.ts";
import { ChangeLog } from "../log/change-log.ts";
import { Follower, type Mirror } from "../log/follower.ts";
import type { StoreSettings } from "../options.ts";
import type { Connection } from "../transport/connection.ts";
import { DirectFinder } from "./direct-finder.ts";
import { Fetcher } from "./fetcher.ts";
import { watchStartUs } from "./watch-start.ts";

/** Reads Redis each time: for processes too short-lived to build a mirror. */
export class DirectBackend extends Fetcher implements Backend {
  readonly #connection: Connection;
  readonly #settings: StoreSettings;
  readonly #finder = new DirectFinder(this);
  readonly #feed = new ChangeFeed();
  /** Started by the first `watch`. */
  #follower: Follower | undefined;

  constructor(connection: Connection, settings: StoreSettings) {
    super(connection, settings);
    this.#connection = connection;
    this.#settings = settings;
  }

  warm(): undefined {}

  async catchUp(): Promise<RowFinder> {
    return this.#finder;
  }

  watch(viewer: Viewer, signal: AbortSignal | undefined) {
    const sinceUs = watchStartUs(this.#connection);
    if (!this.#connection.closed) this.#follower ??= this.#startFollower();
    return this.#feed.watch(viewer, sinceUs, signal);
  }

  stats() {
    return { cacheBytes: 0, apps: 0, revision: this.#connection.tip.revision, leaseAgeMs: 0, rebuilds: 0 };
  }

  close(): void {
    this.#feed.close();
    this.#follower?.close();
    this.#connection.close();
  }

  #startFollower(): Follower {
    const feedOnly: Mirror = {
      apply: (records) => {
        for (const change of records.map(decodeChange)) this.#feed.publish(change);
      },
      build: async () => {
        const { tip } = await this.#connection.read("inspect", [], []);
        this.#feed.reset();
        return tip;
      },
    };
    const follower = new Follower(new ChangeLog(this.#connection), feedOnly, this.#settings);
    follower.resume(this.#connection.tip);
    return follower;
  }
}
