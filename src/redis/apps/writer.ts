import type { Refusal } from "../../apps/model/errors.ts";
import { classification, isAppId, type OverlayChanges } from "../../apps/model/lifecycle.ts";
import type { NewVersion, RowSource, RowWriter } from "../../apps/store/backend.ts";
import { lostBody } from "../../apps/store/cold-reader.ts";
import { randomId } from "../../core/random-id.ts";
import { encode } from "../codec.ts";
import type { Connection } from "../connection.ts";
import type { Argument, ScriptName } from "../scripts.ts";
import { appKeys } from "./keys.ts";
import { encodeVersionRecord } from "./records.ts";

/** Runs the app registry's write scripts. */
export class RedisWriter implements RowWriter {
  readonly #keys: string[];
  readonly #channel: Pick<Connection, "write">;
  readonly #source: RowSource;

  /** `channel` is the follower where there is a mirror, so that reads wait for each write. */
  constructor(connection: Connection, channel: Pick<Connection, "write">, source: RowSource) {
    this.#keys = Object.values(appKeys(connection));
    this.#channel = channel;
    this.#source = source;
  }

  async put({ version: body, code, scope, promote, mustExist }: NewVersion) {
    const { id, version } = body;
    const writeId = randomId();
    const records = [encodeVersionRecord(body, writeId), encode(body), code ? encode([writeId, code]) : ""];
    // The version that made this a no-op may be removed before its body is read. Then the write is due after all.
    for (let gone: string | undefined; ; ) {
      const { status, values } = await this.#write("put-version", [
        id,
        scope,
        promote ? "1" : "",
        ...records,
        mustExist ? "1" : "",
      ]);
      if (status === "ok") return { latestAdvanced: values[0] === "1" };
      if (status !== "exists") return status as Refusal;

      const ref = { id, version, writeId: values[0] as string };
      const [existing] = await this.#source.bodies([ref]);
      if (existing) return { existing, latestAdvanced: false };
      if (ref.writeId === gone) throw lostBody(ref);
      gone = ref.writeId;
    }
  }

  async setLatest(id: string, caller: string, version: string) {
    const outcome = await this.#change("set-latest", id, caller, [version]);
    return typeof outcome === "string" ? outcome : undefined;
  }

  async patchOverlay(id: string, caller: string, changes: OverlayChanges) {
    const outcome = await this.#change("patch-overlay", id, caller, changes.flat());
    return typeof outcome === "string" ? outcome : classification(...outcome);
  }

  async remove(id: string, caller: string, version: string | undefined) {
    const outcome = await this.#change("remove", id, caller, [version ?? ""]);
    if (typeof outcome === "string") return outcome;
    const [removed, more] = outcome;
    if (more) await this.#sweep();
    return Number(removed);
  }

  /** The removal has landed whatever happens here, and the next one takes up what this leaves. */
  async #sweep(): Promise<void> {
    try {
      while ((await this.#write("sweep", [])).values[0]);
    } catch {}
  }

  /** A malformed id could name a key's placeholder. */
  async #change(script: ScriptName, id: string, caller: string, args: string[]): Promise<Refusal | string[]> {
    if (!isAppId(id)) return "unknown_app";
    const { status, values } = await this.#write(script, [id, caller, ...args]);
    return status === "ok" ? values : (status as Refusal);
  }

  async #write(script: ScriptName, args: Argument[]): Promise<{ status: string; values: string[] }> {
    const { status, values } = await this.#channel.write(script, this.#keys, args);
    return { status, values: values.map(String) };
  }
}
