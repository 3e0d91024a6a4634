import type { AppWriter, Backend, NewVersion } from "../../apps/catalog/backend.ts";
import { lostBody } from "../../apps/catalog/cold.ts";
import type { Refusal } from "../../apps/model/errors.ts";
import { classification, isAppId, type OverlayChanges } from "../../apps/model/lifecycle.ts";
import { randomId } from "../../core/random-id.ts";
import { encodeCode, encodeVersionRecord } from "../format/apps.ts";
import { encode } from "../format/codec.ts";
import type { Argument, ScriptName } from "../transport/scripts.ts";
import type { WriteOnce } from "../transport/write-once.ts";

/** Runs the app registry's write scripts. */
export class RedisAppWriter implements AppWriter {
  readonly #writes: WriteOnce;
  readonly #backend: Backend;

  constructor(writes: WriteOnce, backend: Backend) {
    this.#writes = writes;
    this.#backend = backend;
  }

  async put({ version: body, code, scope, promote, mustExist }: NewVersion) {
    const { id, version } = body;
    const writeId = randomId();
    const records = [encodeVersionRecord(body, writeId), encode(body), code ? encodeCode(code, writeId) : ""];
    const args = [id, scope, promote ? "1" : "", ...records, mustExist ? "1" : ""];
    // The version that made this a no-op may be removed before its body is read. Then the write is due after all.
    for (let gone: string | undefined; ; ) {
      const { status, values } = await this.#write("put-version", args);
      if (status === "ok") return { latestAdvanced: values[0] === "1" };
      if (status !== "exists") return status as Refusal;

      const ref = { id, version, writeId: values[0] as string };
      const [existing] = await this.#backend.bodies([ref]);
      if (existing) return { existing, latestAdvanced: false };
      if (ref.writeId === gone) throw lostBody(ref);
      gone = ref.writeId;
    }
  }

  async setLatest(id: string, writer: string, version: string) {
    const outcome = await this.#change("set-latest", id, writer, [version]);
    return typeof outcome === "string" ? outcome : undefined;
  }

  async patchOverlay(id: string, writer: string, changes: OverlayChanges) {
    const outcome = await this.#change("patch-overlay", id, writer, changes.flat());
    return typeof outcome === "string" ? outcome : classification(...outcome);
  }

  async remove(id: string, writer: string, version: string | undefined) {
    const outcome = await this.#change("remove", id, writer, [version ?? ""]);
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
  async #change(script: ScriptName, id: string, writer: string, args: string[]): Promise<Refusal | string[]> {
    if (!isAppId(id)) return "unknown_app";
    const { status, values } = await this.#write(script, [id, writer, ...args]);
    return status === "ok" ? values : (status as Refusal);
  }

  async #write(script: ScriptName, args: Argument[]): Promise<{ status: string; values: string[] }> {
    const { status, values } = await this.#writes.run(script, args);
    return { status, values: values.map(String) };
  }
}
