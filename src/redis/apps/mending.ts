import type { Author } from "../../apps/catalog/backend.ts";
import { OVERLAY_FIELDS } from "../../apps/model/lifecycle.ts";
import type { Row } from "../../apps/model/row.ts";
import type { ChangeType } from "../../apps/types.ts";
import { encodeAttribution } from "../format/history.ts";
import { APP_KEYS, type AppKeys } from "../format/keys.ts";
import type { Argument } from "../transport/scripts.ts";
import type { WriteOnce } from "../transport/write-once.ts";
import { ORDER_KEYS, type Traces } from "./traces.ts";

/** Lua counts from 1, and the log's three keys come first. */
const FIRST_KEY_INDEX = 4;

/** What an app is to be. lua/mend-app.lua makes its row of this. */
interface MendedApp
  extends Pick<Row, "registeredAtUs" | "versionCount" | "overlay" | "retired" | "adoption"> {
  latestRecord: Buffer;
}

/** The edits that put one app right, gathered for one atomic write. Names are text of one character a byte. */
export class Mending {
  readonly #id: string;
  readonly #traces: Traces;
  readonly #edits: Argument[] = [];

  constructor(id: string, traces: Traces) {
    this.#id = id;
    this.#traces = traces;
  }

  add(key: keyof AppKeys, name: string, value: Argument = ""): void {
    this.#edit(APP_KEYS[key][1] === "hash" ? "HSET" : "ZADD", key, name, value);
  }

  delete(key: keyof AppKeys, name: string): void {
    this.#edit(APP_KEYS[key][1] === "hash" ? "HDEL" : "ZREM", key, name, "");
  }

  /** The body and code, and the icons that no other version uses. */
  free(writeId: string): void {
    this.#edit("FREE", "bodies", writeId, "");
  }

  /** Without `app`, it removes the app. Gives false if a write has changed the app since it was traced. */
  async write(writes: WriteOnce, author: Author, change: ChangeType | "", app?: MendedApp): Promise<boolean> {
    // The script gives the app its places anew.
    for (const key of ORDER_KEYS) for (const member of this.#traces[key].keys()) this.delete(key, member);
    const [row = ""] = this.#traces.rows.values();
    const state = [
      app?.registeredAtUs,
      app?.versionCount,
      app?.retired && "r",
      app?.adoption,
      ...OVERLAY_FIELDS.map((field) => app?.overlay[field]),
    ];
    const args = [
      Buffer.from(this.#id, "latin1"),
      author.scope,
      encodeAttribution(author),
      row,
      change,
      app?.latestRecord ?? "",
      ...state.map((value) => String(value ?? "")),
      ...this.#edits,
    ];
    const { status } = await writes.run("mend-app", args);
    return status === "ok";
  }

  #edit(command: string, key: keyof AppKeys, name: string, value: Argument): void {
    const index = FIRST_KEY_INDEX + Object.keys(APP_KEYS).indexOf(key);
    this.#edits.push(command, String(index), Buffer.from(name, "latin1"), value);
  }
}
